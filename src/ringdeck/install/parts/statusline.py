"""ringdeck's status line in Claude Code's settings, beside which the user's own line keeps working."""

from pathlib import Path
from typing import NamedTuple

from ringdeck.base.errors import UserError
from ringdeck.install.claude import (
    STOPS_HOOKS,
    ClaudePart,
    blocker_among,
    outranking_status_line,
    shell_for,
    why_mod_cannot_load,
)
from ringdeck.install.part import Blocker, PartState, Status
from ringdeck.install.settings import (
    JsonObject,
    SettingsError,
    edit_settings,
    read_settings,
    undo_in_settings,
)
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


class StatusLinePart(ClaudePart):
    name = "statusline"
    title = "The status line"
    place = "settings.json"
    job = "get Claude Code's number from its status line, where the mod cannot load"
    gives = (
        "stands in for the mod: it tells ringdeck Claude Code's own number and your plan's usage, though "
        "only in a terminal. Your own line keeps working. Without one, this hides the footer's hints."
    )
    lack = "a few numbers can be outdated"
    next_step = "Each Claude Code session reports its own number from its next reply on."

    def is_default(self) -> bool:
        return super().is_default() and why_mod_cannot_load(self.folder, self.machine) is not None

    def why_needless(self) -> str | None:
        has_mod = "mod" in self.machine.present and not self.is_default()
        return "is not needed beside the mod." if has_mod else None

    def blocker(self) -> Blocker | None:
        if blocker := blocker_among(STOPS_HOOKS, self.folder):
            return blocker
        if managed := outranking_status_line(self.folder):
            if _runs_ringdeck(managed.value):
                return None
            cause, fix = managed.as_blocker()
            return Blocker(cause, f"{fix} `ringdeck calibrate` works without the status line.")
        command = _command_in(read_settings(self.path))
        return _NEEDS_GIT_BASH if self._command_after_install(command, Path("ringdeck")) is None else None

    def blocker_in(self, project: Path) -> Blocker | None:
        projects_line = outranking_status_line(self.folder, project)
        if projects_line is None or _runs_ringdeck(projects_line.value):
            return blocker_among(STOPS_HOOKS, self.folder, project)
        cause, fix = projects_line.as_blocker()
        command = f"{Shell.SH.quote(self.machine.program)} statusline -- sh -c 'ITS COMMAND'"
        return Blocker(cause, f"{fix} Or change its command to `{command}`.")

    def status(self) -> Status:
        command = _command_in(read_settings(self.path))
        managed = outranking_status_line(self.folder)
        if managed and _runs_ringdeck(managed.value):
            return Status(PartState.CURRENT)
        line = unwrap_status_line(command)
        if line is None:
            return Status(PartState.CURRENT if runs_ringdeck(command, "statusline") else PartState.ABSENT)
        if command != self._command_after_install(command, line.program):
            return Status(PartState.OUTDATED, "is from an earlier release, or for another shell")
        return self._status_running(line.program)

    def write(self) -> bool:
        if managed := outranking_status_line(self.folder):
            raise UserError(f"{managed.file} sets a managed status line, which outranks yours.")
        return edit_settings(self.path, self._wrap)

    def remove(self) -> bool:
        return undo_in_settings(self.path, self._unwrap)

    def _wrap(self, settings: JsonObject) -> None:
        match settings.get("statusLine", {"type": "command", "command": ""}):
            case {"type": "command", "command": str(users_line)}:
                command = self._command_after_install(users_line, self.machine.program)
            case _:
                raise SettingsError(f"the statusLine in {self.path} is not a command")
        if command is None:
            raise UserError(f"{_NEEDS_GIT_BASH.cause}, so nothing was changed. {_NEEDS_GIT_BASH.fix}")
        settings["statusLine"] = {"type": "command", **settings.get("statusLine", {}), "command": command}

    def _unwrap(self, settings: JsonObject) -> None:
        command = _command_in(settings)
        line = unwrap_status_line(command)
        if line and (line.users_line or settings["statusLine"].keys() != {"type", "command"}):
            settings["statusLine"]["command"] = line.users_line or ""  # the user's other fields need one
        elif line:
            del settings["statusLine"]
        elif runs_ringdeck(command, "statusline"):
            raise UserError(
                f"the status line in {self.path} was written by hand, so take ringdeck out of it by hand."
            )

    def _command_after_install(self, command: str, program: Path) -> str | None:
        """Return what an install makes of a status line, or None if it cannot be wrapped."""
        if line := unwrap_status_line(command):
            return wrap_status_line(program, line.users_line, shell_for(self.folder))
        if runs_ringdeck(command, "statusline"):
            return command  # it was written by hand
        return wrap_status_line(program, command, shell_for(self.folder))


def _command_in(settings: JsonObject) -> str:
    match settings:
        case {"statusLine": {"type": "command", "command": str(command)}}:
            return command
    return ""


class WrappedLine(NamedTuple):
    """The ringdeck that an installed status line runs, and the user's own line in it."""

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


def _runs_ringdeck(setting: object) -> bool:
    return isinstance(setting, dict) and runs_ringdeck(str(setting.get("command")), "statusline")
