"""What the parts inside Claude Code share: its config folders, its shell, and the settings that stop them."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.gauge.models import release
from ringdeck.install.part import Blocker, Machine, Part
from ringdeck.install.settings import SettingsError, read_settings
from ringdeck.install.shells import Shell
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.sources.claude.settings.files import settings_files

OLDEST_CLAUDE = "2.1.336"  # in which all of the mod works
_BASH_PATH = "CLAUDE_CODE_GIT_BASH_PATH"
_MANAGED_ONLY = ("allowManagedHooksOnly", "allowManagedModsOnly")
_MOD_ID = "ringdeck@skills-dir"  # its setting is among the `enabledPlugins`
# Each setting with the value that stops a part. What stops hooks stops the status line too.
STOPS_HOOKS = {"allowManagedHooksOnly": True, "disableAllHooks": True}
STOPS_MOD = {"allowManagedModsOnly": True, _MOD_ID: False, **STOPS_HOOKS}


class ClaudePart(Part):
    """A part that goes into each of Claude Code's config folders."""

    record_name = "claude"
    not_found = "Claude Code was not found."
    needs_valid_config = True  # which names the other folders

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        # `doctor` does not ask for parts in a folder that Claude Code may only have left behind.
        is_here = find_program("claude") if machine.options.command == "doctor" else has_claude()
        if is_here or machine.config.claude_dirs or machine.options.action or machine.is_removing:
            return list(dict.fromkeys([own_claude_dir(), *machine.config.claude_dirs]))
        return []

    def is_default(self) -> bool:
        return self.folder == own_claude_dir() or os.path.isdir(self.folder)  # else it is mistyped

    def install(self) -> bool:
        if self.folder != own_claude_dir() and not os.path.isdir(self.folder):
            raise UserError(f"{self.folder} in `claude_dirs` is not a folder")
        return super().install()


class ClaudeSetting(NamedTuple):
    """One of Claude Code's settings, with the file that decides it."""

    name: str
    value: object
    file: Path
    is_managed: bool

    def as_blocker(self) -> Blocker:
        verb = "Ask your administrator to remove" if self.is_managed else "Remove"
        return Blocker(f"`{self.name}` is set in {self.file}", f"{verb} `{self.name}` from that file.")


def settings_path(claude_dir: Path) -> Path:
    return claude_dir / "settings.json"


def has_claude() -> bool:
    return find_program("claude") is not None or os.path.isdir(own_claude_dir())


def shell_for(claude_dir: Path) -> Shell:
    """Return the shell in which Claude Code runs a status line."""
    return windows_shell(claude_dir) if sys.platform == "win32" else Shell.SH


def windows_shell(claude_dir: Path) -> Shell:
    """Return Git Bash if it is named, in its usual place or beside `git`, and otherwise PowerShell."""
    match read_settings(settings_path(claude_dir)).get("env"):
        case dict(variables) if _BASH_PATH in variables:
            named = str(variables[_BASH_PATH])
        case _:
            named = os.environ.get(_BASH_PATH, "")
    homes = [Path("C:/Program Files/Git"), Path("C:/Program Files (x86)/Git")]
    homes += [Path(folder).parent for folder in os.get_exec_path() if Path(folder, "git.exe").is_file()]
    candidates = [Path(named), *(home / "bin" / "bash.exe" for home in homes)]
    return Shell.GIT_BASH if any(map(os.path.isfile, candidates)) else Shell.POWERSHELL


def blocker_among(stops: dict[str, bool], claude_dir: Path, project: Path | None = None) -> Blocker | None:
    """Find the first of those settings that stops its part, in every project or in that one."""
    for name, value in stops.items():
        setting = _find_setting(name, claude_dir, project)
        if setting and setting.value is value:
            return setting.as_blocker()
    return None


def why_mod_cannot_load(claude_dir: Path, machine: Machine) -> Blocker | None:
    version = machine.claude_version
    if version and release(version) < release(OLDEST_CLAUDE):
        cause = f"Claude Code {version} is too old for the mod, which needs {OLDEST_CLAUDE}"
        return Blocker(cause, "Run `claude update`.")
    return blocker_among(STOPS_MOD, claude_dir)


def outranking_status_line(claude_dir: Path, project: Path | None = None) -> ClaudeSetting | None:
    """Find a managed status line, or that project's, which Claude Code runs in place of the user's."""
    line = _find_setting("statusLine", claude_dir, project)
    # In the home folder, the project's settings are the user's.
    own = os.path.realpath(settings_path(claude_dir))
    return line if line and os.path.realpath(line.file) != own else None


def _find_setting(name: str, folder: Path, project: Path | None) -> ClaudeSetting | None:
    """Return a setting from the file that decides it."""
    for source, file in settings_files(folder, project):
        try:
            settings = read_settings(file)
        except SettingsError:
            continue  # Claude Code passes over a file that it cannot read, too
        table = settings.get("enabledPlugins") if name == _MOD_ID else settings
        if isinstance(table, dict) and name in table and (source == "managed" or name not in _MANAGED_ONLY):
            return ClaudeSetting(name, table[name], file, is_managed=source == "managed")
    return None
