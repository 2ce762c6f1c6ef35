"""Reading files again only when they change."""

import os
import time
from collections.abc import Callable, Iterable
from operator import attrgetter
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, read_small

T = TypeVar("T")
Stamp = tuple[int, int, int, int]

# File times are coarse: a second write this soon after the first can leave the same stamp.
SETTLED_AFTER = 1.0

stamp_of: Callable[[os.stat_result], Stamp] = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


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
        value = None
        error = None
        try:
            status = os.stat(self._name)
            if stamp_of(status) == self._stamp:
                return False
            self._stamp = None
            content = read_small(self.path, self._limit)
            if abs(time.time() - status.st_mtime) > SETTLED_AFTER:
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


class Stamps(NamedTuple):
    """How some files stood at one moment."""

    present: tuple[tuple[bytes, Stamp], ...] = ()
    absent: tuple[bytes, ...] = ()

    @classmethod
    def of(cls, paths: Iterable[Path]) -> Self:
        present = []
        absent = []
        for path in map(os.fsencode, paths):
            try:
                present.append((path, stamp_of(os.stat(path))))
            except OSError:
                absent.append(path)
        return cls(tuple(present), tuple(absent))

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        present: dict[tuple[bytes, Stamp], None] = {}
        absent: dict[bytes, None] = {}
        for part in parts:
            present |= dict.fromkeys(part.present)
            absent |= dict.fromkeys(part.absent)
        return cls(tuple(present), tuple(absent))

    def differ(self) -> bool:
        """From how they stand now. An idle poll costs just these two loops."""
        for path in self.absent:
            if os.access(path, os.F_OK):  # far cheaper than a stat that raises
                return True
        try:
            for path, stamp in self.present:
                if stamp_of(os.stat(path)) != stamp:
                    return True
        except OSError:
            return True
        return False


class ChangeDetector:
    """Whether any of many files has changed of late."""

    def __init__(self) -> None:
        self.stamps = Stamps()
        self._paths: list[Path] = []
        self._paths_are_new = False
        self._settles_at: float | None = None

    @property
    def is_settled(self) -> bool:
        """Whether any further change would show in `stamps`."""
        return self._settles_at is None and not self._paths_are_new

    def watch(self, paths: list[Path]) -> None:
        """A new path counts as a change: it may have been written since it was read."""
        if paths != self._paths:
            self._paths = paths
            self._paths_are_new = True

    def has_changed(self, now: float) -> bool:
        if self._paths_are_new or self.stamps.differ():
            self._paths_are_new = False
            self._settles_at = now + SETTLED_AFTER
            self.stamps = Stamps.of(self._paths)
        if self._settles_at is None:
            return False
        if now > self._settles_at:
            self._settles_at = None
        return True
