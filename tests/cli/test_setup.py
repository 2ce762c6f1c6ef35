"""`ringdeck setup` and `ringdeck uninstall`."""

import json
import shutil
import sys
import tomllib

import pytest

from ringdeck.install.apps import known_apps
from ringdeck.install.launch import read_launch
from ringdeck.install.part import Machine
from ringdeck.install.parts.service import ServicePart
from ringdeck.surfaces.hid.access import UDEV_RULE
from tests.harness.homes import contents_of
from tests.harness.pixels import has_arc, is_black
from tests.harness.plugin_app import FOLDER_NAME
from tests.harness.system import WINDOWS
from tests.harness.terminal_answers import answer_on_a_terminal
from tests.harness.world import RINGDECK, until, without_root_powers

MANAGER = {"darwin": "launchctl", "win32": "schtasks"}.get(sys.platform, "systemctl")
# Under PowerShell a status line of the user's own cannot be wrapped.
USERS_SETTINGS = b'{\r\n\t"model": "opus"%s }' % (
    b"" if WINDOWS else b', "statusLine": {"type": "command", "command": "echo mine"}'
)
EVERYTHING = ("--with", "statusline", "answer", "control")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it has the udev rule, and pseudo-terminals")


@pytest.fixture(autouse=True)
def service_calls(world):
    """Returns a function that lists the calls that change anything."""
    calls = world.recorder(MANAGER, then='[ "$1" != print ]')
    return lambda: [call for call in calls() if "show" not in call]


def service():
    return ServicePart(ServicePart.usual_folders(Machine())[0])


def add_app():
    plugins = next(iter(known_apps()))
    plugins.parent.mkdir(parents=True)
    return plugins / FOLDER_NAME


def settings_of(claude_dir):
    file = claude_dir / "settings.json"
    return json.loads(file.read_bytes()) if file.exists() else {}


def shown_by_config(world):
    return {rule["position"]: rule["show"] for rule in tomllib.loads(world.config.read_text()).get("key", [])}


def real_sudo_without_root(world):
    (world.home / "work").mkdir(exist_ok=True)
    world.link_real_programs("tee")
    world.recorder("udevadm")
    return world.recorder("sudo", then='exec "$@"')


def test_bare_ringdeck_names_the_first_step_and_groups_every_command(world):
    said = world.ringdeck(code=2).stderr
    assert said.index("Start with `ringdeck setup`") < said.index("Set up:") < said.index("Use:")
    choices = world.ringdeck("nonsense", code=2).stderr.partition("choose from")[2].strip(" )\n")
    assert [name for name in choices.replace("'", "").split(", ") if f"\n  {name} " not in said] == []


@pytest.mark.parametrize("command", ["setup", "uninstall", "setup -y --with answer --without Answer"])
def test_with_no_terminal_or_a_contradiction_nothing_changes(world, command):
    before = contents_of(world.home)
    assert "--" in world.ringdeck(*command.split(), code=2).stderr
    assert contents_of(world.home) == before


def test_a_dry_run_names_each_file_and_changes_nothing(world, service_calls):
    before = contents_of(world.home)
    said = world.ringdeck("setup", "--dry-run").stdout
    assert all(str(path) in said for path in (world.config, world.claude_dir, service().path))
    assert (contents_of(world.home), service_calls()) == (before, [])


def test_with_no_app_the_defaults_lead_to_rings_and_a_next_key(world, service_calls):
    sudo = world.recorder("sudo")
    world.add("api", 138_000)
    deck = world.plug()
    assert "Look at the deck" in world.ringdeck("setup", "--yes").stdout
    assert (bool(service_calls()), sudo()) == (True, [])
    world.start(*service().saved_job().command[1:])
    until(lambda: has_arc(deck, 2, "green", 35))
    until(lambda: [key for key in range(15) if not is_black(deck.keys.get(key))] == [0, 1, 2])


@pytest.mark.parametrize(
    ("model", "shown"),
    [(None, {1: "next", 2: "usage"}), ("mini", {1: "next"}), ("xl", {1: "next", 2: "usage"})],
)
def test_the_config_fits_the_deck(world, model, shown):
    if model:
        world.plug(model)
    world.ringdeck("setup", "--yes")
    assert shown_by_config(world) == shown
    assert world.ringdeck("config", "check").stderr == ""


