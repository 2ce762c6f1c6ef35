"""The hook that answers permission requests, among the user's own in Claude Code's settings."""

from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError
from ringdeck.install.claude import ClaudePart, hook_blocker, shell_for, why_useless_under_opendeck
from ringdeck.install.part import Blocker, State, Status
from ringdeck.install.settings import (
    JsonObject,
    SettingsError,
    edit_settings,
    read_settings,
    undo_in_settings,
)
from ringdeck.install.shells import Shell, runs_ringdeck

_EVENT = "PermissionRequest"
# In seconds. By default Claude Code would end the hook after ten minutes, and a request may wait all night.
_TIMEOUT = 86_400
# Both are silent and exit 0 even if ringdeck is gone or broken.
_SH_LINE = "exec 2>/dev/null; <program> answer hook; exit 0"
_POWERSHELL_LINE = "try { & <program> answer hook 2>$null } catch {}; exit 0"


class HookPart(ClaudePart):
    name = "answer"
    title = "The answer hook"
    job = "answer permission requests from the deck"
    gives = "lets you allow or deny Claude Code's requests from the deck, if ringdeck has at least six keys."
    next_step = "When a key shows a request, such as `git push?`, hold it to read the request and answer it."

    def is_default(self) -> bool:
        return False

    def why_needless(self) -> str | None:
        return why_useless_under_opendeck(self.machine)

    def blocker(self) -> Blocker | None:
        return hook_blocker(self.folder)

    def blocker_in(self, project: Path) -> Blocker | None:
        return hook_blocker(self.folder, project)

    def status(self) -> Status:
        handlers = _ringdeck_handlers(read_settings(self.path))
        if not handlers:
            return Status(State.ABSENT)
        program = _program_in(handlers[0])
        return self._status_running(program) if program else Status(State.CURRENT)

    def write(self) -> bool:
        return edit_settings(self.path, self._add_or_update)

    def remove(self) -> bool:
        return undo_in_settings(self.path, self._remove)

    def _add_or_update(self, settings: JsonObject) -> None:
        """Add the hook to the settings, or point the one that is there at this ringdeck."""
        shell = shell_for(self.folder)
        line = {"command": hook_command(self.machine.program, shell)}
        if shell is Shell.POWERSHELL:
            line["shell"] = "powershell"  # also once Git Bash has been installed
        handlers = _ringdeck_handlers(settings)
        for handler in filter(_program_in, handlers):
            handler.pop("shell", None)
            handler.update(line)
        if not handlers:
            group = {"hooks": [{"type": "command", **line, "timeout": _TIMEOUT}]}
            try:
                settings.setdefault("hooks", {}).setdefault(_EVENT, []).append(group)
            except AttributeError:
                raise SettingsError(f"`hooks` in {self.path} is not an object of lists") from None

    def _remove(self, settings: JsonObject) -> None:
        """Take the hook out of the settings, with each container that this leaves empty."""
        for handler in _ringdeck_handlers(settings):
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


def _ringdeck_handlers(settings: JsonObject) -> list[JsonObject]:
    match settings:
        case {"hooks": {"PermissionRequest": list(groups)}}:
            return [entry for group in groups for entry in _hook_entries_in(group) if _runs_the_hook(entry)]
    return []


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
