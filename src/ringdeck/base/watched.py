"""Files and folders that are read again only when they change."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, read_small

T = TypeVar("T")
Stamp = tuple[int, int, int, int]

# File times are coarse: a second write this soon after the first can leave the same stamp.
_SETTLED_AFTER = 1.0
_ABSENT: Stamp = (0, 0, 0, 0)


def stamp_of(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _settled_stamp(status: os.stat_result) -> Stamp | None:
    return stamp_of(status) if abs(time.time() - status.st_mtime) > _SETTLED_AFTER else None


class WatchedFolder:
    def __init__(self, path: Path) -> None:
        self._name = str(path)
        self._stamp: Stamp | None = None

    def may_have_changed(self) -> bool:
        """Whether a file may have come, gone or been replaced since the last call."""
        before = self._stamp
        try:
            status = os.stat(self._name)
            self._stamp = before if stamp_of(status) == before else _settled_stamp(status)
        except OSError:
            self._stamp = _ABSENT
        return self._stamp is None or self._stamp != before


class Watched(Generic[T]):
    """`value` is None while the file is absent or broken; `error` says which. `parse` raises ValueError."""

    def __init__(self, path: Path, parse: Callable[[bytes], T], limit: int = MB) -> None:
        self.path = path
        self.value: T | None = None
        self.error: str | None = None
        self._name, self._parse, self._limit = str(path), parse, limit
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
            self._stamp = _settled_stamp(status)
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