def test_with_an_app_the_plugin_takes_the_services_place(world, service_calls):
    plugin = add_app()
    said = world.ringdeck("setup", "--yes").stdout
    assert ("drag Session" in said, "sudo" in said) == (True, False)
    assert ((plugin / "manifest.json").exists(), service_calls(), shown_by_config(world)) == (True, [], {})


def test_under_opendeck_alone_nobody_is_offered_what_cannot_work_there(world):
    list(known_apps())[-1].parent.mkdir(parents=True)
    said = world.ringdeck("setup", "--yes").stdout
    assert (said.count("does nothing under OpenDeck"), "--with answer" in said) == (2, False)
    assert "hold it" not in world.ringdeck("setup", "--yes", "--with", "answer").stdout
    assert "under OpenDeck" not in world.ringdeck("setup", "--yes", "--with", "service").stdout


def test_someone_who_chose_the_service_beside_an_app_keeps_it_alone(world):
    plugin = add_app()
    world.ringdeck("setup", "--yes", "--with", "service", "--without", "plugin")
    world.ringdeck("setup", "--yes")
    assert (plugin.exists(), service().path.exists()) == (False, True)


def test_without_leaves_each_part_out(world):
    add_app()
    world.program("pi", "")
    before = contents_of(world.home)
    said = world.ringdeck("setup", "-y", "--without", "plugin", "mod", "extensions", "--without", "config")
    assert "Run `ringdeck run`" in said.stdout
    assert world.ringdeck("setup", "--yes").stdout.count("is installed") == 0, "the choice is remembered"
    assert {name for name in contents_of(world.home).keys() - before if not name.startswith("state")} == set()


def test_each_part_is_told_as_installed_once_and_what_draws_goes_last(world):
    said = world.ringdeck("setup", "--yes", "--with", "answer")
    installed = [line.partition(" is ")[0] for line in said.stdout.splitlines() if "is installed" in line]
    assert installed == ["The mod", "The consent to answer", "The config file", "The service"]
    assert ("Nothing to change" in said.stdout, "to carry a consent" in said.stderr) == (False, False)


def test_doctor_suggests_no_part_that_setup_found_needless(world):
    world.ringdeck("setup", "--yes", "--without", "service")
    said = world.ringdeck("doctor", "--all").stdout
    assert "the status line is not needed beside the mod" in said
    assert "`ringdeck service install` adds it" in said


def test_a_repeat_changes_no_file_and_restarts_the_service(world, service_calls):
    add_app()
    world.program("opencode", "")
    world.ringdeck("setup", "--yes", *EVERYTHING, "service")
    before, calls = contents_of(world.home), service_calls()
    said = world.ringdeck("setup", "--yes").stdout
    assert said.count("is in place") == 7, said
    assert (contents_of(world.home), service_calls()) == (before, calls * 2)


def test_a_part_that_fails_is_named_and_the_others_go_on(world):
    broken = world.write(world.claude_dir / "settings.json", "{nonsense")
    assert "not valid JSON" in world.ringdeck("setup", "--dry-run", "--with", "statusline", code=1).stderr
    done = world.ringdeck("setup", "--yes", "--with", "Extension", "statusline", code=1)
    assert "The status line was not installed" in done.stderr
    assert "OpenCode was not found" in done.stderr
    assert "reports its own number" not in done.stdout
    assert (broken.read_text(), world.config.exists(), service().path.exists()) == (
        "{nonsense",
        True,
        True,
    )


@on_linux
def test_settings_that_cannot_be_replaced_get_no_backup(world):
    real = world.write(world.home / "dotfiles/settings.json", USERS_SETTINGS)
    (world.claude_dir / "settings.json").symlink_to(real)
    real.parent.chmod(0o555)
    said = world.ringdeck(
        "setup", "--yes", "--with", "statusline", code=1, preexec_fn=without_root_powers
    ).stderr
    real.parent.chmod(0o755)
    assert ("read-only" in said, list(world.claude_dir.glob("*backup*"))) == (True, [])


