"""Changes to files, so that a file is read again only when it has one."""

import os
import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Generic, TypeVar

from ringdeck.base.errors import reason
from ringdeck.base.files import read_small

T = TypeVar("T")
Stamp = tuple[int, int, int, int]

# File times are coarse: a second write this soon after the first can leave the same stamp.
MTIME_RESOLUTION = 1.0

stamp_of: Callable[[os.stat_result], Stamp] = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


class CachedFile(Generic[T]):
    """Keeps the parsed content of a small file, and reads it again when it has changed.

    `value` is None while the file is absent or broken, and `error` says which. `parse` raises ValueError.
    """

    def __init__(self, path: Path, parse: Callable[[bytes], T]) -> None:
        self.path = path
        self.value: T | None = None
        self.error: str | None = None
        self._name = str(path)
        self._parse = parse
        self._stamp: Stamp | None = None
        self.refresh()

    def refresh(self) -> bool:
        """Read the file if it has changed, and say whether `value` or `error` did."""
        value = None
        error = None
        try:
            status = os.stat(self._name)
            if stamp_of(status) == self._stamp:
                return False
            self._stamp = None
            content = read_small(self.path)
            if abs(time.time() - status.st_mtime) > MTIME_RESOLUTION:
                self._stamp = stamp_of(status)
            value = self._parse(content)
        except (FileNotFoundError, NotADirectoryError):
            self._stamp = None
        except OSError as failure:
            self._stamp = None
            error = reason(failure)
        except ValueError as failure:
            error = str(failure)
        if value == self.value and error == self.error:
            return False
        self.value = value
        self.error = error
        return True


class ChangeDetector:
    """Tells cheaply whether any of many files may have changed. An idle poll costs only this."""

    def __init__(self) -> None:
        self._paths: list[Path] = []
        self._present: list[tuple[bytes, Stamp]] = []
        self._absent: list[bytes] = []
        self._paths_are_new = False
        self._doubtful_until: float | None = None

    def watch(self, paths: list[Path]) -> bool:
        """Watch these paths from now on, and say whether they are others than before."""
        if paths == self._paths:
            return False
        self._paths = paths
        self._paths_are_new = True  # they may have been written since they were read
        return True

    def has_changed(self, now: float) -> bool:
        """Say whether a file has changed since the last call, or so lately that it may have again."""
        if self._paths_are_new or self._stamps_differ():
            self._paths_are_new = False
            self._doubtful_until = now + MTIME_RESOLUTION
            self._take_stamps()
        if self._doubtful_until is None:
            return False
        if now > self._doubtful_until:
            self._doubtful_until = None
        return True

    def _stamps_differ(self) -> bool:
        try:
            if any(stamp_of(os.stat(path)) != stamp for path, stamp in self._present):
                return True
        except OSError:
            return True
        return any(os.access(path, os.F_OK) for path in self._absent)  # far cheaper than a stat that raises

    def _take_stamps(self) -> None:
        self._present = []
        self._absent = []
        for path in map(os.fsencode, self._paths):
            try:
                self._present.append((path, stamp_of(os.stat(path))))
            except OSError:
                self._absent.append(path)
