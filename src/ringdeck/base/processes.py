"""What may be learned from another process."""

import os
import sys
from collections.abc import Iterable

import psutil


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