def test_a_part_that_a_setting_blocks_is_left_out_with_the_cause(world):
    world.write(world.claude_dir / "settings.json", {"disableAllHooks": True})
    assert "`disableAllHooks` is set" in world.ringdeck("setup", "--yes").stdout
    assert "`disableAllHooks` is set" in world.ringdeck("setup", "--yes", "--with", "answer", code=1).stderr
    assert settings_of(world.claude_dir) == {"disableAllHooks": True}


def test_a_machine_with_only_codex_hears_of_the_daemon_and_gets_nothing_of_claudes(world):
    world.remove_program("claude")
    shutil.rmtree(world.claude_dir)
    (world.home / ".codex").mkdir()
    assert "codex_daemon = true" in world.ringdeck("setup", "--yes").stdout
    assert "codex_daemon" not in tomllib.loads(world.config.read_text())
    assert not world.claude_dir.exists()


@pytest.mark.skipif(WINDOWS, reason="the copy of the command is a script")
@pytest.mark.parametrize("old_is_gone", [True, False])
def test_after_a_move_each_part_runs_this_ringdeck_and_keeps_its_settings(world, old_is_gone):
    old = world.write(world.home / "work/old/ringdeck", RINGDECK.read_bytes())
    old.chmod(0o755)
    plugin = add_app()
    second = world.home / "second"
    second.mkdir()
    config = world.write(world.home / "my 100%.toml", f"claude_dirs = ['{second}']")
    env = {"CODEX_HOME": "/codex", "PATH": f"{world.bin}:/old/path", "RINGDECK_CONFIG": str(config)}
    world.call(old, "setup", "--yes", *EVERYTHING, "service", env=env).check_returncode()
    if old_is_gone:
        old.unlink()
    world.ringdeck("setup", "--yes")
    files = {name: found[0] for name, found in contents_of(world.home).items() if found}
    assert [name for name, content in files.items() if bytes(old) in content] == []
    assert sum(content.count(bytes(RINGDECK)) > 0 for content in files.values()) == 4
    for saved in (service().saved(), read_launch(plugin / "launch.json")):
        assert (saved.config, saved.variables["CODEX_HOME"]) == (str(config), "/codex")
        assert saved.variables["PATH"] == env["PATH"]
    assert not world.config.exists()


@on_linux
def test_each_answer_counts_and_the_rule_is_shown_before_sudo_runs(world):
    sudo = real_sudo_without_root(world)
    code, screen = answer_on_a_terminal(world, "setup", "", "YES", "n", "", "what", "y", "", " No ")
    consents = json.loads((world.claude_dir / "skills/ringdeck/consents.json").read_bytes())
    assert (code, settings_of(world.claude_dir), world.config.exists()) == (0, {}, False)
    assert (consents["answer"], consents.get("control")) == (True, None)
    assert screen.index(UDEV_RULE) < screen.index("Run these?")
    assert (world.home / "work/70-ringdeck.rules").read_text() == f"{UDEV_RULE}\n"
    assert [call[0] for call in sudo()] == ["tee", "udevadm", "udevadm"]
    code, screen = answer_on_a_terminal(world, "uninstall", "")
    assert (code, f"sudo rm {world.home}/work/70-ringdeck.rules" in screen, len(sudo())) == (0, True, 3)


@on_linux
@pytest.mark.parametrize(("answered", "stop"), [(0, "^C"), (2, "^C"), (5, "^C"), (5, "^D")])
def test_stopping_at_a_question_changes_nothing(world, service_calls, answered, stop):
    sudo = real_sudo_without_root(world)
    before = contents_of(world.home)
    code, screen = answer_on_a_terminal(world, "setup", *["y"] * answered, stop)
    assert (code, "Nothing was changed" in screen) == (130, True)
    assert (contents_of(world.home), service_calls(), sudo()) == (before, [], [])


@on_linux
def test_ctrl_c_at_sudos_question_changes_nothing_and_later_it_cuts_nothing_short(world):
    before = contents_of(world.home)
    world.program("sudo", "kill -INT 0")
    assert answer_on_a_terminal(world, "setup", *[""] * 6)[0] == 130
    assert contents_of(world.home) == before
    world.program("systemctl", '[ "$2" = show ] || kill -INT $PPID; echo "$*" >> "$HOME/started"')
    assert answer_on_a_terminal(world, "setup", "", "n", *[""] * 4)[0] == 0
    assert "enable --now" in (world.home / "started").read_text()


