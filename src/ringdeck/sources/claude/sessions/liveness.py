"""This tells whether the process behind a registry entry is still the one that wrote it."""

import re
import sys
import time

import psutil

from ringdeck.base.errors import UserError, raise_if_out_of_files
from ringdeck.base.processes import ProcessIdentity, process_identity
from ringdeck.base.programs import output_of
from ringdeck.sources.claude.sessions.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0
_FILETIME_AT_1970 = 11_644_473_600  # seconds
_PS = "/bin/ps"


class LivenessChecker:
    """Remembers the process behind each registry entry, so that checking on it again is cheap."""

    def __init__(self) -> None:
        self._identities: dict[tuple[int, object], ProcessIdentity] = {}

    def has_any_ended(self) -> bool:
        """Say whether a process that was alive has ended. One that is killed leaves its registry file."""
        return any(process_identity(pid) != identity for (pid, _), identity in self._identities.items())

    def drop_ended(self, on_file: list[Entry], listed: list[Entry]) -> tuple[list[Entry], list[Entry]]:
        """Return both lists without the entries whose process has ended. A job may have none yet."""
        identities: dict[tuple[int, object], ProcessIdentity] = {}

        def is_alive(entry: Entry, is_listed: bool) -> bool:
            if entry.pid is None:
                return True
            key = (entry.pid, (entry.proc_start, entry.started_at, is_listed))
            identity = self._identities.get(key)
            if identity is None or identity != process_identity(entry.pid):
                identity = registered_identity(entry, listed=is_listed)
            if identity:
                identities[key] = identity
            return identity is not None

        running = [entry for entry in on_file if is_alive(entry, is_listed=False)]
        unregistered = [row for row in listed if is_alive(row, is_listed=True)]
        self._identities = identities
        return running, unregistered


def registered_identity(entry: Entry, *, listed: bool = False) -> ProcessIdentity | None:
    """Return the identity of the process that wrote an entry, or None if its pid is now free or another's."""
    if entry.pid is None or (identity := process_identity(entry.pid)) is None:
        return None
    try:
        is_same = _start_matches(entry.pid, identity, str(entry.proc_start))
        if is_same is None:
            is_same = listed or _started_before(entry.pid, entry.started_at)
    except (psutil.Error, OSError) as error:
        raise_if_out_of_files(error)
        return None
    return identity if is_same else None


def _start_matches(pid: int, identity: ProcessIdentity, proc_start: str) -> bool | None:
    """Say whether a process started at the registry's `procStart`, or None if that has an unknown form."""
    if sys.platform == "linux" and proc_start.isdigit():
        return proc_start == identity
    if sys.platform == "win32" and re.fullmatch(r"1\d{17}", proc_start):
        return abs(int(proc_start) / 1e7 - _FILETIME_AT_1970 - psutil.Process(pid).create_time()) < 0.01
    if sys.platform == "darwin" and re.fullmatch(r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}\s*", proc_start):
        return _start_matches_on_macos(pid, proc_start.split())
    return None


def _start_matches_on_macos(pid: int, lstart: list[str]) -> bool | None:
    if time.asctime(time.gmtime(psutil.Process(pid).create_time())).split() == lstart:
        return True
    # psutil's time shifts when the clock is set. That of `ps`, which Claude Code asked, does not.
    try:
        answer = output_of([_PS, "-o", "lstart=", "-p", str(pid)], 2, {"LC_ALL": "C", "TZ": "UTC"})
    except UserError:
        return None
    return answer.split() == lstart


def _started_before(pid: int, registered_at: float | None) -> bool:
    return not registered_at or psutil.Process(pid).create_time() < registered_at / 1000 + _CLOCK_SLACK
