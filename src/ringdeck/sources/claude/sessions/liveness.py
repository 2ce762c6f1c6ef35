"""This tells whether the process behind a registry entry is still the one that wrote it."""

import math
import os
import re
import sys
import time

import psutil

from ringdeck.base.errors import UserError
from ringdeck.base.processes import start_time_of
from ringdeck.base.programs import output_of
from ringdeck.sources.claude.sessions.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0
_FILETIME_AT_1970 = 11_644_473_600  # seconds
_PS = "/bin/ps"

# Only a session that is killed leaves its registry file, so this can be every other poll.
_CHECK_EVERY = 1.75


def registered_start_time(entry: Entry, *, listed: bool = False) -> str | None:
    """Of the live process behind an entry. A registry file outlives `kill -9`, and its pid is then reused."""
    if entry.pid is None or (birth := start_time_of(entry.pid)) is None:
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
    except UserError:
        return None


def _started_by(pid: int, registered_at: float | None) -> bool:
    return not registered_at or psutil.Process(pid).create_time() < registered_at / 1000 + _CLOCK_SLACK


class Processes:
    def __init__(self) -> None:
        self.any_has_ended = False  # since the last `alive`
        self._births: dict[tuple[int, object], str] = {}
        self._checked_at = -math.inf

    def check(self, now: float) -> None:
        self._checked_at = now
        for key, birth in list(self._births.items()):
            if birth != start_time_of(key[0]):
                self._births.pop(key, None)
                self.any_has_ended = True

    def glance(self, now: float) -> None:
        """A tenth of the cost of `check` where there is a /proc. A zombie has no root folder."""
        if now > self._checked_at + _CHECK_EVERY:
            self._checked_at = now
            if not all(os.access(f"/proc/{pid}/root", os.F_OK) for pid, _ in self._births):
                self.check(now)

    def alive(self, on_file: list[Entry], listed: list[Entry]) -> tuple[list[Entry], list[Entry]]:
        """A listed job that has no process yet counts too. One that seemed dead is asked about again."""
        births: dict[tuple[int, object], str] = {}

        def lives(entry: Entry, is_listed: bool) -> bool:
            if entry.pid is None:
                return True
            key = (entry.pid, (entry.proc_start, entry.started_at, is_listed))
            if birth := self._births.get(key) or registered_start_time(entry, listed=is_listed):
                births[key] = birth
            return birth is not None

        self.any_has_ended = False
        running = [entry for entry in on_file if lives(entry, is_listed=False)]
        unregistered = [row for row in listed if lives(row, is_listed=True)]
        self._births = births
        return running, unregistered