@on_linux
@pytest.mark.parametrize(("answer", "code"), [("n", 0), ("^C", 130)])
def test_an_uninstall_lists_what_it_would_remove_and_can_be_refused(world, answer, code):
    world.ringdeck("setup", "--yes")
    before = contents_of(world.home)
    exited, screen = answer_on_a_terminal(world, "uninstall --purge", answer)
    assert (exited, str(world.config) in screen, "The service" in screen) == (code, True, True)
    assert contents_of(world.home) == before


@pytest.mark.parametrize("has_files", [True, False])
def test_after_a_days_use_and_a_purge_the_home_is_as_it_was(world, has_files):
    add_app()
    for agent in ("pi", "opencode"):
        world.program(agent, "")
    if has_files:
        world.write(world.claude_dir / "settings.json", USERS_SETTINGS)
        world.write(world.home / "config/opencode/tui.json", '{"theme":   "dark"}')
        for empty in (".claude/skills", ".pi/agent/extensions", ".local/state"):
            (world.home / empty).mkdir(parents=True)
    session, deck = world.add("api", 138_000), world.plug()
    before = contents_of(world.home)
    world.ringdeck("setup", "--yes", *EVERYTHING, "service")
    session.tell_status_line(138_000, 35)
    run = world.start("run")
    until(lambda: has_arc(deck, 2, "green", 35))
    world.call(RINGDECK, "focus", "api")
    run.stop()
    said = world.ringdeck("uninstall", "--yes", "--purge").stdout
    assert contents_of(world.home) == before
    assert "- In " not in said
    assert "Nothing of ringdeck's" in world.ringdeck("uninstall", "--yes").stdout


def test_parts_are_removed_from_wherever_another_shell_put_them(world):
    other = world.home / "other"
    world.write(other / "claude/settings.json", USERS_SETTINGS)
    before = contents_of(world.home)
    env = {"CLAUDE_CONFIG_DIR": "claude", "PI_CODING_AGENT_DIR": "pi", "XDG_CONFIG_HOME": "config"}
    env = {name: str(other / folder) for name, folder in env.items()}
    commands = ["statusline install", "answer install", "service install", "plugin install --into other/apps"]
    commands += ["extension install pi", "extension install opencode", "control install"]
    for command in commands:
        world.ringdeck(*command.split(), env=env)
    world.ringdeck("uninstall", "--yes")
    assert contents_of(world.home) == before


def test_the_config_and_files_of_the_users_own_are_kept_and_named(world):
    world.ringdeck("setup", "--yes")
    font = world.write(world.state / "Inter.ttf", "mine")
    said = world.ringdeck("uninstall", "--yes").stdout.partition("Left:")[2]
    assert (world.config.exists(), str(world.config) in said, "Inter.ttf" in said) == (True, True, True)
    world.ringdeck("uninstall", "--yes", "--purge")
    assert (world.config.exists(), list(world.state.iterdir())) == (False, [font])


def test_a_part_that_cannot_be_removed_keeps_its_backup_for_the_next_try(world):
    settings = world.write(world.claude_dir / "settings.json", USERS_SETTINGS)
    before = contents_of(world.home)
    world.ringdeck("setup", "--yes", "--with", "statusline")
    installed = settings.read_bytes()
    settings.write_bytes(installed[:-9])
    assert "was not removed" in world.ringdeck("uninstall", "--yes", "--purge", code=1).stderr
    assert (service().path.exists(), world.config.exists()) == (False, True)
    settings.write_bytes(installed)
    world.ringdeck("uninstall", "--yes", "--purge")
    assert contents_of(world.home) == before


def test_broken_settings_that_ringdeck_never_changed_do_not_hold_up_an_uninstall(world):
    world.write(world.claude_dir / "settings.json", "{ // mine\n}")
    before = contents_of(world.home)
    world.ringdeck("setup", "--yes")
    world.ringdeck("uninstall", "--yes", "--purge")
    assert contents_of(world.home) == before


def test_it_asks_for_one_restart_however_many_parts_need_it(world):
    said = world.ringdeck("setup", "--yes", "--with", "answer", "control").stdout
    assert (said.count("Restart"), "Hold a session's key" in said) == (1, True)
