"""The shell in which Claude Code runs a status line or a hook."""

import os
import re
import shlex
import sys
from enum import Enum
from pathlib import Path

from ringdeck.install.settings import read_settings, settings_path

_BASH_PATH = "CLAUDE_CODE_GIT_BASH_PATH"


class Shell(Enum):
    SH = "sh"
    GIT_BASH = "Git Bash"
    POWERSHELL = "PowerShell"

    def quote(self, word: str | Path) -> str:
        """One word that stays text. PowerShell runs a quoted program only with `&` in front."""
        text = word.as_posix() if isinstance(word, Path) else word
        if self is Shell.POWERSHELL:
            # It takes curly quotes for straight ones.
            return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
        return shlex.quote(text)


def shell_for(claude_dir: Path) -> Shell:
    return windows_shell(claude_dir) if sys.platform == "win32" else Shell.SH


def windows_shell(claude_dir: Path) -> Shell:
    """Git Bash if it is named, in its usual place or beside `git`. Otherwise PowerShell."""
    match read_settings(settings_path(claude_dir)).get("env"):
        case dict(variables) if _BASH_PATH in variables:
            named = str(variables[_BASH_PATH])
        case _:
            named = os.environ.get(_BASH_PATH, "")
    homes = [Path("C:/Program Files/Git"), Path("C:/Program Files (x86)/Git")]
    homes += [Path(folder).parent for folder in os.get_exec_path() if Path(folder, "git.exe").is_file()]
    candidates = [Path(named), *(home / "bin" / "bash.exe" for home in homes)]
    return Shell.GIT_BASH if any(map(os.path.isfile, candidates)) else Shell.POWERSHELL
