"""What may be learned from another process."""

import os
import sys
from collections.abc import Iterable

import psutil

# On macOS, psutil 7.2 raises SystemError for some processes that it may not read.
_UNREADABLE = (psutil.Error, OSError, SystemError)


def start_time_of(pid: int) -> str | None:
    """A mark that tells this process from a later one with its pid. None if it is dead or a zombie."""
    try:
        return _start_ticks(pid) if sys.platform == "linux" else _identity(pid)
    except (psutil.Error, OSError, IndexError, ValueError, OverflowError):
        return None


def _start_ticks(pid: int) -> str | None:
    """What the registry's procStart holds. One read is also far cheaper than asking psutil."""
    file = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
    try:
        fields = os.read(file, 1024).rpartition(b")")[2].split(maxsplit=20)
    finally:
        os.close(file)
    return None if fields[0] in b"ZX" else fields[19].decode()


def _identity(pid: int) -> str | None:
    """What psutil itself compares processes by. On macOS, `create_time` shifts when the clock is set."""
    process = psutil.Process(pid)
    # Windows has no zombies, and `status` there lists every thread on the machine.
    is_alive = psutil.pid_exists(pid) if sys.platform == "win32" else process.status() != psutil.STATUS_ZOMBIE
    return str(hash(process)) if is_alive else None


def variables_of(pid: int | None, names: Iterable[str]) -> dict[str, str]:
    """Only the named ones are kept: an environment holds credentials too."""
    try:
        environment = psutil.Process(pid).environ() if pid else {}
    except _UNREADABLE:
        return {}
    return {name: environment[name] for name in names if name in environment}


def arguments_of(pid: int | None) -> list[str]:
    try:
        return psutil.Process(pid).cmdline() if pid else []
    except _UNREADABLE:
        return []
