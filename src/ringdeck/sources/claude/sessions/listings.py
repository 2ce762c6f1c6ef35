"""When `claude agents --json` is worth its cost."""

import math
import time

from ringdeck.sources.claude.sessions.lister import Lister, Listing
from ringdeck.sources.claude.sessions.registry import Entry

AFTER_CHANGE = 2.0
WHILE_UNREGISTERED = 5.0
WHILE_FAILING = 120.0  # at the slowest
WHEN_QUIET = 600.0


class Listings:
    """The newest listing, and when to ask for the next."""

    def __init__(self, lister: Lister) -> None:
        self.lister = lister
        self.newest = Listing()
        self.count = 0
        self.needed = 1
        self.has_listed = False
        self.listed_at = 0.0
        self._pids: set[int | None] = set()
        self._asked_about: set[tuple[int | None, str]] = set()
        self._unregistered: set[str] = set()
        self._doubts = 0  # listings in a row that failed, or left a session out
        self._is_judged = True
        self._next_at = -math.inf

    def is_due(self, now: float) -> bool:
        return self.lister.has_answer(now) if self.lister.is_asking else now >= self._next_at

    def collect(self, now: float) -> None:
        if self.lister.has_answer(now):
            self.newest = self.lister.take_answer()
            self.count += 1
            self.listed_at = time.time() - (now - self.lister.asked_at)
            self._pids = {row.pid for row in self.newest.rows or ()}
            self._is_judged = False

    def admits(self, entry: Entry) -> bool:
        return entry.pid in self._pids if self.newest.rows is not None else self.count > 0

    def plan(
        self, now: float, registered: list[Entry], candidates: list[Entry], unregistered: list[Entry]
    ) -> None:
        """Asks again if it is time."""
        if not self._is_judged:
            self._judge(candidates, unregistered)
        present = {(entry.pid, entry.session_id) for entry in registered}
        if present != self._asked_about:
            self.needed = self.count + 1 + self.lister.is_asking
        wait = AFTER_CHANGE if self.needed > self.count else self._interval(bool(unregistered))
        # A command that runs once has no later listing to put the first one right.
        self._next_at = self.lister.asked_at + wait if self.has_listed else -math.inf
        if now >= self._next_at and not self.lister.is_asking:
            self._asked_about = present
            self.lister.ask(now)

    def _judge(self, candidates: list[Entry], unregistered: list[Entry]) -> None:
        self._is_judged = True
        left_out = any((entry.pid, entry.session_id) in self._asked_about for entry in candidates)
        before = self._unregistered
        self._unregistered = {row.session_id for row in unregistered}
        is_doubtful = left_out or self.newest.rows is None or not before <= self._unregistered
        self._doubts = self._doubts + 1 if is_doubtful else 0
        self.has_listed = self.count > 1 or not left_out

    def _interval(self, has_unregistered: bool) -> float:
        slowest = WHILE_FAILING if self.newest.rows is None else WHEN_QUIET
        if has_unregistered:
            slowest = WHILE_UNREGISTERED
        return min(slowest, AFTER_CHANGE * 2.0 ** min(self._doubts - 1, 10)) if self._doubts else slowest
