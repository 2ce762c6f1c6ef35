"""What may be learned from another process."""

import os
import sys
from collections.abc import Iterable

import psutil

from ringdeck.claude.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0


def birth_of(pid: int) -> str | None:
    """A mark that tells this process from a later one with its pid. None if it is dead or a zombie."""
    try:
        if sys.platform == "linux":
            # What the registry's procStart holds. One read is also far cheaper than asking psutil.
            file = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
            try:
                fields = os.read(file, 1024).rpartition(b")")[2].split(maxsplit=20)
            finally:
                os.close(file)
            return None if fields[0] in b"ZX" else fields[19].decode()
        else:  # noqa: RET505 (mypy needs the branch)
            process = psutil.Process(pid)
            return None if process.status() == psutil.STATUS_ZOMBIE else str(process.create_time())
    except (psutil.Error, OSError, IndexError):
        return None


def registered_birth(entry: Entry, *, listed: bool = False) -> str | None:
    """Of the live process behind an entry. A registry file outlives `kill -9`, and its pid is then reused."""
    if entry.pid is None or (birth := birth_of(entry.pid)) is None:
        return None
    if sys.platform == "linux" and str(entry.proc_start).isdigit():
        return birth if birth == str(entry.proc_start) else None
    if listed or not entry.started_at:
        return birth
    try:
        return (
            birth
            if psutil.Process(entry.pid).create_time() < entry.started_at / 1000 + _CLOCK_SLACK
            else None
        )
    except (psutil.Error, OSError):
        return None


def variables_of(pid: int | None, names: Iterable[str]) -> dict[str, str]:
    """Only the named ones are kept: an environment holds credentials too."""
    try:
        environment = psutil.Process(pid).environ() if pid else {}
    except (psutil.Error, OSError):
        return {}
    return {name: environment[name] for name in names if name in environment}


def arguments_of(pid: int | None) -> list[str]:
    try:
        return psutil.Process(pid).cmdline() if pid else []
    except (psutil.Error, OSError):
        return []
