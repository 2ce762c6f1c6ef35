"""What `doctor` says about answering from the deck."""

from contextlib import closing

import pytest
from ringdeck.cli.checks.mod import check_link
from ringdeck.install.parts.answer import HookPart

from ringdeck.base import channel
from ringdeck.install.part import Machine
from ringdeck.install.settings import edit_settings
from ringdeck.model.report import Report
from ringdeck.sources.claude import folders
from tests.harness.parts import findings_of, running
from tests.harness.values import session


def findings(*sessions):
    machine = Machine()
    return findings_of(HookPart, Report(sessions), machine) + list(check_link(Report(sessions), machine))


def test_not_installed_is_no_warning():
    [finding] = findings()
    assert finding.level == "ok"
    assert "`ringdeck answer install`" in finding.text


def test_installed_warns_until_a_ringdeck_listens(world):
    HookPart(world.claude_dir).install()
    hook, listener = findings()
    assert (hook.level, listener.level) == ("ok", "warn")
    assert "ringdeck run" in listener.fix
    with closing(channel.Server()):
        assert [finding.level for finding in findings()] == ["ok", "ok"]


def test_a_program_that_is_gone_fails(world):
    HookPart(world.claude_dir, running(world.home / "gone" / "ringdeck")).install()
    finding = findings()[0]
    assert (finding.level, finding.fix) == ("FAIL", "Run `ringdeck answer install` again.")
    assert str(world.home / "gone") in finding.text


@pytest.mark.parametrize("name", ["disableAllHooks", "allowManagedHooksOnly"])
def test_a_setting_that_stops_hooks_is_named_with_its_file(world, name):
    HookPart(world.claude_dir).install()
    if name == "disableAllHooks":
        file = world.claude_dir / "settings.json"
        edit_settings(file, lambda settings: settings.update({name: True}))
    else:
        file = world.write(folders.MANAGED_SETTINGS, {name: True})
    finding = findings()[0]
    assert finding.level == "FAIL"
    assert f"`{name}` is set in {file}" in finding.text


def test_a_project_that_stops_hooks_is_named(world):
    HookPart(world.claude_dir).install()
    file = world.write(world.home / "shop/.claude/settings.json", {"disableAllHooks": True})
    hook, project, _ = findings(session(1, cwd=str(world.home / "shop")))
    assert (hook.level, project.level) == ("ok", "warn")
    assert str(file) in project.text


def test_broken_settings_are_named(world):
    file = world.write(world.claude_dir / "settings.json", "{")
    [finding] = findings()
    assert finding.level == "warn"
    assert str(file) in finding.text
