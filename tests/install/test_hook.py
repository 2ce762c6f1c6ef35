"""`answer install` and `uninstall`, and the line that they write."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from ringdeck.install.part import State
from ringdeck.install.parts.answer import HookPart, hook_command
from ringdeck.install.shells import Shell
from ringdeck.model.requests import Allow
from tests.harness.hooks import ask
from tests.harness.parts import running
from tests.harness.world import RINGDECK, until

with_sh = pytest.mark.skipif(sys.platform == "win32", reason="runs the line in /bin/sh")
POWERSHELL = shutil.which("pwsh")  # Wine has a powershell.exe that does nothing
AWKWARD = "it's $HOME ‘é’ `x` & (y)"
THEIRS = {"type": "command", "command": "notify-send asked"}
WITH_HOOKS = {
    "model": "opus",
    "hooks": {"Stop": [{"hooks": [THEIRS]}], "PermissionRequest": [{"matcher": "Bash", "hooks": [THEIRS]}]},
}


@pytest.fixture
def settings(world):
    return world.claude_dir / "settings.json"


def state_in(claude_dir):
    return HookPart(claude_dir).status().state


def groups_in(settings):
    return json.loads(settings.read_bytes())["hooks"]["PermissionRequest"]


def test_install_adds_one_hook_for_every_tool_and_keeps_the_others(world, settings):
    world.write(settings, WITH_HOOKS)
    assert f"installed in {settings}." in world.ringdeck("answer", "install").stdout
    installed = settings.read_bytes()
    assert "Nothing to change" in world.ringdeck("answer", "install").stdout
    assert settings.read_bytes() == installed
    after = json.loads(installed)
    ours = after["hooks"]["PermissionRequest"].pop()
    assert after == WITH_HOOKS
    assert list(ours) == ["hooks"]
    assert ours["hooks"][0]["timeout"] == 86_400


@pytest.mark.parametrize(
    "before",
    [None, b"{}", b'\xef\xbb\xbf{\r\n\t"hooks": {}\r\n}', json.dumps(WITH_HOOKS, indent=8).encode()],
    ids=["no file", "empty", "from Notepad", "other hooks"],
)
def test_uninstall_puts_back_the_same_bytes(world, settings, before):
    if before:
        world.write(settings, before)
    assert HookPart(world.claude_dir).install()
    assert HookPart(world.claude_dir).uninstall()
    assert (settings.read_bytes() if settings.exists() else None) == before
    assert not HookPart(world.claude_dir).uninstall()


def test_uninstall_keeps_a_hook_that_was_added_beside_ours(world, settings):
    HookPart(world.claude_dir).install()
    [group] = groups_in(settings)
    world.write(settings, {"hooks": {"PermissionRequest": [{"hooks": [*group["hooks"], THEIRS]}]}})
    HookPart(world.claude_dir).uninstall()
    assert groups_in(settings) == [{"hooks": [THEIRS]}]


@pytest.mark.parametrize("shell", Shell)
def test_install_follows_a_move_and_keeps_the_users_changes(world, settings, shell, monkeypatch):
    monkeypatch.setattr("ringdeck.install.parts.answer.shell_for", lambda _: shell)
    HookPart(world.claude_dir, running(Path("/old", AWKWARD, "ringdeck"))).install()
    assert str(Path("/old", AWKWARD, "ringdeck")) in HookPart(world.claude_dir).status().fault
    [group] = groups_in(settings)
    assert group["hooks"][0].get("shell") == ("powershell" if shell is Shell.POWERSHELL else None)
    group["hooks"][0]["timeout"] = 60
    world.write(settings, {"hooks": {"PermissionRequest": [group | {"matcher": "Read"}]}})
    shell = Shell.SH
    HookPart(world.claude_dir, running(Path("/new/ringdeck"))).install()
    line = "exec 2>/dev/null; /new/ringdeck answer hook; exit 0"
    handler = {"type": "command", "command": line, "timeout": 60}
    assert groups_in(settings) == [{"matcher": "Read", "hooks": [handler]}]


def test_a_line_written_by_hand_is_neither_doubled_nor_removed(world, settings):
    by_hand = {"type": "command", "command": "beep; ringdeck answer hook"}
    before = world.write(settings, {"hooks": {"PermissionRequest": [{"hooks": [by_hand]}]}}).read_bytes()
    world.ringdeck("answer", "install")
    assert "by hand" in world.ringdeck("answer", "uninstall", code=1).stderr
    assert settings.read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"hooks": ', "cannot read"),
        ('{"hooks": []}', "is not an object"),
        ('{"hooks": {"PermissionRequest": {}}}', "is not an object of lists"),
    ],
)
def test_settings_that_cannot_take_the_hook_are_left_alone(world, settings, content, cause):
    world.write(settings, content)
    assert cause in world.ringdeck("answer", "install", code=1).stderr
    assert settings.read_text() == content


def test_install_names_a_setting_that_stops_hooks(world, settings):
    world.write(settings, {"disableAllHooks": True})
    assert f"`disableAllHooks` is set in {settings}" in world.ringdeck("answer", "install").stderr


def test_every_config_folder_is_served_though_one_fails(world):
    missing = world.home / "missing"
    second = world.home / "second"
    second.mkdir()
    world.write(world.config, f"claude_dirs = {json.dumps([str(missing), str(second)])}")
    assert "is not a folder" in world.ringdeck("answer", "install", code=1).stderr
    assert state_in(world.claude_dir) is state_in(second) is State.CURRENT
    world.ringdeck("answer", "uninstall")
    assert state_in(world.claude_dir) is state_in(second) is State.ABSENT
    assert not missing.exists()


def test_a_broken_config_stops_install_but_not_uninstall(world):
    world.ringdeck("answer", "install")
    world.write(world.config, "claude_dirs = [")
    world.ringdeck("answer", "uninstall")
    assert "config.toml" in world.call(RINGDECK, "answer", "install").stderr
    assert state_in(world.claude_dir) is State.ABSENT


def shell_command(program, shell):
    runner = ("/bin/sh", "-c") if shell is Shell.SH else (POWERSHELL, "-NoProfile", "-Command")
    return (*runner, hook_command(program, shell))


SHELLS = [
    pytest.param(Shell.SH, marks=with_sh),
    pytest.param(Shell.POWERSHELL, marks=pytest.mark.skipif(not POWERSHELL, reason="needs PowerShell")),
]


@pytest.mark.parametrize("shell", SHELLS)
def test_the_line_carries_an_answer_from_any_folder(world, listener, session, shell):
    (world.home / AWKWARD).mkdir()
    program = Path(shutil.copy(RINGDECK, world.home / AWKWARD))
    hook = ask(session, arguments={"command": "touch é"}, command=shell_command(program, shell))
    [request] = until(lambda: listener.requests)
    assert request.fields == (("command", "touch é"),)
    listener.answer(Allow(request.id))
    assert hook.decision() == {"behavior": "allow"}


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "script",
    [None, "#!/gone/python\n", "#!/bin/sh\necho 'invalid choice: answer' >&2; exit 2\n"],
    ids=["deleted", "no interpreter", "release 0.1"],
)
def test_the_line_is_silent_once_ringdeck_is_gone_or_broken(world, script, shell):
    program = world.home / "ringdeck"
    if script:
        world.write(program, script).chmod(0o755)
    done = world.call(*shell_command(program, shell))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
