"""Threads for jobs that may never return. One does them all, until it is stuck and others take over."""

import threading
import time
from collections import deque
from collections.abc import Callable

from ringdeck.base.workers import Wakeup

TIMEOUT = 0.05
MOST_EXTRA_THREADS = 64
# Shared by every crew. Each also has one thread of its own, so that none can starve another.
_extra_threads = threading.Semaphore(MOST_EXTRA_THREADS)
# A job that computes is slow, not stuck, and more threads than this would only slow it further.
_MOST_COMPUTING = 3


class Crew:
    """A job must not raise. `submit` and `relieve` are for one thread, the supervisor."""

    def __init__(self, name: str, on_idle: Callable[[], None]) -> None:
        self.moved_at = time.monotonic()  # when a job last began
        self._name = name
        self._on_idle = on_idle
        self._jobs: deque[Callable[[], None]] = deque()
        self._wakeup = Wakeup()
        self._lock = threading.Lock()  # never held during a job
        self._threads = 1
        self._has_waiter = False
        self._closed = False
        self._checked = (self.moved_at, time.process_time())
        self._start_thread()

    @property
    def has_backlog(self) -> bool:
        return bool(self._jobs)

    def submit(self, *jobs: Callable[[], None]) -> None:
        self._jobs.extend(jobs)
        self._wakeup.wake()

    def relieve(self, now: float) -> None:
        """Doubles the threads if jobs wait and none has begun of late: a dead mount stops many at once."""
        checked_at, cpu_then = self._checked
        if not self._jobs or now - checked_at < TIMEOUT:
            return
        self._checked = (now, time.process_time())
        if self._has_waiter or now - self.moved_at < TIMEOUT:
            return
        is_computing = time.process_time() - cpu_then > (now - checked_at) / 4
        wanted = _MOST_COMPUTING - self._threads if is_computing else self._threads
        for _ in range(min(wanted, len(self._jobs))):
            self._add_thread()

    def close(self) -> None:
        self._closed = True
        self._wakeup.wake()

    def _add_thread(self) -> None:
        if not _extra_threads.acquire(blocking=False):
            return
        with self._lock:
            self._threads += 1
        try:
            self._start_thread()
        except RuntimeError:  # the system has no more to give
            self._retire()

    def _start_thread(self) -> None:
        threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def _work(self) -> None:
        while job := self._next_job():
            self.moved_at = time.monotonic()
            job()
            if not self._jobs:
                self._on_idle()
        self._retire()

    def _next_job(self) -> Callable[[], None] | None:
        """None if this thread is not needed: another already waits for work."""
        while not self._closed:
            with self._lock:
                if self._jobs:
                    return self._jobs.popleft()
                if self._has_waiter:
                    return None
                self._has_waiter = True
            self._wakeup.wait()
            self._has_waiter = False
        return None

    def _retire(self) -> None:
        with self._lock:
            self._threads -= 1
            if self._threads:
                _extra_threads.release()
