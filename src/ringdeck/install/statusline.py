"""This puts ringdeck in front of the user's status line in Claude Code's settings, and takes it out again."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.errors import UserError
from ringdeck.install.blockers import outranking_status_line
from ringdeck.install.settings import (
    Json,
    SettingsError,
    edit_settings,
    read_settings,
    settings_path,
)
from ringdeck.install.shells import Shell, shell_for
from ringdeck.sources.claude.payload import VARIABLE

# Bash 5 has the time without starting a process. `arrival` copes with a `date` that lacks %N.
_NOW = '"${EPOCHREALTIME:-$(command -p date +%s.%N 2>/dev/null)}"'
# The payload stays in $1, which no child inherits and `printf`, a builtin, shows in no process's arguments.
# The dot keeps its last newline.
_KEEP_PAYLOAD = f'set -- "$(cat; echo .)" {_NOW}'
_SEND_PAYLOAD = 'printf %s "${1%.}"'
# It lets the user's line go first. Only this background shell touches ringdeck's files, which may hang.
_SAVER = f'(sleep 0.1; export {VARIABLE}="$2"; exec <program> statusline save)'
# In the shell, since a Python that hangs as it starts cannot end itself.
_KILL_AFTER_10_S = "for _ in 0 1 2 3 4 5 6 7 8 9; do sleep 1 && kill -0 $! || exit; done; kill -9 $!"
# `eval` keeps the shell that Claude Code chose, and Claude Code as $PPID.
_USERS_LINE = "(set --; eval <line>)"

_AROUND = (
    f"{_KEEP_PAYLOAD}; ({_SEND_PAYLOAD} | {_SAVER} & {_KILL_AFTER_10_S}) >/dev/null 2>&1 & "
    f"{_SEND_PAYLOAD} 2>/dev/null | {_USERS_LINE}"
)
_ALONE = f"[ -x <program> ] && {VARIABLE}={_NOW} <program> statusline; exit 0"
_ALONE_IN_POWERSHELL = "if (Test-Path -LiteralPath <program>) { & <program> statusline }; exit 0"
_OF_RELEASE_0_1 = (
    'set -- "$0" -c <line>; [ -x <program> ] && exec <program> statusline -- "$@"; exec "$@"',
    "[ -x <program> ] && exec <program> statusline; exit 0",
)
_SH_WORD = r"""(?:'[^']*'|"'"|[^\s;'"()])+"""
_POWERSHELL_WORD = r"(?:'[^']*')+"

NEEDS_GIT_BASH = "Claude Code runs your status line in PowerShell here, where ringdeck cannot wrap it"
GET_GIT_BASH = (
    "Install Git for Windows and make your line work in its Bash, or remove your `statusLine`. "
    "Then run `ringdeck statusline install`."
)


class Wrapping(NamedTuple):
    program: Path
    users_line: str | None


def wrapped(program: Path, users_line: str | None, shell: Shell = Shell.SH) -> str | None:
    """None if that shell cannot share the payload: PowerShell's pipes decode it and encode it anew."""
    if shell is Shell.POWERSHELL:
        template = None if users_line else _ALONE_IN_POWERSHELL
    else:
        template = _AROUND if users_line else _ALONE
    words = {"<program>": shell.quote(program), "<line>": shell.quote(users_line or "")}
    return template and re.sub("|".join(words), lambda blank: words[blank[0]], template)


def unwrapped(command: str) -> Wrapping | None:
    """None unless ringdeck wrote all of it."""
    for template in (_AROUND, _ALONE, *_OF_RELEASE_0_1):
        if match := re.fullmatch(_pattern(template, _SH_WORD), command):
            words = {name: shlex.split(word)[0] for name, word in match.groupdict().items()}
            return Wrapping(Path(words["program"]), words.get("line"))
    if match := re.fullmatch(_pattern(_ALONE_IN_POWERSHELL, _POWERSHELL_WORD), command):
        return Wrapping(Path(re.sub("(['\u2018-\u201b])\\1", r"\1", match["program"][1:-1])), None)
    return None


def runs_ringdeck(command: str) -> bool:
    """Also true of a line that the user wrote."""
    return bool(re.search(r"ringdeck\S* statusline", command))


def _pattern(template: str, word: str) -> str:
    first, *rest = re.escape(template).replace("<line>", f"(?P<line>{word})").split("<program>")
    return f"{first}(?P<program>{word})" + "(?P=program)".join(rest)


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
        raise UserError(
            f"{managed.file} sets a managed status line, which outranks yours, so nothing was "
            "changed. `ringdeck calibrate` works without the status line."
        )

    def wrap(settings: Json) -> None:
        command = command_after_install(_command_in(settings, claude_dir), claude_dir, program)
        if command is None:
            raise UserError(f"{NEEDS_GIT_BASH}, so nothing was changed. {GET_GIT_BASH}")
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
            raise UserError(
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
