"""Puts ringdeck in front of the user's status line in Claude Code's settings, and takes it out again."""

from pathlib import Path

from ringdeck.base.errors import Failure
from ringdeck.sources.claude.setup.blockers import outranking_status_line
from ringdeck.sources.claude.setup.settings import (
    Json,
    SettingsError,
    edit_settings,
    read_settings,
    settings_path,
)
from ringdeck.sources.claude.setup.shells import shell_for
from ringdeck.sources.claude.statusline.line import runs_ringdeck, unwrapped, wrapped

NEEDS_GIT_BASH = "Claude Code runs your status line in PowerShell here, where ringdeck cannot wrap it"
GET_GIT_BASH = (
    "Install Git for Windows and make your line work in its Bash, or remove your `statusLine`. "
    "Then run `ringdeck statusline install`."
)


def users_command(claude_dir: Path) -> str | None:
    """The status line in the user's settings, with or without ringdeck. Raises SettingsError."""
    return _command_in(read_settings(settings_path(claude_dir)), claude_dir)


def command_after_install(command: str | None, claude_dir: Path, program: Path) -> str | None:
    """None if it cannot be wrapped. A line that runs ringdeck and was written by hand stays as it is."""
    if wrapping := unwrapped(command or ""):
        command = wrapping.users_line
    elif runs_ringdeck(command or ""):
        return command
    return wrapped(program, command, shell_for(claude_dir))


def install(claude_dir: Path, program: Path) -> Path | None:
    """The changed file, or None if there was nothing to do."""
    if managed := outranking_status_line(claude_dir):
        raise Failure(
            f"{managed.file} sets a managed status line, which outranks yours, so nothing was "
            "changed. `ringdeck calibrate` works without the status line."
        )

    def wrap(settings: Json) -> None:
        command = command_after_install(_command_in(settings, claude_dir), claude_dir, program)
        if command is None:
            raise Failure(f"{NEEDS_GIT_BASH}, so nothing was changed. {GET_GIT_BASH}")
        settings["statusLine"] = {"type": "command", **settings.get("statusLine", {}), "command": command}

    return edit_settings(claude_dir, wrap)


def uninstall(claude_dir: Path) -> Path | None:
    """The changed file, or None if there was nothing to do."""

    def unwrap(settings: Json) -> None:
        command = _command_in(settings, claude_dir) or ""
        wrapping = unwrapped(command)
        if wrapping and wrapping.users_line:
            settings["statusLine"]["command"] = wrapping.users_line
        elif wrapping:
            del settings["statusLine"]
        elif runs_ringdeck(command):
            path = settings_path(claude_dir)
            raise Failure(
                f"the status line in {path} was written by hand, so take ringdeck out of it by hand."
            )

    return edit_settings(claude_dir, unwrap, undoing=True)


def _command_in(settings: Json, claude_dir: Path) -> str | None:
    match settings:
        case {"statusLine": {"type": "command", "command": str(command)}}:
            return command
        case {"statusLine": _}:
            raise SettingsError(f"the statusLine in {settings_path(claude_dir)} is not a command")
    return None
