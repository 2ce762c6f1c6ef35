"""A time limit for reading files. One on a dead mount never answers, so its thread is left behind."""

import threading
from collections.abc import Callable
from typing import TypeVar

from ringdeck.base.errors import UserError

T = TypeVar("T")

_DEFAULT_TIMEOUT = 4.0


class CallTimeout(UserError):
    """A call did not return in time."""


def call_with_timeout(subject: str, read: Callable[[], T], seconds: float = _DEFAULT_TIMEOUT) -> T:
    """Run `read` on a thread, and return its result. If that takes too long, raise CallTimeout."""
    results: list[T] = []
    errors: list[Exception] = []

    def run_and_keep_outcome() -> None:
        try:
            results.append(read())
        except Exception as error:  # noqa: BLE001 (it is raised again below)
            errors.append(error)

    thread = threading.Thread(target=run_and_keep_outcome, name=subject, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise CallTimeout(f"the files of {subject} did not answer within {seconds:g} s")
    return results[0]
