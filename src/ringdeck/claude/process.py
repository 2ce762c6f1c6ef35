"""What may be learned from another process."""

import sys
from collections.abc import Iterable
from pathlib import Path

import psutil

from ringdeck.claude.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0


def registered_process(entry: Entry, *, listed: bool = False) -> psutil.Process | None:
    """The live process behind an entry. A registry file outlives `kill -9`, and its pid is then reused."""
    try:
        process = psutil.Process(entry.pid)
        if sys.platform == "linux" and str(entry.proc_start).isdigit():
            # The fields follow the name, which may itself hold spaces and brackets.
            fields = Path(f"/proc/{entry.pid}/stat").read_bytes().rpartition(b")")[2].split()
            same = fields[19].decode() == str(entry.proc_start)
        else:
            same = (
                listed
                or not entry.started_at
                or process.create_time() < entry.started_at / 1000 + _CLOCK_SLACK
            )
    except (psutil.Error, OSError):
        return None
    return process if same and is_alive(process) else None


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except (psutil.Error, OSError):
        return False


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
