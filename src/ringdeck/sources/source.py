"""A source is anything that knows of sessions. `PolledSource` is what all that read files have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ringdeck.base.workers import Worker
from ringdeck.model.reading import Note
from ringdeck.model.report import Problem, ProblemKind, Report
from ringdeck.sources.polling.poller import Poller


class Source(Protocol):
    """Reports sessions, does its waiting on threads of its own, and calls a `wake` when it has news."""

    def report(self, now: float) -> Report:
        """Return the newest report at once. It is the same object until something changes."""

    def wait_until_current(self) -> None:
        """Wait, for a bounded time, until the report is complete and as of this call."""

    def close(self) -> None: ...


class PolledSource(ABC):
    """Builds a source's report from followers, on a thread that touches no file and so never hangs.

    That thread owns the poller and all that a subclass keeps. Others only read what it publishes.
    """

    def __init__(self, name: str, wake: Callable[[], None] | None, tree: Path) -> None:
        """With no `wake`, nobody is in a hurry for news, and no file notifications are asked for."""
        self.worker = Worker(name, self._step, last_step=self.stop_reading)
        self.poller = Poller(self.worker.wake, tree if wake else None)
        self._wake = wake
        self._report = Report(has_listed=False)
        self._wanted_as_of = -math.inf  # the caller's to set
        self._current_as_of = -math.inf
        self._is_closed = False

    @abstractmethod
    def build_report(self, now: float) -> Report:
        """Make the report from the followers' values, and tell the poller whom to follow next."""

    def is_complete(self, since: float) -> bool:
        """Say whether the last report waits for nothing more, given that all were polled since then."""
        return True

    def stop_reading(self) -> None:
        self.poller.close()

    def report(self, now: float) -> Report:
        return self._report

    def wait_until_current(self) -> None:
        since = self._wanted_as_of = time.monotonic()
        self.poller.request_poll()
        wait_until(lambda: self._current_as_of >= since or bool(self.worker.crash) or self._is_closed)

    def close(self) -> None:
        self._is_closed = True
        self.worker.stop()

    def _step(self) -> float:
        """Build the report again if anything has changed, and start the polls that are due."""
        now = time.monotonic()
        wanted = self._wanted_as_of
        try:
            has_changed = self.poller.pop_changed(now)
            is_ready = self._current_as_of < wanted <= self.poller.current_as_of(now)
            if has_changed or is_ready or self.worker.crash:
                self._publish(self.build_report(now))
            if is_ready and self.is_complete(wanted):
                self._current_as_of = wanted
            return self.poller.start_due_polls(now)
        except Exception as error:
            stale = tuple(session.gone_stale(Note.NOT_ANSWERING) for session in self._report.sessions)
            crash = Problem(ProblemKind.CRASHED, self.worker.name, type(error).__name__)
            self._publish(Report(stale, (crash,)))
            raise

    def _publish(self, report: Report) -> None:
        if report != self._report:
            self._report = report
            if self._wake:
                self._wake()


def wait_until(is_true: Callable[[], bool]) -> None:
    """Sleep in short steps until a condition is true. These waits are too rare for anything finer to pay."""
    while not is_true():
        time.sleep(0.002)
