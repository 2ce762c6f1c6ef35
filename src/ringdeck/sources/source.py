"""What the Monitor needs of anything that knows of sessions."""

import time
from collections.abc import Callable
from typing import Protocol

from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.report import MAX_SESSIONS, Report


class Source(Protocol):
    """Does its waiting on threads of its own, and calls the `wake` that it was made with when it has news.

    `ClaudeFolder` and `Link` are the two that exist. A new one is a package beside theirs, which
    the Monitor makes and lists. Only `settle` may wait: all else runs on the loop's thread.
    """

    def report(self, now: float) -> Report:
        """The same object until something changes. What it can no longer vouch for is stale."""

    def settle(self) -> None:
        """Waits, for a bounded time, until the report is complete."""

    def close(self) -> None: ...


def wait_until(holds: Callable[[], bool]) -> None:
    """For `settle`, which is over too soon for anything finer to pay."""
    while not holds():
        time.sleep(0.002)


def too_many(left_out: int) -> list[Problem]:
    return [Problem(ProblemKind.TOO_MANY, str(left_out), str(MAX_SESSIONS))] if left_out > 0 else []
