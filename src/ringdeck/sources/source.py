"""A source is anything that knows of sessions. `PolledSource` is what all that read files have in common."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from ringdeck.base.workers import Worker, log_crash, wait_until
from ringdeck.model.reading import Note
from ringdeck.model.report import Problem, ProblemKind, Report
from ringdeck.polling.poller import Poller


class Source(Protocol):
    """Reports sessions, does its waiting on threads of its own, and calls a `wake` when it has news."""

    def report(self, now: float) -> Report:
        """Return the newest report at once. It is the same object until something changes."""

    def wait_until_current(self) -> None:
        """Wait, for a bounded time, until the report is complete and as of this call."""

    def close(self) -> None: ...


class CrashGuard:
    """Builds one source's reports. If that raises, its sessions go stale, and no other source's do."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._last = Report()

    def report_from(self, build: Callable[[], Report]) -> Report:
        try:
            self._last = build()
        except Exception as error:  # noqa: BLE001 (it becomes a problem, and is tried again)
            crash = Problem(ProblemKind.CRASHED, self._name, type(error).__name__)
            if crash not in self._last.problems:
                log_crash(self._name, error)
            self._last = self._last.gone_stale(Note.NOT_ANSWERING, crash)
        return self._last


class PollThread:
    """Runs a poller, and builds the reports of the sources that share it. It touches no file, so never hangs.

    Waking threads is what idling costs, which is why sources share one.
    """

    def __init__(self, tree: Path | None) -> None:
        """Most watched folders will be in `tree`. With None, no file notifications are asked for."""
        self.worker = Worker("sessions", self._step, last_step=self._stop_reading)
        self.poller = Poller(self.worker.wake, tree)
        self._sources: tuple[PolledSource, ...] = ()  # replaced whole, by the thread that makes sources
        self.worker.start()

    def add(self, source: "PolledSource") -> None:
        self._sources = (*self._sources, source)
        self.worker.wake()

    def _step(self) -> float:
        """Build the reports again if anything has changed, and start the polls that are due."""
        now = time.monotonic()
        try:
            has_changed = self.poller.pop_changed(now) or bool(self.worker.crash)
            for source in self._sources:
                source.update(now, has_changed)
            return self.poller.start_due_polls(now)
        except Exception as error:
            for source in self._sources:
                source.publish_crash(Problem(ProblemKind.CRASHED, self.worker.name, type(error).__name__))
            raise

    def _stop_reading(self) -> None:
        self.poller.close()
        for source in self._sources:
            source.stop_reading()


class PolledSource(ABC):
    """Builds a source's report from followers. A subclass ends its `__init__` by adding itself to its thread.

    That thread owns the poller and all that a subclass keeps. Others only read what it publishes.
    """

    def __init__(self, thread: PollThread, wake: Callable[[], None] | None) -> None:
        self.thread = thread
        self.poller = thread.poller
        self._wake = wake
        self._report = Report(has_listed=False)
        self._guard = CrashGuard(thread.worker.name)
        self._is_outdated = True  # any thread sets it
        self._wanted_as_of = -math.inf  # the caller's to set
        self._current_as_of = -math.inf

    @abstractmethod
    def build_report(self, now: float) -> Report:
        """Make the report from the followers' values, and tell the poller whom to follow next."""

    @abstractmethod
    def is_complete(self, since: float) -> bool:
        """Say whether the last report waits for nothing more, given that all were polled since then."""

    @abstractmethod
    def stop_reading(self) -> None:
        """End the threads that the source has besides the poller's."""

    def report(self, now: float) -> Report:
        return self._report

    def rebuild_soon(self) -> None:
        """Have the report built again, though no follower has changed. Any thread may call this."""
        self._is_outdated = True
        self.thread.worker.wake()

    def wait_until_current(self) -> None:
        since = self._wanted_as_of = time.monotonic()
        self.poller.request_poll()
        worker = self.thread.worker
        wait_until(lambda: self._current_as_of >= since or bool(worker.crash) or worker.is_stopped)

    def close(self) -> None:
        """Stop reading, together with every source that shares the thread."""
        self.thread.worker.stop()

    def update(self, now: float, has_changed: bool) -> None:
        wanted = self._wanted_as_of
        is_ready = self._current_as_of < wanted <= self.poller.current_as_of(now)
        if has_changed or is_ready or self._is_outdated or self._report.has_crashed:
            self._is_outdated = False
            self._publish(self._guard.report_from(lambda: self.build_report(now)))
        if is_ready and (self._report.has_crashed or self.is_complete(wanted)):
            self._current_as_of = wanted

    def publish_crash(self, crash: Problem) -> None:
        self._publish(self._report.gone_stale(Note.NOT_ANSWERING, crash))

    def _publish(self, report: Report) -> None:
        if report != self._report:
            self._report = report
            if self._wake:
                self._wake()
