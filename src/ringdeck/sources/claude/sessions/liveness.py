"""Whether the process behind a registry entry is still the one that wrote it."""

import re
import sys
import time

import psutil

from ringdeck.base.errors import Failure
from ringdeck.base.processes import birth_of
from ringdeck.base.programs import output_of
from ringdeck.sources.claude.sessions.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0
_FILETIME_AT_1970 = 11_644_473_600  # seconds
_PS = "/bin/ps"


def registered_birth(entry: Entry, *, listed: bool = False) -> str | None:
    """Of the live process behind an entry. A registry file outlives `kill -9`, and its pid is then reused."""
    if entry.pid is None or (birth := birth_of(entry.pid)) is None:
        return None
    try:
        is_same = _has_start(entry.pid, birth, str(entry.proc_start))
        if is_same is None:
            is_same = listed or _started_by(entry.pid, entry.started_at)
    except (psutil.Error, OSError):
        return None
    return birth if is_same else None


def _has_start(pid: int, birth: str, proc_start: str) -> bool | None:
    """Claude Code writes `procStart` in each system's own terms. None if it is in no form that we know."""
    if sys.platform == "linux" and proc_start.isdigit():
        return proc_start == birth
    if sys.platform == "win32" and re.fullmatch(r"1\d{17}", proc_start):
        return abs(int(proc_start) / 1e7 - _FILETIME_AT_1970 - psutil.Process(pid).create_time()) < 0.01
    if sys.platform == "darwin" and re.fullmatch(r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}\s*", proc_start):
        return _has_lstart(pid, proc_start.split())
    return None


def _has_lstart(pid: int, lstart: list[str]) -> bool | None:
    if time.asctime(time.gmtime(psutil.Process(pid).create_time())).split() == lstart:
        return True
    # psutil's time shifts when the clock is set. That of `ps`, which Claude Code asked, does not.
    try:
        return (
            output_of([_PS, "-o", "lstart=", "-p", str(pid)], 2, {"LC_ALL": "C", "TZ": "UTC"}).split()
            == lstart
        )
    except Failure:
        return None


def _started_by(pid: int, registered_at: float | None) -> bool:
    return not registered_at or psutil.Process(pid).create_time() < registered_at / 1000 + _CLOCK_SLACK
