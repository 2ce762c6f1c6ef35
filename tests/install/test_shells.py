import os
from pathlib import Path

import pytest

from ringdeck.install.claude import windows_shell
from ringdeck.install.shells import Shell

without_git_bash = pytest.mark.skipif(
    os.path.exists("C:/Program Files/Git/bin/bash.exe"), reason="Git Bash is installed in its usual place"
)


@without_git_bash
def test_windows_uses_powershell_until_git_is_on_the_path(world, monkeypatch):
    assert windows_shell(world.claude_dir) is Shell.POWERSHELL
    world.write(world.home / "Git/bin/bash.exe", "")
    monkeypatch.setenv("PATH", str(world.write(world.home / "Git/cmd/git.exe", "").parent))
    assert windows_shell(world.claude_dir) is Shell.GIT_BASH


@without_git_bash
def test_the_settings_can_name_git_bash(world):
    bash = world.write(world.home / "bash.exe", "")
    world.write(world.claude_dir / "settings.json", {"env": {"CLAUDE_CODE_GIT_BASH_PATH": str(bash)}})
    assert windows_shell(world.claude_dir) is Shell.GIT_BASH


def test_powershell_doubles_every_kind_of_single_quote():
    assert Shell.POWERSHELL.quote(Path("O'Neil’s $x/ringdeck")) == "'O''Neil’’s $x/ringdeck'"
