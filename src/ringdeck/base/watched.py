"""Reading files again only when they change."""

import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Generic, TypeVar

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, read_small

T = TypeVar("T")
Stamp = tuple[int, int, int, int]

# File times are coarse: a second write this soon after the first can leave the same stamp.
_SETTLED_AFTER = 1.0


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Watched(Generic[T]):
    """`value` is None while the file is absent or broken; `error` says which. `parse` raises ValueError."""

    def __init__(self, path: Path, parse: Callable[[bytes], T], limit: int = MB) -> None:
        self.path = path
        self.value: T | None = None
        self.error: str | None = None
        self._name = str(path)
        self._parse = parse
        self._limit = limit
        self._stamp: Stamp | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Whether `value` or `error` changed."""
        value, error = None, None
        try:
            status = os.stat(self._name)
            if stamp_of(status) == self._stamp:
                return False
            self._stamp = None
            content = read_small(self.path, self._limit)
            if abs(time.time() - status.st_mtime) > _SETTLED_AFTER:
                self._stamp = stamp_of(status)
            value = self._parse(content)
        except (FileNotFoundError, NotADirectoryError):
            self._stamp = None
        except OSError as failure:
            self._stamp, error = None, reason(failure)
        except ValueError as failure:
            error = str(failure)
        if value == self.value and error == self.error:
            return False
        self.value, self.error = value, error
        return True


class Tripwire:
    """Whether any of many files has changed of late. An idle poll costs just this loop of stats."""

    def __init__(self) -> None:
        self._paths: list[bytes] = []
        self._stamps: list[Stamp | None] | None = None
        self._quiet_from = -math.inf

    def watch(self, paths: Iterable[Path]) -> None:
        self._paths = list(map(os.fsencode, paths))

    def is_tripped(self, now: float) -> bool:
        stamps: list[Stamp | None] = []
        for path in self._paths:
            try:
                stamps.append(stamp_of(os.stat(path)))
            except OSError:
                stamps.append(None)
        if stamps != self._stamps:
            self._stamps, self._quiet_from = stamps, now + _SETTLED_AFTER
        return now <= self._quiet_from
