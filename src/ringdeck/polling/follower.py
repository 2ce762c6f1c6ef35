"""A follower makes one frozen value from some files, and makes it again when they change."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Generic, TypeVar

from ringdeck.base.watched import ChangeDetector

T = TypeVar("T")


class Follower(ABC, Generic[T]):
    """Keeps `value` current from the files that a subclass reads.

    One reader thread at a time polls it, and may hang there. Other threads only read its attributes.
    """

    def __init__(self, subject: str) -> None:
        self.subject = subject  # what a problem calls it
        self.value: T | None = None
        # The folders that should be watched for it, and the names in them that concern it.
        self.watches: tuple[frozenset[Path], frozenset[str]] = (frozenset(), frozenset())
        self._detector = ChangeDetector()
        self._is_unread = True

    @abstractmethod
    def read(self, now: float) -> T:
        """Read the files, and return the new value."""

    def paths(self) -> list[Path]:
        """Return the files and folders that the last `read` rested on, also absent ones."""
        return []

    def folders_to_watch(self) -> Iterable[Path]:
        """Return the folders in which a change cannot wait for the next poll."""
        return ()

    def is_due(self, now: float) -> bool:
        """Say whether to read again although no file has changed."""
        return False

    def may_lag(self, now: float) -> bool:
        """Say whether a change to its files could wait in a flood, because it would only move a number."""
        return False

    def moves_only_numbers(self, before: T, after: T) -> bool:
        """Say whether a new value could wait in a flood. This is for files that also hold the state."""
        return False

    def poll(self, now: float) -> bool:
        """Read again if there is cause to, and say whether that changed anything."""
        if not (self._detector.has_changed(now) or self._is_unread or self.is_due(now)):
            return False
        before = (self.value, self.watches)
        self._is_unread = True  # if the read fails, the next poll tries again
        value = self.read(now)
        self._is_unread = False
        if value != self.value:
            self.value = value
        self._update_watches()
        return (self.value, self.watches) != before

    def _update_watches(self) -> None:
        wanted = set(self.folders_to_watch())
        # A folder that is still to come is looked out for from the one above it.
        absent = sorted(folder for folder in wanted if not os.path.isdir(folder))
        paths = [*self.paths(), *absent]
        if self._detector.watch(paths):
            folders = wanted.difference(absent).union(folder.parent for folder in absent)
            self.watches = (frozenset(folders), frozenset(path.name for path in paths))
