"""For a command that runs once: a file on a dead mount never answers, and no call can be told to give up."""

import threading
from collections.abc import Callable
from typing import TypeVar

from ringdeck.base.errors import UserError

T = TypeVar("T")

_PATIENCE = 4.0


def call_with_timeout(subject: str, read: Callable[[], T], seconds: float = _PATIENCE) -> T:
    """What `read` returns or raises. If it takes too long, it is left behind and UserError is raised."""
    results: list[T] = []
    errors: list[Exception] = []

    def attempt() -> None:
        try:
            results.append(read())
        except Exception as error:  # noqa: BLE001 (it is raised again below)
            errors.append(error)

    thread = threading.Thread(target=attempt, name=subject, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise UserError(f"the files of {subject} did not answer within {seconds:g} s")
    return results[0]
