import json
import os
import re
import sys
import threading

import pytest
from msgspec.structs import replace

from ringdeck.config.values import Config
from ringdeck.install.part import Machine
from ringdeck.install.parts import statusline as wrapper
from ringdeck.install.shells import Shell
from ringdeck.model.report import Report
from ringdeck.sources.claude import folders
from tests.harness.parts import findings_of, running
from tests.harness.values import session
from tests.harness.world import RINGDECK

NO_MOD = {"enabledPlugins": {"ringdeck@skills-dir": False}}
OWN_LINE = {"statusLine": {"type": "command", "command": "echo mine"}}


def warnings(*sessions, config=None):
    findings = findings_of(wrapper.StatusLinePart, Report(sessions), Machine(config=config or Config()))
    return [finding for finding in findings if finding.level != "ok"]


def session_in(folder):
    return replace(session("shop"), cwd=str(folder))


def test_each_way_of_not_being_installed_is_mended_by_installing(world):
    def warns_until_installed(cause):
        (warning,) = warnings()
        assert (cause in warning.text, "`ringdeck statusline install`" in warning.fix) == (True, True)
        wrapper.StatusLinePart(world.claude_dir).install()
        assert not warnings()

    assert not warnings(), "the mod can load"
    world.write(world.claude_dir / "settings.json", NO_MOD)
    warns_until_installed("not installed")
    wrapper.StatusLinePart(world.claude_dir, running(world.home / "moved/ringdeck")).install()
    warns_until_installed(f"{world.home / 'moved/ringdeck'}, which is gone")
    released = "[ -x {0} ] && exec {0} statusline; exit 0".format(Shell.SH.quote(RINGDECK))
    world.write(world.claude_dir / "settings.json", {"statusLine": {"type": "command", "command": released}})
    warns_until_installed("earlier release")


@pytest.mark.parametrize(
    ("where", "settings"),
    [
        (".claude/settings.json", {"disableAllHooks": True}),
        ("managed-settings.d/10.json", {"allowManagedHooksOnly": True}),
        ("managed-settings.json", OWN_LINE),
        ("shop/.claude/settings.json", OWN_LINE),
        ("shop/.claude/settings.local.json", {"disableAllHooks": True}),
    ],
)
def test_a_setting_that_stops_the_line_is_named_with_its_file(world, where, settings):
    wrapper.StatusLinePart(world.claude_dir).install()
    file = world.home / where
    before = json.loads(file.read_bytes()) if file.exists() else {}
    world.write(file, before | settings)
    sessions = [session_in(world.home / "shop")] * 2
    (warning,) = warnings(*sessions)
    (name,) = settings
    assert f"`{name}` is set in {file}" in warning.text
    assert f"emove `{name}` from that file" in warning.fix
    world.write(file, before)
    assert not warnings(*sessions)


@pytest.mark.skipif(sys.platform == "win32", reason="it runs the suggested command in sh")
def test_the_command_suggested_for_a_project_works(world):
    wrapper.StatusLinePart(world.claude_dir).install()
    file = world.write(world.home / "shop/.claude/settings.json", OWN_LINE)
    (warning,) = warnings(session_in(world.home / "shop"))
    command = re.findall("`(.*?)`", warning.fix)[-1].replace("ITS COMMAND", "echo mine")
    world.write(file, {"statusLine": {"type": "command", "command": command}})
    assert not warnings(session_in(world.home / "shop"))
    assert world.call("sh", "-c", command, input=world.add("api").payload(9_000, 2)).stdout == "mine\n"
    assert os.listdir(world.state / "snapshots")


def test_install_is_not_suggested_where_it_would_refuse(world, monkeypatch):
    world.write(world.claude_dir / "settings.json", OWN_LINE | NO_MOD)
    monkeypatch.setattr(wrapper, "shell_for", lambda claude_dir: Shell.POWERSHELL)
    (warning,) = warnings(config=Config(claude_dirs=(world.home / "mistyped",)))
    assert warning.fix.startswith("Install Git for Windows")
    world.write(folders.MANAGED_SETTINGS, OWN_LINE)
    assert "statusline install" not in warnings()[0].fix


def test_a_project_that_hangs_does_not_hang_doctor(world, monkeypatch):
    wrapper.StatusLinePart(world.claude_dir).install()
    answers = threading.Event()
    monkeypatch.setattr(wrapper.StatusLinePart, "blocker_in", lambda *_: answers.wait(60) and None)
    (warning,) = warnings(session_in(world.home / "shop"))
    answers.set()
    assert "shop did not answer" in warning.text
