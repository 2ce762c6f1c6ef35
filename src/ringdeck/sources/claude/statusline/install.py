"""Puts ringdeck in front of the user's status line in Claude Code's settings, and takes it out again."""

import json
import os
import re
import shlex
import stat
from pathlib import Path
from typing import Any

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import read_small, write_atomically
from ringdeck.sources.claude import folders

# Kept as plain JSON, since every setting that ringdeck does not know must be written back.
Json = dict[str, Any]

_BACKUP = "settings.json.ringdeck-backup"
_RUN = "[ -x {0} ] && exec {0} statusline"
# "$0" is the shell that Claude Code chose, so the user's line runs in the same one as before.
_AROUND = 'set -- "$0" -c {line}; {run} -- "$@"; exec "$@"'
_ALONE = "{run}; exit 0"
_INSTALLED = re.compile(
    r"""(?:set -- "\$0" -c (?P<line>(?:'[^']*'|"'"|[^\s;'"])+); )?"""
    r"""\[ -x (?P<program>.+) \] && exec (?P=program) statusline(?: -- "\$@"; exec "\$@"|; exit 0)""",
    re.DOTALL,
)


def wrapped(program: Path, line: str | None) -> str:
    """A shell command that still runs the user's line if ringdeck has been deleted."""
    run = _RUN.format(shlex.quote(program.as_posix()))
    return _AROUND.format(line=shlex.quote(line), run=run) if line else _ALONE.format(run=run)


def unwrapped(command: str) -> str | None:
    """The user's own line, if there is one."""
    if match := _INSTALLED.fullmatch(command):
        return shlex.split(match["line"])[0] if match["line"] else None
    return command


def is_installed(claude_dir: Path) -> bool:
    command = _command(_load(claude_dir / "settings.json")[1], claude_dir) or ""
    return bool(re.search(r"ringdeck\S* statusline", command))


def install(claude_dir: Path, program: Path) -> Path | None:
    """The changed file, or None if there was nothing to do."""
    folders.require_folder(claude_dir)
    if "statusLine" in _load(folders.MANAGED_SETTINGS)[1]:
        raise Failure(
            f"{folders.MANAGED_SETTINGS} sets a managed status line, which outranks yours, so nothing was "
            "changed. `ringdeck calibrate` works without the status line."
        )
    path = claude_dir / "settings.json"
    content, settings = _load(path)
    command = _command(settings, claude_dir)
    is_ours = bool(command and _INSTALLED.fullmatch(command))
    new = wrapped(program, command and unwrapped(command))
    if new == command or (not is_ours and is_installed(claude_dir)):
        return None
    if content is not None and not is_ours:
        _write(claude_dir / _BACKUP, content, like=path)
    settings["statusLine"] = {"type": "command", **settings.get("statusLine", {}), "command": new}
    _write(path, _encoded(settings), like=path)
    return path


def uninstall(claude_dir: Path) -> Path | None:
    """The changed file, or None if there was nothing to do."""
    path = claude_dir / "settings.json"
    settings = _load(path)[1]
    command = _command(settings, claude_dir)
    if command is None or not _INSTALLED.fullmatch(command):
        if is_installed(claude_dir):
            raise Failure(
                f"the status line in {path} was written by hand, so take ringdeck out of it by hand."
            )
        return None
    if line := unwrapped(command):
        settings["statusLine"]["command"] = line
    else:
        del settings["statusLine"]
    try:
        backup, backed_up = _load(claude_dir / _BACKUP)
    except Failure:
        backup, backed_up = b"", {"unreadable": True}
    if settings != backed_up:
        _write(path, _encoded(settings), like=path)
    elif backup is not None:
        _write(path, backup, like=path)  # nothing else has changed, so keep the user's layout too
    else:
        os.unlink(os.path.realpath(path))  # `install` created it
    return path


def _load(path: Path) -> tuple[bytes | None, Json]:
    try:
        content = read_small(path)
        settings = json.loads(content) if content.strip() else {}
    except FileNotFoundError:
        return None, {}
    except (OSError, ValueError, RecursionError) as error:
        raise Failure(f"cannot read {path}: {reason(error)}. Nothing was changed.") from None
    if not isinstance(settings, dict):
        raise Failure(f"{path} does not hold a JSON object. Nothing was changed.")
    return content, settings


def _command(settings: Json, claude_dir: Path) -> str | None:
    match settings:
        case {"statusLine": {"type": "command", "command": str(command)}}:
            return command
        case {"statusLine": _}:
            raise Failure(
                f"the statusLine in {claude_dir / 'settings.json'} is not a command. Nothing was changed."
            )
    return None


def _encoded(settings: Json) -> bytes:
    return (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


def _write(path: Path, content: bytes, like: Path) -> None:
    try:
        write_atomically(path, content, stat.S_IMODE(like.stat().st_mode) if like.exists() else 0o600)
    except OSError as error:
        raise Failure(f"cannot write {path}: {reason(error)}.") from None
