"""`answer` and `control`: what they bring and take along, their upgrade from 0.3, and what `doctor` says."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

from ringdeck.cli.checks.link import check_link
from ringdeck.install.part import Machine
from ringdeck.install.parts.consents import AnswerPart, ControlPart
from ringdeck.install.parts.mod import ModPart
from ringdeck.model.report import Report
from tests.harness.homes import contents_of
from tests.harness.scripts import Commander, Script
from tests.harness.terminal_answers import answer_on_a_terminal
from tests.harness.values import session
from tests.harness.world import RINGDECK

SETUP = ("setup", "--yes", "--without", "service", "config")
MANIFEST_OF_0_3 = Path(__file__).parents[1] / "released/0.3/plugin.json"
SH_LINE = "exec 2>/dev/null; '/it'\"'\"'s/ringdeck' answer hook; exit 0"
POWERSHELL_LINE = "try { & 'C:/O''Neil/ringdeck.exe' answer hook 2>$null } catch {}; exit 0"
THEIRS = {"type": "command", "command": "notify-send asked"}


def given(claude_dir):
    """Returns the consents as the script reads them, or None if there is no mod."""
    mod = claude_dir / "skills/ringdeck"
    if not mod.exists():
        return None
    consents = json.loads((mod / "consents.json").read_bytes()) if (mod / "consents.json").exists() else {}
    return {name for name, value in consents.items() if value is True}


def add_hook(world, line=SH_LINE, **settings):
    hooks = {"PermissionRequest": [{"hooks": [THEIRS, {"type": "command", "command": line}]}]}
    return world.write(world.claude_dir / "settings.json", settings | {"hooks": hooks})


def has_only_their_hook(settings):
    return json.loads(settings.read_bytes())["hooks"] == {"PermissionRequest": [{"hooks": [THEIRS]}]}


@pytest.fixture
def settings_of_0_3(world):
    """A home in which 0.3 has installed both `answer` and `control`."""
    mod = world.claude_dir / "skills/ringdeck"
    world.write(mod / ".claude-plugin/plugin.json", MANIFEST_OF_0_3.read_bytes())
    world.write(mod / "hooks/register.js", "// 0.3's")
    return add_hook(world)


def test_a_consent_brings_the_mod_which_goes_with_the_last_one(world):
    before = contents_of(world.claude_dir)
    for command, consents in [
        ("answer install", {"answer"}),
        ("control install", {"answer", "control"}),
        ("answer uninstall", {"control"}),
        ("control uninstall", None),
    ]:
        world.ringdeck(*command.split())
        assert given(world.claude_dir) == consents, command
    assert contents_of(world.claude_dir) == before


@pytest.mark.parametrize(
    ("choice", "left"), [(("mod", "install"), set()), (SETUP, set()), ((*SETUP, "mod"), None)]
)
def test_a_mod_that_the_user_has_chosen_outlasts_the_consents(world, choice, left):
    AnswerPart(ModPart(world.claude_dir)).install()
    world.ringdeck(*choice)
    assert given(world.claude_dir) == {"answer"}
    world.ringdeck("answer", "uninstall")
    assert given(world.claude_dir) == left


def test_without_the_mod_the_consents_are_gone_for_good(world):
    world.ringdeck(*SETUP, "--with", "answer", "control")
    settings = add_hook(world)
    world.ringdeck("mod", "uninstall")
    assert (given(world.claude_dir), has_only_their_hook(settings)) == (None, True)
    world.ringdeck(*SETUP, "--with", "mod")
    assert given(world.claude_dir) == set()


def test_every_config_folder_is_served_though_one_fails(world):
    missing, second = world.home / "missing", world.home / "second"
    second.mkdir()
    world.write(world.config, f"claude_dirs = {json.dumps([str(missing), str(second)])}")
    assert "is not a folder" in world.ringdeck("answer", "install", code=1).stderr
    assert given(world.claude_dir) == given(second) == {"answer"}
    world.write(world.config, "claude_dirs = [")
    assert "config.toml" in world.ringdeck("answer", "install", code=2).stderr
    world.ringdeck("answer", "uninstall")
    assert (given(world.claude_dir), given(second), missing.exists()) == (None, None, False)


def test_setup_gives_no_consent_in_a_folder_that_is_new(world):
    ControlPart(ModPart(world.claude_dir)).install()
    second = world.home / "second"
    second.mkdir()
    world.write(world.config, f"claude_dirs = ['{second}']")
    world.ringdeck(*SETUP)
    assert (given(world.claude_dir), given(second)) == ({"control"}, set())


def test_until_setup_has_run_the_old_hook_is_quiet_and_doctor_says_what_to_run(world, settings_of_0_3):
    done = world.call(RINGDECK, "answer", "hook", input='{"tool_name": "Bash"}')
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    said = world.ringdeck("doctor").stdout
    for name in ("answer", "control"):
        assert f"Run `ringdeck setup`, or `ringdeck {name} install`" in said


def test_with_yes_an_upgrade_says_what_is_new_and_keeps_both_consents(world, settings_of_0_3):
    assert world.ringdeck(*SETUP).stdout.count("now also covers") == 2
    assert (given(world.claude_dir), has_only_their_hook(settings_of_0_3)) == ({"answer", "control"}, True)
    assert world.ringdeck(*SETUP).stdout.count("is in place") == 3


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a pseudo-terminal")
@pytest.mark.parametrize(("answers", "kept"), [("ny", {"control"}), ("yn", {"answer"}), ("nn", set())])
def test_an_upgrade_asks_for_each_consent_again_but_only_once(world, settings_of_0_3, answers, kept):
    world.plug()
    code, _ = answer_on_a_terminal(world, "setup --without service config", "y", *answers)
    assert (code, given(world.claude_dir), has_only_their_hook(settings_of_0_3)) == (0, kept, True)
    world.ringdeck(*SETUP)
    assert given(world.claude_dir) == kept


@pytest.mark.parametrize(("part", "renewed"), [("mod", set()), ("answer", {"answer"})])
def test_a_new_mod_neither_widens_nor_forgets_the_old_consent_to_control(
    world, settings_of_0_3, part, renewed
):
    world.ringdeck(part, "install")
    assert given(world.claude_dir) == renewed
    world.ringdeck(*SETUP)
    assert given(world.claude_dir) == {"answer", "control"}


@pytest.mark.parametrize("line", [SH_LINE, POWERSHELL_LINE])
def test_where_the_mod_cannot_load_setup_says_why_and_removes_the_hook(world, line):
    settings = add_hook(world, line, enabledPlugins={"ringdeck@skills-dir": False})
    assert "The consent to answer cannot work here: `ringdeck@skills-dir`" in world.ringdeck(*SETUP).stdout
    assert (given(world.claude_dir), has_only_their_hook(settings)) == (None, True)


def test_a_hook_written_by_hand_is_left_for_the_user_to_remove(world):
    before = add_hook(world, "beep; ringdeck answer hook").read_bytes()
    assert "by hand" in world.ringdeck("answer", "uninstall", code=1).stderr
    assert (world.claude_dir / "settings.json").read_bytes() == before


def test_doctor_says_whether_a_ringdeck_listens_and_which_sessions_are_linked():
    def findings(*present):
        sessions = (session(os.getpid()), session(2), session(4, agent="pi"))
        return list(check_link(Report(sessions), Machine(present=set(present))))

    assert findings("mod") == []
    assert [finding.text[:19] for finding in findings("control")] == ["no ringdeck listens"]
    with contextlib.closing(Commander()) as commander, contextlib.closing(Script(os.getpid(), "id")):
        commander.session(os.getpid())
        listens, unlinked = findings("answer")
    assert (listens.level, unlinked.level, unlinked.text[:3]) == ("ok", "warn", "s2 ")


def test_doctor_warns_of_next_or_usage_under_a_control_while_answering_is_on(world):
    world.plug()
    rules = [(12, "next"), (13, "next"), (15, "usage")]
    world.write(world.config, "".join(f'[[key]]\nposition = {at}\nshow = "{what}"\n' for at, what in rules))
    assert "under a control" not in world.ringdeck("doctor").stdout
    AnswerPart(ModPart(world.claude_dir)).install()
    assert [line for line in world.ringdeck("doctor").stdout.splitlines() if "under a control" in line] == [
        "warn the next key at position 13 lies under a control",
        "warn the usage key at position 15 lies under a control",
    ]
