import json
import sys
from pathlib import Path

import pytest

from ringdeck.base.errors import UserError
from ringdeck.install.parts import statusline as wrapper
from ringdeck.install.parts.statusline import wrap_status_line
from ringdeck.install.shells import Shell
from ringdeck.sources.claude import folders
from tests.harness.parts import running
from tests.harness.world import RINGDECK

LINE = """read -r payload; echo "it's $HOME: ${#payload}" | cat; exit 3 # mine"""
ORIGINAL = json.dumps({"a": "é", "statusLine": {"type": "command", "command": LINE, "padding": 2}}, indent=8)
# Two files and their backups, as release 0.1 wrote them for a ringdeck in /b.
RELEASED = [
    (
        r"""{
  "model": "opus",
  "statusLine": {
    "type": "command",
    "command": "set -- \"$0\" -c 'echo \"it'\"'\"'s é\"'; """
        r"""[ -x /b/ringdeck ] && exec /b/ringdeck statusline -- \"$@\"; exec \"$@\"",
    "padding": 1
  }
}
""",
        r"""{"model":"opus", "statusLine":{"type":"command","command":"echo \"it's é\"","padding":1}}""",
    ),
    (
        """{
  "statusLine": {
    "type": "command",
    "command": "[ -x /b/ringdeck ] && exec /b/ringdeck statusline; exit 0"
  }
}
""",
        None,
    ),
]


@pytest.fixture(autouse=True)
def in_git_bash_or_sh(world, monkeypatch):
    world.env["CLAUDE_CODE_GIT_BASH_PATH"] = str(world.write(world.home / "bash.exe", ""))
    monkeypatch.setenv("CLAUDE_CODE_GIT_BASH_PATH", world.env["CLAUDE_CODE_GIT_BASH_PATH"])


@pytest.fixture
def settings(world):
    return world.write(world.claude_dir / "settings.json", ORIGINAL)


def installed_line(settings):
    return json.loads(settings.read_bytes())["statusLine"]["command"]


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no file modes, and symlinks need a privilege"
)
def test_install_keeps_all_else_and_uninstall_restores_the_bytes(world, settings):
    real = settings.rename(world.home / "dotfile.json")
    real.chmod(0o640)
    settings.symlink_to(real)
    world.ringdeck("statusline", "install")
    after = json.loads(settings.read_bytes())
    assert (after["a"], after["statusLine"]["padding"]) == ("é", 2)
    assert str(RINGDECK) in installed_line(settings)
    assert (settings.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    stamp = real.stat().st_ino, real.stat().st_mtime_ns
    assert "Nothing to change" in world.ringdeck("statusline", "install").stdout
    assert stamp == (real.stat().st_ino, real.stat().st_mtime_ns)
    assert (world.claude_dir / "settings.json.ringdeck-backup").read_text() == ORIGINAL
    world.ringdeck("statusline", "uninstall")
    assert (settings.is_symlink(), settings.read_text()) == (True, ORIGINAL)


def test_uninstall_keeps_what_changed_in_between(world, settings):
    wrapper.StatusLinePart(world.claude_dir).install()
    world.write(settings, json.loads(settings.read_bytes()) | {"b": 1})
    wrapper.StatusLinePart(world.claude_dir).uninstall()
    assert json.loads(settings.read_bytes()) == json.loads(ORIGINAL) | {"b": 1}


def test_a_moved_ringdeck_is_not_wrapped_twice(world, settings):
    wrapper.StatusLinePart(world.claude_dir, running(Path("/old/ringdeck"))).install()
    wrapper.StatusLinePart(world.claude_dir, running(Path("/new/ringdeck"))).install()
    assert installed_line(settings) == wrap_status_line(Path("/new/ringdeck"), LINE)


def test_without_settings_it_leaves_nothing_behind(world):
    world.ringdeck("statusline", "install")
    world.ringdeck("statusline", "uninstall")
    assert not list(world.claude_dir.glob("*settings*"))


@pytest.mark.parametrize("content", ['{"a": 1,}', "[]", '{"statusLine": "date"}'])
def test_settings_that_it_cannot_parse_are_left_alone(world, settings, content):
    settings.write_text(content)
    assert str(settings) in world.ringdeck("statusline", "install", code=1).stderr
    assert settings.read_text() == content


@pytest.mark.parametrize("name", ["managed-settings.json", "managed-settings.d/10-line.json"])
def test_a_managed_status_line_is_not_fought(world, settings, name):
    managed = world.write(folders.MANAGED_SETTINGS.parent / name, ORIGINAL)
    with pytest.raises(UserError, match=managed.name):
        wrapper.StatusLinePart(world.claude_dir).install()
    assert settings.read_bytes() == ORIGINAL.encode()


def test_install_names_the_setting_that_turns_the_line_off(world, settings):
    world.write(settings, {"disableAllHooks": True})
    assert f"`disableAllHooks` is set in {settings}" in world.ringdeck("statusline", "install").stderr


def test_a_line_written_by_hand_is_neither_wrapped_nor_cut(world, settings):
    world.write(settings, {"statusLine": {"type": "command", "command": "ringdeck statusline -- date"}})
    assert wrapper.StatusLinePart(world.claude_dir).install() is False
    with pytest.raises(UserError, match="by hand"):
        wrapper.StatusLinePart(world.claude_dir).uninstall()


@pytest.mark.parametrize("upgraded", [False, True])
@pytest.mark.parametrize(("installed", "original"), RELEASED, ids=["around a line", "alone"])
def test_what_release_0_1_installed_upgrades_and_comes_out(world, settings, installed, original, upgraded):
    world.write(settings, installed)
    if original:
        world.write(settings.with_name("settings.json.ringdeck-backup"), original)
    if upgraded:
        wrapper.StatusLinePart(world.claude_dir, running(Path("/b/ringdeck"))).install()
        assert installed_line(settings) == wrap_status_line(
            Path("/b/ringdeck"), original and 'echo "it\'s é"'
        )
    wrapper.StatusLinePart(world.claude_dir).uninstall()
    assert (settings.read_bytes().decode() if settings.exists() else None) == original


def test_powershell_gets_its_own_line_and_never_loses_the_users(world, settings, monkeypatch):
    monkeypatch.setattr(wrapper, "shell_for", lambda claude_dir: Shell.POWERSHELL)
    with pytest.raises(UserError, match=r"PowerShell.*Git for Windows"):
        wrapper.StatusLinePart(world.claude_dir).install()
    assert settings.read_bytes() == ORIGINAL.encode()
    settings.unlink()
    wrapper.StatusLinePart(world.claude_dir, running(Path("/O'Neil/ringdeck.exe"))).install()
    assert "& '/O''Neil/ringdeck.exe' statusline" in installed_line(settings)
    wrapper.StatusLinePart(world.claude_dir).uninstall()
    assert not settings.exists()
