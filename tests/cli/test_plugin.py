"""`ringdeck plugin install` and `uninstall`, the launcher, and what `doctor` says of them."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from ringdeck.install.apps import known_apps
from ringdeck.install.launch import Launch, read_launch
from ringdeck.install.parts.plugin import LAUNCHER_NAME, PluginPart, installed_plugins, shell_script
from tests.harness.parts import findings_of
from tests.harness.plugin_app import FOLDER_NAME, PluginApp, install_plugin
from tests.harness.world import until

AWKWARD = "it's Zoë 李 $(touch made) `x` a=b %OS% & {0}" + ("" if sys.platform == "win32" else ' "q" \\ \n')
with_a_script = pytest.mark.skipif(sys.platform == "win32", reason="the launcher there is an .exe")


def files_under(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def findings():
    return findings_of(PluginPart)


@pytest.mark.parametrize(
    ("platform", "folders"),
    [
        (
            "darwin",
            [
                "Library/Application Support/com.elgato.StreamDeck/Plugins",
                "Library/Application Support/opendeck/plugins",
            ],
        ),
        ("win32", ["roaming/Elgato/StreamDeck/Plugins", "roaming/opendeck/plugins"]),
        ("linux", ["config/opendeck/plugins", ".var/app/me.amankhanna.opendeck/config/opendeck/plugins"]),
    ],
)
def test_where_each_system_keeps_plugins(world, platform, folders):
    os.environ["APPDATA"] = str(world.home / "roaming")
    assert list(known_apps(platform)) == [world.home / folder for folder in folders]


def test_with_no_app_it_names_the_ways_on(world):
    said = world.ringdeck("plugin", "install", code=1).stderr
    assert "--into" in said
    assert "ringdeck run" in said
    assert not installed_plugins()


def test_it_goes_into_each_app_that_is_here_and_comes_out_alone(world):
    first, second = known_apps()
    first.parent.mkdir(parents=True)
    assert "drag Session" in world.ringdeck("plugin", "install").stdout
    assert (first / FOLDER_NAME / "manifest.json").exists()
    assert not second.parent.exists()

    world.write(second / "other.sdPlugin/manifest.json", "{}")
    world.ringdeck("plugin", "install")
    assert files_under(second / FOLDER_NAME) == files_under(first / FOLDER_NAME)

    assert world.ringdeck("plugin", "uninstall").stdout.count("is removed") == 2
    assert list(first.iterdir()) == []
    assert list(files_under(second)) == [Path("other.sdPlugin/manifest.json")]
    assert "not installed" in world.ringdeck("plugin", "uninstall").stdout


def test_a_folder_of_the_users_choice_is_remembered_and_removed_with_or_without_its_name(world):
    folder = install_plugin(world)
    assert installed_plugins()
    world.ringdeck("plugin", "install", "--into", "other")
    world.ringdeck("plugin", "uninstall", "--into", "other")
    assert [plugin.path for plugin in installed_plugins()] == [folder]
    world.ringdeck("plugin", "uninstall")
    assert (folder.exists(), folder.parent.exists(), installed_plugins()) == (False, True, [])


@pytest.mark.skipif(sys.platform == "win32", reason="a symlink needs a privilege there")
def test_uninstalling_a_link_leaves_what_it_points_to(world):
    folder = install_plugin(world)
    before = files_under(folder)
    (world.home / FOLDER_NAME).symlink_to(folder)
    world.ringdeck("plugin", "uninstall", "--into", world.home)
    assert not os.path.lexists(world.home / FOLDER_NAME)
    assert files_under(folder) == before


def test_a_folder_that_cannot_be_written_is_a_plain_failure(world):
    file = world.write(world.home / "file", "mine")
    assert str(file) in world.ringdeck("plugin", "install", "--into", file, code=1).stderr
    assert "--into" in world.ringdeck("plugin", "install", "--into", "", code=2).stderr
    assert file.read_text() == "mine"


def test_it_warns_of_a_broken_config_and_of_no_claude(world):
    world.write(world.config, "brightness = loud")
    done = world.ringdeck("plugin", "install", "--into", "plugins", env={"PATH": str(world.home / "none")})
    assert "config.toml" in done.stderr
    assert "`claude` is not on" in done.stderr


def test_only_what_the_plugin_needs_of_the_shell_is_kept(world):
    env = {"ANTHROPIC_API_KEY": "secret", "CLAUDE_CONFIG_DIR": AWKWARD, "RINGDECK_CONFIG": "mine.toml"}
    folder = install_plugin(world, "--debug", env=env)
    settings = read_launch(folder / "launch.json")
    assert settings.variables["CLAUDE_CONFIG_DIR"] == str(world.home / AWKWARD)
    assert (settings.config, settings.debug) == (str(world.home / "mine.toml"), True)
    assert not any(b"secret" in content for content in files_under(folder).values())


@pytest.mark.parametrize(
    ("saved", "of_the_app", "used"),
    [("here", "app", "here"), ("gone", "app", "app"), ("gone", None, "gone"), (None, "app", "app")],
)
def test_an_ssh_agent_that_has_gone_gives_way_to_the_apps(world, saved, of_the_app, used):
    world.write(world.home / "here", "")
    if of_the_app:
        os.environ["SSH_AUTH_SOCK"] = str(world.home / of_the_app)
    Launch({"SSH_AUTH_SOCK": str(world.home / saved)} if saved else {}).apply_to_environment()
    assert os.environ["SSH_AUTH_SOCK"] == str(world.home / used)


@with_a_script
@pytest.mark.parametrize("in_flatpak", [False, True])
def test_the_script_becomes_ringdeck_with_every_word_as_it_was(world, in_flatpak):
    calls = world.recorder("stand-in", then="echo $$")
    spawns = world.recorder("flatpak-spawn", then="echo $$")
    folder = world.home / AWKWARD
    script = world.write(folder / "launch.sh", shell_script(folder / "ringdeck"))
    script.chmod(0o755)
    shutil.move(world.bin / "stand-in", folder / "ringdeck")
    with open(world.home / "pid", "w") as output:
        env = {"FLATPAK_ID": "me.amankhanna.opendeck"} if in_flatpak else {}
        process = world.spawn(script, "-info", AWKWARD, env=env, stdout=output)
    assert process.wait(60) == 0
    words = ["plugin", "run", "--settings", str(folder / "launch.json"), "-info", AWKWARD]
    on_the_host = ["--host", "--watch-bus", str(folder / "ringdeck"), *words]
    assert (calls(), spawns()) == (([], [on_the_host]) if in_flatpak else ([words], []))
    assert int((world.home / "pid").read_text()) == process.pid
    assert not list(world.home.rglob("made"))


@with_a_script
def test_the_script_names_the_link_that_an_upgrade_keeps(world):
    link = world.bin / "ringdeck"
    link.symlink_to(Path(sys.executable).with_name("ringdeck"))
    world.call(link, "plugin", "install", "--into", "plugins")
    link.unlink()
    calls = world.recorder("ringdeck")
    world.call(world.home / "plugins" / FOLDER_NAME / "launch.sh")
    assert [call[:2] for call in calls()] == [["plugin", "run"]]


def test_the_manifest_names_only_files_that_are_there(world):
    folder = install_plugin(world)
    manifest = json.loads((folder / "manifest.json").read_bytes())
    names = [manifest["CodePath"], manifest["Icon"] + ".png", manifest["CategoryIcon"] + ".png"]
    for action in manifest["Actions"]:
        names += [action["Encoder"]["layout"], action["Icon"] + ".png", action["States"][0]["Image"] + ".png"]
    assert [name for name in names if not (folder / name).is_file()] == []
    assert [action["Name"] for action in manifest["Actions"]] == ["Session", "Next", "Usage"]


def test_doctor_does_not_warn_of_a_plugin_that_nobody_asked_for():
    next(iter(known_apps())).parent.mkdir(parents=True)
    assert [finding.level for finding in findings()] == ["ok"]


@pytest.mark.parametrize("kind", ["mac", "opendeck"])
def test_doctor_tells_of_the_launcher_the_last_connection_and_the_log(world, kind):
    folder = install_plugin(world)
    assert [finding.level for finding in findings()] == ["ok", "ok", "warn"]
    with PluginApp(folder, world.home, kind=kind):
        until((world.state / "plugin-connection.json").exists)
    after = findings()
    said = "\n".join(finding.text for finding in after)
    assert {finding.level for finding in after} == {"ok"}
    assert ("last connected to Elgato's app" in said) == (kind == "mac")
    assert ("answering from the deck is off" in said) == (kind == "opendeck")
    assert str(world.state / "plugin.log") in said
    assert "Connected to" in (world.state / "plugin.log").read_text()


@pytest.mark.parametrize("broken", [LAUNCHER_NAME, "launch.json"])
def test_doctor_fails_a_plugin_that_cannot_start_and_its_fix_mends_it(world, broken):
    folder = install_plugin(world)
    world.write(folder / broken, "#!/bin/sh\nexit 127\n")
    failure = findings()[0]
    assert failure.level == "FAIL"
    assert f"`ringdeck plugin install --into {folder.parent}`" in failure.fix.replace('"', "")
    install_plugin(world)
    assert findings()[0].level == "ok"


@pytest.mark.parametrize(("variable", "named"), [("PATH", "`claude`"), ("CLAUDE_CONFIG_DIR", "elsewhere")])
def test_doctor_warns_when_the_shell_has_changed_since(world, variable, named):
    install_plugin(world, env={variable: str(world.home / "elsewhere")})
    [finding] = findings()
    assert (finding.level, named in finding.text) == ("warn", True)


def test_installing_again_needs_no_into_and_doctor_misses_no_deck(world):
    folder = install_plugin(world)
    (folder / LAUNCHER_NAME).unlink()
    world.ringdeck("plugin", "install")
    assert "no Stream Deck" not in world.ringdeck("doctor", "--all").stdout


@pytest.mark.parametrize(
    "command", [["plugin", "install", "--into", "."], ["service", "install"], ["config", "init"]]
)
def test_the_microsoft_stores_python_is_refused_with_a_way_out(world, command):
    script = "import sys; from ringdeck.cli import install, main; sys.base_prefix = '/WindowsApps'"
    done = world.call(sys.executable, "-c", f"{script}; sys.exit(main.dispatch({command}))")
    assert (done.returncode, "--managed-python" in done.stderr) == (1, True)


def test_a_folder_that_it_saved_and_this_shell_lacks_is_a_warning_and_no_obstacle(world):
    folder = install_plugin(world, env={"CODEX_HOME": str(world.home / "codex")})
    assert f"CODEX_HOME {world.home / 'codex'}, which this shell lacks" in world.ringdeck("doctor").stdout
    world.ringdeck("plugin", "uninstall")
    assert not folder.exists()


def test_an_uninstall_from_one_folder_names_the_others(world):
    folder = install_plugin(world)
    said = world.ringdeck("plugin", "uninstall", "--into", str(world.home / "elsewhere")).stdout
    assert (f"still in {folder.parent}." in said, "not installed" in said) == (True, False)
