"""The threads that do the waiting, so that the loop never does."""

import logging
import math
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
log = logging.getLogger(__name__)

_RESTART_AFTER = 1.0
_MOST_EVENTS = 256


class Wakeup:
    """Wakes one waiting thread. Calls do not add up, and a signal handler may make one."""

    def __init__(self) -> None:
        self._asleep = threading.Lock()
        self._asleep.acquire()

    def wake(self) -> None:
        try:
            self._asleep.release()
        except RuntimeError:
            return  # it has been woken already

    def wait(self, seconds: float = math.inf) -> bool:
        """Sleep until woken or until the time is up, and say whether it was woken."""
        return self._asleep.acquire(timeout=-1 if seconds == math.inf else max(0, seconds))


class Inbox(Wakeup, Generic[T]):
    """Queues events for one thread, and wakes it. A flood pushes out the oldest."""

    def __init__(self) -> None:
        super().__init__()
        self._events: deque[T] = deque(maxlen=_MOST_EVENTS)

    def post(self, event: T) -> None:
        self._events.append(event)
        self.wake()

    def take(self) -> list[T]:
        return [self._events.popleft() for _ in range(len(self._events))]


class Worker:
    """Repeats `step` on a thread of its own when woken, or after the seconds that the last step returned.

    To hand it a value, replace an attribute that the step reads and `wake` it: only the newest is seen.
    A step that raises is logged, named in `crash` until one succeeds, and tried again.
    """

    def __init__(self, name: str, step: Callable[[], float], last_step: Callable[[], object] | None = None):
        self.name = name
        self.crash: str | None = None
        self.is_stopped = False  # a step that runs for long should look at this
        self._step = step
        self._last_step = last_step
        self._wakeup = Wakeup()
        self._busy_since = math.inf
        self._thread = threading.Thread(target=self._repeat_steps, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._wakeup.wake()

    def busy_for(self, now: float) -> float:
        """Return how many seconds the present step has taken, which is how a stuck one shows."""
        return max(0, now - self._busy_since)

    def stop(self) -> None:
        self.is_stopped = True
        self.wake()

    def join(self, seconds: float) -> None:
        """Wait for a stopped worker's last step. A stuck one is left behind."""
        self._thread.join(max(0, seconds))

    def _repeat_steps(self) -> None:
        while not self.is_stopped:
            self._busy_since = time.monotonic()
            try:
                pause = self._step()
                self.crash = None
            except Exception as error:  # noqa: BLE001 (a dead thread would leave frozen keys)
                if self.crash != type(error).__name__:
                    log_crash(self.name, error)
                self.crash = type(error).__name__
                pause = _RESTART_AFTER
            self._busy_since = math.inf
            self._wakeup.wait(pause)
        if self._last_step:
            self._last_step()


def log_crash(thread_name: str, error: BaseException) -> None:
    """Log where a thread failed, without the error's message, which could quote a conversation."""
    log.error("The %s thread failed with %s, at:", thread_name, type(error).__name__)
    for frame in traceback.extract_tb(error.__traceback__):
        log.error("  %s:%s in %s", frame.filename, frame.lineno, frame.name)


def wait_until(is_true: Callable[[], bool]) -> None:
    """Sleep in short steps until a condition is true. These waits are too rare for anything finer to pay."""
    while not is_true():
        time.sleep(0.002)
