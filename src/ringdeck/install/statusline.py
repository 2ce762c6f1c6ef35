"""This puts ringdeck in front of the user's status line in Claude Code's settings, and takes it out again."""

import os
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.errors import UserError
from ringdeck.base.programs import is_same_program, own_path
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.install.claude import (
    add_to_settings,
    hook_blocker,
    outranking_status_line,
    settings_path,
    shell_for,
)
from ringdeck.install.settings import JsonObject, SettingsError, edit_settings, read_settings
from ringdeck.install.shells import Shell, runs_ringdeck
from ringdeck.sources.claude.payload import TIME_VARIABLE

# Bash 5 has the time without starting a process. `time_noted_by_shell` copes with a `date` that lacks %N.
_NOW = '"${EPOCHREALTIME:-$(command -p date +%s.%N 2>/dev/null)}"'
# The payload stays in $1, which no child inherits and `printf`, a builtin, shows in no process's arguments.
# The dot keeps its last newline.
_KEEP_PAYLOAD = f'set -- "$(cat; echo .)" {_NOW}'
_SEND_PAYLOAD = 'printf %s "${1%.}"'
# It lets the user's line go first. Only this background shell touches ringdeck's files, which may hang.
_SAVER = f'(sleep 0.1; export {TIME_VARIABLE}="$2"; exec <program> statusline save)'
# In the shell, since a Python that hangs as it starts cannot end itself.
_KILL_AFTER_10_S = "for _ in 0 1 2 3 4 5 6 7 8 9; do sleep 1 && kill -0 $! || exit; done; kill -9 $!"
# `eval` keeps the shell that Claude Code chose, and Claude Code as $PPID.
_USERS_LINE = "(set --; eval <line>)"

_AROUND = (
    f"{_KEEP_PAYLOAD}; ({_SEND_PAYLOAD} | {_SAVER} & {_KILL_AFTER_10_S}) >/dev/null 2>&1 & "
    f"{_SEND_PAYLOAD} 2>/dev/null | {_USERS_LINE}"
)
_ALONE = f"[ -x <program> ] && {TIME_VARIABLE}={_NOW} <program> statusline; exit 0"
_ALONE_IN_POWERSHELL = "if (Test-Path -LiteralPath <program>) { & <program> statusline }; exit 0"
_OF_RELEASE_0_1 = (
    'set -- "$0" -c <line>; [ -x <program> ] && exec <program> statusline -- "$@"; exec "$@"',
    "[ -x <program> ] && exec <program> statusline; exit 0",
)

_NEEDS_GIT_BASH = Blocker(
    "Claude Code runs your status line in PowerShell here, where ringdeck cannot wrap it",
    "Install Git for Windows and make your line work in its Bash, or remove your `statusLine`. "
    "Then run `ringdeck statusline install`.",
)


