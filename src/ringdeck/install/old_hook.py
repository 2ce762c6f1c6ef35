"""The `PermissionRequest` hook that releases 0.2 and 0.3 put into Claude Code's settings, and its removal."""

from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError
from ringdeck.install.claude import settings_path
from ringdeck.install.settings import JsonObject, SettingsError, read_settings, undo_in_settings
from ringdeck.install.shells import Shell, runs_ringdeck

_EVENT = "PermissionRequest"
_LINES = {
    Shell.SH: "exec 2>/dev/null; <program> answer hook; exit 0",
    Shell.POWERSHELL: "try { & <program> answer hook 2>$null } catch {}; exit 0",
}


def has_old_hook(claude_dir: Path) -> bool:
    try:
        return bool(_our_entries(read_settings(settings_path(claude_dir))))
    except SettingsError:
        return False


def remove_old_hook(claude_dir: Path) -> bool:
    path = settings_path(claude_dir)
    return undo_in_settings(path, lambda settings: _take_out(settings, path))


def _take_out(settings: JsonObject, path: Path) -> None:
    """Take the hook out of the settings, with each container that this leaves empty."""
    for group, entry in _our_entries(settings):
        if not any(shell.match_template(line, entry["command"]) for shell, line in _LINES.items()):
            raise UserError(f"the answer hook in {path} was written by hand, so take it out by hand.")
        group["hooks"].remove(entry)
        if not group["hooks"]:
            settings["hooks"][_EVENT].remove(group)
        if not settings["hooks"][_EVENT]:
            del settings["hooks"][_EVENT]
        if not settings["hooks"]:
            del settings["hooks"]


def _our_entries(settings: JsonObject) -> list[tuple[JsonObject, JsonObject]]:
    """Return each entry that runs ringdeck's hook, after the group that holds it."""
    return [
        (group, entry)
        for group in _list_under(settings.get("hooks"), _EVENT)
        for entry in _list_under(group, "hooks")
        if isinstance(entry, dict) and runs_ringdeck(str(entry.get("command")), "answer hook")
    ]


def _list_under(table: object, name: str) -> list[Any]:
    value = table.get(name) if isinstance(table, dict) else None
    return value if isinstance(value, list) else []
