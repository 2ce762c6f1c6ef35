"""A frozen value that is made from files, and made again when they change."""

import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from ringdeck.base.watched import ChangeDetector
from ringdeck.base.workers import log_crash
from ringdeck.model.problems import Problem, ProblemKind

T = TypeVar("T")

# A slow path is asked every 2 s, and a stuck sentry shows within 1 s. With this, that is under 5 s.
_SILENT_AFTER = 1.8
# A first read can have much to do, and no old number stands while it lasts.
_FIRST_SILENT_AFTER = 3.5


class Interest(Struct, frozen=True):
    """The folders to watch for a follower, and the names in them that concern it."""

    folders: frozenset[Path] = frozenset()
    names: frozenset[str] = frozenset()


class Follower(ABC, Generic[T]):
    """A subclass says what to read. Its methods run on threads that can be spared, and so may hang."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.value: T | None = None
        self.interest = Interest()
        self.crash: str | None = None
        self.live = ChangeDetector()
        self.slow = ChangeDetector()

    @abstractmethod
    def read(self, now: float) -> T: ...

    def live_paths(self) -> list[Path]:
        """The files whose changes must show at once."""
        return []

    def slow_paths(self) -> list[Path]:
        """The files whose changes can wait two seconds."""
        return []

    def folders_to_watch(self, live_paths: list[Path]) -> Iterable[Path]:
        return {path.parent for path in live_paths}

    def is_due(self, now: float) -> bool:
        """Whether to read again, though no file has changed. The sentry asks too, from its own thread."""
        return False

    def look(self, now: float, thorough: bool) -> bool:
        """Whether there is anything new. Only a thorough look takes in the slow paths."""
        changed = self.live.has_changed(now)
        if thorough:
            changed |= self.slow.has_changed(now)
        if not (changed or self.value is None or self.crash or self.is_due(now)):
            return False
        before = (self.value, self.interest)
        self.value = self.read(now)
        self._follow_paths()
        return (self.value, self.interest) != before

    def _follow_paths(self) -> None:
        paths = self.live_paths()
        wanted = set(self.folders_to_watch(paths))
        # A folder that is still to come is looked out for from the one above it.
        absent = sorted(folder for folder in wanted if not os.path.isdir(folder))
        folders = wanted.difference(absent).union(folder.parent for folder in absent)
        paths = [*paths, *absent]
        self.interest = Interest(frozenset(folders), frozenset(path.name for path in paths))
        self.live.watch(paths)
        self.slow.watch(self.slow_paths())


class Visits:
    """How the looks at one follower go. There is never more than one under way."""

    def __init__(self, follower: Follower[T]) -> None:
        self.follower = follower
        self.wanted = True
        self.wanted_thorough = False
        self.thorough_at = -math.inf  # when the last thorough look that has ended began
        self.queued_at: float | None = None
        self._began_at: float | None = None

    @property
    def is_at_rest(self) -> bool:
        follower = self.follower
        is_busy = self.wanted or self.queued_at is not None or follower.crash
        return not is_busy and follower.live.is_settled and follower.slow.is_settled

    def look(self) -> bool:
        """Whether there is anything new."""
        follower = self.follower
        thorough = self.wanted_thorough
        self.wanted = self.wanted_thorough = False
        now = self._began_at = time.monotonic()
        try:
            has_news = follower.look(now, thorough)
            follower.crash = None
        except Exception as error:  # noqa: BLE001 (what one session's files provoke must cost no other)
            if follower.crash != type(error).__name__:
                log_crash("reader", error)
            follower.crash = type(error).__name__
            has_news = False
        if thorough:
            self.thorough_at = now
        self._began_at = None
        self.queued_at = None
        return has_news

    def trouble(self, now: float, crew_moved_at: float) -> Problem | None:
        """Why the value cannot be trusted. Waiting in a queue that moves is no reason."""
        follower = self.follower
        if follower.crash:
            return Problem(ProblemKind.CRASHED, follower.subject, follower.crash)
        if (queued_at := self.queued_at) is None:
            return None
        waited = now - (self._began_at or max(queued_at, crew_moved_at))
        limit = _FIRST_SILENT_AFTER if follower.value is None else _SILENT_AFTER
        return Problem(ProblemKind.NOT_ANSWERING, follower.subject) if waited > limit else None
