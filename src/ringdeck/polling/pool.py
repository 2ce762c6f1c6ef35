"""The threads that read files. One does every job, until it is stuck and others take over."""

import threading
import time
from collections import deque
from collections.abc import Callable

from ringdeck.base.workers import Wakeup

STUCK_AFTER = 0.05
MOST_EXTRA_THREADS = 64
# Every pool shares these. Each also has one thread of its own, so that none can starve another.
_extra_threads = threading.Semaphore(MOST_EXTRA_THREADS)
# A job that computes is slow, not stuck, and more threads than this would only slow it further.
_MOST_COMPUTING = 3


class ReaderPool:
    """Runs jobs in order on threads that may be lost. A job must not raise.

    Only the thread that made the pool calls its methods. The counts are shared, under the lock.
    """

    def __init__(self, on_idle: Callable[[], None]) -> None:
        self.last_start = time.monotonic()  # of any job
        self._on_idle = on_idle
        self._jobs: deque[Callable[[], None]] = deque()
        self._wakeup = Wakeup()
        self._lock = threading.Lock()  # never held during a job
        self._threads = 1
        self._has_idle_thread = False
        self._is_closed = False
        self._last_check = (self.last_start, time.process_time())
        self._start_thread()

    def submit(self, *jobs: Callable[[], None]) -> None:
        self._jobs.extend(jobs)
        self._wakeup.wake()

    def grow_if_stuck(self, now: float) -> None:
        """Double the threads if jobs wait and none has begun of late: a dead mount stops many at once."""
        checked_at, cpu_then = self._last_check
        if not self._jobs or now - checked_at < STUCK_AFTER:
            return
        self._last_check = (now, time.process_time())
        if self._has_idle_thread or now - self.last_start < STUCK_AFTER:
            return
        is_computing = time.process_time() - cpu_then > (now - checked_at) / 4
        wanted = _MOST_COMPUTING - self._threads if is_computing else self._threads
        for _ in range(min(wanted, len(self._jobs))):
            self._add_thread()

    def close(self) -> None:
        self._is_closed = True
        self._wakeup.wake()

    def _add_thread(self) -> None:
        if not _extra_threads.acquire(blocking=False):
            return
        with self._lock:
            self._threads += 1
        try:
            self._start_thread()
        except RuntimeError:  # the system has no more to give
            self._release_thread()

    def _start_thread(self) -> None:
        threading.Thread(target=self._run_jobs, name="reader", daemon=True).start()

    def _run_jobs(self) -> None:
        while job := self._next_job():
            self.last_start = time.monotonic()
            job()
            if not self._jobs:
                self._on_idle()
        self._release_thread()

    def _next_job(self) -> Callable[[], None] | None:
        """Wait for a job, or return None if another thread already does, and so this one is not needed."""
        while not self._is_closed:
            with self._lock:
                if self._jobs:
                    return self._jobs.popleft()
                if self._has_idle_thread:
                    return None
                self._has_idle_thread = True
            self._wakeup.wait()
            self._has_idle_thread = False
        return None

    def _release_thread(self) -> None:
        """Count one thread fewer, and give its place back to all pools."""
        with self._lock:
            self._threads -= 1
            if self._threads:
                _extra_threads.release()
