"""This puts the hook among the user's own in Claude Code's settings, and takes it out again."""

import os
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError
from ringdeck.base.programs import is_same_program, own_path
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.install.claude import add_to_settings, hook_blocker, settings_path, shell_for
from ringdeck.install.settings import JsonObject, SettingsError, edit_settings, read_settings
from ringdeck.install.shells import Shell, runs_ringdeck

_EVENT = "PermissionRequest"
# In seconds. By default Claude Code would end the hook after ten minutes, and a prompt may wait all night.
_TIMEOUT = 86_400
# Both are silent and exit 0 even if ringdeck is gone or broken.
_SH_LINE = "exec 2>/dev/null; <program> answer hook; exit 0"
_POWERSHELL_LINE = "try { & <program> answer hook 2>$null } catch {}; exit 0"


class HookPart:
    """This installs the hook that answers permission prompts, in one of Claude Code's config folders."""

    def __init__(self, claude_dir: Path, program: Path | None = None) -> None:
        self.path = settings_path(claude_dir)
        self._claude_dir = claude_dir
        self._program = program  # by default, this ringdeck

    def blocker(self) -> Blocker | None:
        return hook_blocker(self._claude_dir)

    def status(self) -> PartStatus:
        handlers = self._ringdeck_handlers(read_settings(self.path))
        if not handlers:
            return PartStatus(InstallState.ABSENT)
        program = _program_in(handlers[0])
        if program and not (os.path.isfile(program) and os.access(program, os.X_OK)):
            fault = f"the answer hook in {self.path} runs {program}, which is gone or cannot be run"
            return PartStatus(InstallState.BROKEN, (fault,))
        if program and not is_same_program(program, self._program or own_path()):
            fault = f"the answer hook in {self.path} runs another ringdeck, {program}"
            return PartStatus(InstallState.OUTDATED, (fault,))
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        return add_to_settings(self._claude_dir, self._add_or_update)

    def uninstall(self) -> bool:
        return edit_settings(self.path, self._remove, undoing=True)

    def _add_or_update(self, settings: JsonObject) -> None:
        """Add the hook to the settings, or point the one that is there at this ringdeck."""
        shell = shell_for(self._claude_dir)
        line = {"command": hook_command(self._program or own_path(), shell)}
        if shell is Shell.POWERSHELL:
            line["shell"] = "powershell"  # also once Git Bash has been installed
        handlers = self._ringdeck_handlers(settings)
        for handler in filter(_program_in, handlers):
            handler.pop("shell", None)
            handler.update(line)
        if not handlers:
            group = {"hooks": [{"type": "command", **line, "timeout": _TIMEOUT}]}
            settings.setdefault("hooks", {}).setdefault(_EVENT, []).append(group)

    def _remove(self, settings: JsonObject) -> None:
        """Take the hook out of the settings, with each container that this leaves empty."""
        for handler in self._ringdeck_handlers(settings):
            if not _program_in(handler):
                raise UserError(f"the hook in {self.path} was written by hand, so take it out by hand.")
            groups = settings["hooks"][_EVENT]
            group = next(group for group in groups if handler in _hook_entries_in(group))
            group["hooks"].remove(handler)
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del settings["hooks"][_EVENT]
            if not settings["hooks"]:
                del settings["hooks"]

    def _ringdeck_handlers(self, settings: JsonObject) -> list[JsonObject]:
        """Return the entries among the permission hooks that run ringdeck's."""
        hooks = settings.get("hooks", {})
        if not isinstance(hooks, dict):
            raise SettingsError(f"`hooks` in {self.path} is not an object")
        groups = hooks.get(_EVENT, [])
        if not isinstance(groups, list):
            raise SettingsError(f"`hooks.{_EVENT}` in {self.path} is not a list")
        return [handler for group in groups for handler in _hook_entries_in(group) if _runs_the_hook(handler)]


def hook_command(program: Path, shell: Shell) -> str:
    return shell.fill_template(_POWERSHELL_LINE if shell is Shell.POWERSHELL else _SH_LINE, program=program)


def _hook_entries_in(group: object) -> list[Any]:
    match group:
        case {"hooks": list(handlers)}:
            return handlers
    return []


def _runs_the_hook(handler: object) -> bool:
    match handler:
        case {"command": str(command)}:
            return runs_ringdeck(command, "answer hook")
    return False


def _program_in(handler: JsonObject) -> Path | None:
    """Return the ringdeck that a hook entry runs, or None if its line was written by hand."""
    for shell, template in ((Shell.SH, _SH_LINE), (Shell.POWERSHELL, _POWERSHELL_LINE)):
        if words := shell.match_template(template, handler["command"]):
            return Path(words["program"])
    return None
