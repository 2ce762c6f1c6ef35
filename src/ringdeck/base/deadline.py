"""A time limit for reading files. One on a dead mount never answers, so its thread is left behind."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from ringdeck.base.errors import UserError

T = TypeVar("T")

_DEFAULT_TIMEOUT = 4.0
_FOLDER_TIMEOUT = 1.0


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


def folder_answers(folder: str) -> bool:
    """Say whether a folder can be read without waiting. Only the first call for a folder waits, briefly.

    macOS holds a service's first look into Documents or Desktop until the user has allowed or refused it.
    """
    return not _first_look_into(folder).is_alive()


@functools.lru_cache(maxsize=1024)
def _first_look_into(folder: str) -> threading.Thread:
    def look() -> None:
        with contextlib.suppress(OSError, ValueError):
            os.scandir(folder).close()

    thread = threading.Thread(target=look, name=folder, daemon=True)
    thread.start()
    thread.join(_FOLDER_TIMEOUT)
    return thread