class StatusLinePart:
    """This installs ringdeck around the user's status line, in one of Claude Code's config folders."""

    def __init__(self, claude_dir: Path, program: Path | None = None) -> None:
        self.path = settings_path(claude_dir)
        self._claude_dir = claude_dir
        self._program = program  # by default, this ringdeck

    def blocker(self) -> Blocker | None:
        if blocker := hook_blocker(self._claude_dir):
            return blocker
        if managed := outranking_status_line(self._claude_dir):
            if status_line_runs_ringdeck(managed.value):
                return None
            cause, fix = managed.as_blocker()
            return Blocker(cause, f"{fix} `ringdeck calibrate` works without the status line.")
        command = self._command_in(read_settings(self.path))
        return _NEEDS_GIT_BASH if self._command_after_install(command, Path("ringdeck")) is None else None

    def status(self) -> PartStatus:
        command = self._command_in(read_settings(self.path))
        if managed := outranking_status_line(self._claude_dir):
            is_installed = status_line_runs_ringdeck(managed.value)
            return PartStatus(InstallState.CURRENT if is_installed else InstallState.ABSENT)
        line = unwrap_status_line(command)
        if not (line or runs_ringdeck(command, "statusline")):
            return PartStatus(InstallState.ABSENT)
        if line and not os.access(line.program, os.X_OK):
            return PartStatus(InstallState.BROKEN, (f"the status line runs {line.program}, which is gone",))
        if line and command != self._command_after_install(command, line.program):
            fault = "the status line is installed, but by an earlier release or for another shell"
            return PartStatus(InstallState.OUTDATED, (fault,))
        if line and not is_same_program(line.program, self._program or own_path()):
            return PartStatus(
                InstallState.OUTDATED, (f"the status line runs another ringdeck, {line.program}",)
            )
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        if managed := outranking_status_line(self._claude_dir):
            raise UserError(
                f"{managed.file} sets a managed status line, which outranks yours, so nothing was "
                "changed. `ringdeck calibrate` works without the status line."
            )
        return add_to_settings(self._claude_dir, self._wrap)

    def uninstall(self) -> bool:
        return edit_settings(self.path, self._unwrap, undoing=True)

    def _wrap(self, settings: JsonObject) -> None:
        """Put ringdeck around the status line in these settings."""
        command = self._command_after_install(self._command_in(settings), self._program or own_path())
        if command is None:
            raise UserError(f"{_NEEDS_GIT_BASH.cause}, so nothing was changed. {_NEEDS_GIT_BASH.fix}")
        settings["statusLine"] = {"type": "command", **settings.get("statusLine", {}), "command": command}

    def _unwrap(self, settings: JsonObject) -> None:
        """Take ringdeck out of the status line in these settings."""
        command = self._command_in(settings)
        line = unwrap_status_line(command)
        if line and line.users_line:
            settings["statusLine"]["command"] = line.users_line
        elif line:
            del settings["statusLine"]
        elif runs_ringdeck(command, "statusline"):
            raise UserError(
                f"the status line in {self.path} was written by hand, so take ringdeck out of it by hand."
            )

    def _command_after_install(self, command: str, program: Path) -> str | None:
        """Return what an install makes of a status line, or None if it cannot be wrapped."""
        if line := unwrap_status_line(command):
            return wrap_status_line(program, line.users_line, shell_for(self._claude_dir))
        if runs_ringdeck(command, "statusline"):
            return command  # it was written by hand
        return wrap_status_line(program, command, shell_for(self._claude_dir))

    def _command_in(self, settings: JsonObject) -> str:
        """Return the status line's command in these settings, which is empty if there is none."""
        match settings:
            case {"statusLine": {"type": "command", "command": str(command)}}:
                return command
            case {"statusLine": _}:
                raise SettingsError(f"the statusLine in {self.path} is not a command")
        return ""


class WrappedLine(NamedTuple):
    """A status line that ringdeck wrote names a ringdeck, and may hold the user's own line."""

    program: Path
    users_line: str | None


def wrap_status_line(program: Path, users_line: str | None, shell: Shell = Shell.SH) -> str | None:
    """Return the line that runs ringdeck beside the user's own, or None if the shell cannot do that."""
    if shell is not Shell.POWERSHELL:
        return shell.fill_template(_AROUND if users_line else _ALONE, program=program, line=users_line or "")
    # PowerShell's pipes decode the payload and encode it anew.
    return None if users_line else shell.fill_template(_ALONE_IN_POWERSHELL, program=program)


def unwrap_status_line(command: str) -> WrappedLine | None:
    """Take a status line apart, or return None unless ringdeck wrote all of it."""
    for template in (_AROUND, _ALONE, _ALONE_IN_POWERSHELL, *_OF_RELEASE_0_1):
        shell = Shell.POWERSHELL if template == _ALONE_IN_POWERSHELL else Shell.SH
        if words := shell.match_template(template, command):
            return WrappedLine(Path(words["program"]), words.get("line"))
    return None


def status_line_runs_ringdeck(setting: object) -> bool:
    return isinstance(setting, dict) and runs_ringdeck(str(setting.get("command")), "statusline")
