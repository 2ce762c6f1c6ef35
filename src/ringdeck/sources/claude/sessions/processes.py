"""Which registry entries still have the process that they were written for."""

import math
import os

from ringdeck.base.processes import birth_of
from ringdeck.sources.claude.sessions.liveness import registered_birth
from ringdeck.sources.claude.sessions.registry import Entry

# Only a session that is killed leaves its registry file, so this can be every other poll.
_CHECK_EVERY = 1.75


class Processes:
    def __init__(self) -> None:
        self.any_has_ended = False  # since the last `alive`
        self._births: dict[tuple[int, object], str] = {}
        self._checked_at = -math.inf

    def check(self, now: float) -> None:
        self._checked_at = now
        for key, birth in list(self._births.items()):
            if birth != birth_of(key[0]):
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
            if birth := self._births.get(key) or registered_birth(entry, listed=is_listed):
                births[key] = birth
            return birth is not None

        self.any_has_ended = False
        running = [entry for entry in on_file if lives(entry, is_listed=False)]
        unregistered = [row for row in listed if lives(row, is_listed=True)]
        self._births = births
        return running, unregistered
