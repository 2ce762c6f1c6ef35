"""Keeps the memory of a process that stays from creeping."""

import contextlib
import ctypes
import sys

_M_ARENA_MAX = -8  # from glibc's malloc.h


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each stays as large as it ever was.

    Threads that come and go would fill them all in turn. Under Python's one lock they gain nothing by it.
    """
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # musl has one heap, and no such call
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
