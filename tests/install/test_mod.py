"""`control install` and `uninstall`, and what `doctor` says of the mod."""

import contextlib
import os
import sys

import pytest

from ringdeck.base import channel
from ringdeck.base.errors import UserError
from ringdeck.cli.checks.mod import check_link
from ringdeck.install.part import Machine, State
from ringdeck.install.parts.control import ModPart
from ringdeck.model.report import Report
from ringdeck.sources.mods import http
from tests.harness.mods import Acts
from tests.harness.parts import findings_of
from tests.harness.values import session
from tests.harness.world import until

on_posix = pytest.mark.skipif(sys.platform == "win32", reason="the mod is not installed on Windows")


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def findings(*sessions):
    machine = Machine()
    return findings_of(ModPart, Report(sessions), machine) + list(check_link(Report(sessions), machine))


@on_posix
def test_install_is_safe_to_repeat_and_uninstall_puts_back_what_was_there(world):
    before = tree(world.claude_dir)
    assert "installed in" in world.ringdeck("control", "install").stdout
    assert "Nothing to change" in world.ringdeck("control", "install").stdout
    part = ModPart(world.claude_dir)
    (part.path / "hooks/register.js").write_text("// an older one")
    assert (part.status().state, findings()[0].level) == (State.OUTDATED, "warn")
    assert (part.install(), part.status().state) == (True, State.CURRENT)
    assert "The control mod is removed from" in world.ringdeck("control", "uninstall").stdout
    assert tree(world.claude_dir) == before


@on_posix
def test_a_skill_of_the_same_name_is_left_alone(world):
    world.write(world.claude_dir / "skills/ringdeck/SKILL.md", "mine")
    before = tree(world.claude_dir)
    assert "is not ringdeck's" in world.ringdeck("control", "install", code=1).stderr
    world.ringdeck("control", "uninstall")
    assert tree(world.claude_dir) == before


def test_on_windows_nothing_is_installed(world, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(UserError, match=r"on Windows.*Nothing was installed"):
        ModPart(world.claude_dir).install()
    assert not (world.claude_dir / "skills").exists()


@on_posix
@pytest.mark.parametrize(
    "settings", [{"disableAllHooks": True}, {"enabledPlugins": {"ringdeck@skills-dir": False}}]
)
def test_doctor_names_a_setting_that_stops_the_mod(world, settings):
    ModPart(world.claude_dir).install()
    file = world.write(world.claude_dir / "settings.json", settings)
    [finding] = findings()
    assert (finding.level, str(file) in finding.text) == ("FAIL", True)


@on_posix
def test_doctor_says_which_sessions_have_loaded_the_mod(world):
    assert "`ringdeck control install`" in findings()[0].text
    ModPart(world.claude_dir).install()
    assert "no ringdeck listens" in findings()[1].text
    blocked = world.write(world.home / "shut/.claude/settings.json", {"disableAllHooks": True})
    sessions = (
        session(os.getpid()),
        session(2),
        session(3, cwd=str(blocked.parents[1])),
        session(4, agent="pi"),
    )
    with contextlib.closing(Acts()) as acts:
        until(lambda: "connected in 0 of 3" in findings(*sessions)[1].text)
        with contextlib.closing(channel.connect(channel.ACTS)) as mod:
            acts.offer("stop", os.getpid(), "id")
            http.post(mod, "/wait")
            _, count, unloaded, stopped = findings(*sessions)
    assert "connected in 1 of 3" in count.text
    assert ("s2" in unloaded.text, "/reload-plugins" in unloaded.fix) == (True, True)
    assert ("s3" in stopped.text, str(blocked) in stopped.text) == (True, True)
