"""Puts the hook among the user's own in Claude Code's settings, and takes it out again."""

import re
import shlex
from pathlib import Path
from typing import Any

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.install.settings import (
    Json,
    SettingsError,
    edit_settings,
    read_settings,
    settings_path,
)
from ringdeck.install.shells import Shell, shell_for

_EVENT = "PermissionRequest"
# In seconds. By default Claude Code would end the hook after ten minutes, and a prompt may wait all night.
_TIMEOUT = 86_400
# What stands before and after the program. Both are silent and exit 0 even if ringdeck is gone or broken.
_SH_LINE = ("exec 2>/dev/null; ", " answer hook; exit 0")
_POWERSHELL_LINE = ("try { & ", " answer hook 2>$null } catch {}; exit 0")
_RUNS_THE_HOOK = re.compile(r"ringdeck\S*\s+answer\s+hook\b")


class InstalledHook(Struct, frozen=True):
    program: Path | None  # None in a line that was written by hand


def command_for(program: Path, shell: Shell) -> str:
    before, after = _POWERSHELL_LINE if shell is Shell.POWERSHELL else _SH_LINE
    return before + shell.quote(program) + after


def installed_hook(claude_dir: Path) -> InstalledHook | None:
    """Raises SettingsError."""
    path = settings_path(claude_dir)
    handlers = _ringdeck_handlers(read_settings(path), path)
    return InstalledHook(_program_in(handlers[0])) if handlers else None


def install(claude_dir: Path, program: Path, shell: Shell | None = None) -> Path | None:
    """The changed file, or None if there was nothing to do."""
    shell = shell or shell_for(claude_dir)
    line = {"command": command_for(program, shell)}
    if shell is Shell.POWERSHELL:
        line["shell"] = "powershell"  # also once Git Bash has been installed

    def add_or_update(settings: Json) -> None:
        handlers = _ringdeck_handlers(settings, settings_path(claude_dir))
        for handler in filter(_program_in, handlers):
            handler.pop("shell", None)
            handler.update(line)
        if not handlers:
            group = {"hooks": [{"type": "command", **line, "timeout": _TIMEOUT}]}
            settings.setdefault("hooks", {}).setdefault(_EVENT, []).append(group)

    return edit_settings(claude_dir, add_or_update)


def uninstall(claude_dir: Path) -> Path | None:
    """The changed file, or None if there was nothing to do."""
    path = settings_path(claude_dir)

    def remove(settings: Json) -> None:
        handlers = _ringdeck_handlers(settings, path)
        if not all(map(_program_in, handlers)):
            raise UserError(f"the hook in {path} was written by hand, so take it out by hand.")
        for handler in handlers:
            _remove(handler, settings)

    return edit_settings(claude_dir, remove, undoing=True)


def _remove(handler: Json, settings: Json) -> None:
    """And each container that this leaves empty."""
    groups = settings["hooks"][_EVENT]
    group = next(group for group in groups if handler in _handlers_in(group))
    group["hooks"].remove(handler)
    if not group["hooks"]:
        groups.remove(group)
    if not groups:
        del settings["hooks"][_EVENT]
    if not settings["hooks"]:
        del settings["hooks"]


def _ringdeck_handlers(settings: Json, path: Path) -> list[Json]:
    hooks = settings.get("hooks", {})
    if not isinstance(hooks, dict):
        raise SettingsError(f"`hooks` in {path} is not an object")
    groups = hooks.get(_EVENT, [])
    if not isinstance(groups, list):
        raise SettingsError(f"`hooks.{_EVENT}` in {path} is not a list")
    return [handler for group in groups for handler in _handlers_in(group) if _runs_the_hook(handler)]


def _handlers_in(group: object) -> list[Any]:
    match group:
        case {"hooks": list(handlers)}:
            return handlers
    return []


def _runs_the_hook(handler: object) -> bool:
    match handler:
        case {"command": str(command)}:
            return bool(_RUNS_THE_HOOK.search(command))
    return False


def _program_in(handler: Json) -> Path | None:
    """If the line is exactly one that `install` writes."""
    command = handler["command"]
    for shell in (Shell.SH, Shell.POWERSHELL):
        try:
            program = Path(_unquoted_program(command, shell))
        except ValueError:
            continue
        if command == command_for(program, shell):
            return program
    return None


def _unquoted_program(command: str, shell: Shell) -> str:
    before, after = _POWERSHELL_LINE if shell is Shell.POWERSHELL else _SH_LINE
    quoted = command.removeprefix(before).removesuffix(after)
    if shell is Shell.POWERSHELL:
        return re.sub("(['\u2018-\u201b])\\1", r"\1", quoted[1:-1])
    return "".join(shlex.split(quoted))
