"""The system's file notifications: from inotify on Linux, and through watchdog elsewhere."""

import contextlib
import logging
import math
import os
import queue
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ringdeck.base.errors import reason
from ringdeck.base.workers import Worker

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import ObservedWatch

log = logging.getLogger(__name__)

# It gets the names of a changed file and of its folder, or none if anything may have changed.
OnChange = Callable[..., None]

_RETRY_WHEN_REFUSED = 30.0
_RETRY_WHEN_MISSING = 1.0
_PAUSE_PER_EVENT = 0.003
_LONGEST_PAUSE = 0.05


class Notifier:
    """Keeps a watch on each wanted folder, from a thread of its own, since setting one can hang too."""

    def __init__(self, tree: Path, on_change: OnChange) -> None:
        self._tree = tree
        self._on_change = on_change
        self._wanted: frozenset[Path] = frozenset()  # the caller's to replace; the rest is the worker's
        self._served: frozenset[Path] | None = None
        self._watched: set[Path] = set()
        self._watches: _InotifyWatches | _WatchdogWatches | None = None
        self._worker = Worker("file notification", self._set_watches, last_step=self._stop_watching)
        self._worker.start()

    @property
    def is_working(self) -> bool:
        """Say whether every wanted folder that exists has a watch."""
        return self._served is self._wanted

    def watch(self, folders: frozenset[Path]) -> None:
        if folders != self._wanted:
            self._wanted = folders
            self._worker.wake()

    def close(self) -> None:
        self._worker.stop()

    def _set_watches(self) -> float:
        wanted = self._wanted
        try:
            if self._watches is None:
                kind = _InotifyWatches if sys.platform == "linux" else _WatchdogWatches
                self._watches = kind(self._tree, self._on_change, self._on_lost)
            watched = self._watches.replace_with(wanted)
        except OSError as error:
            log.debug("Polling faster, since a folder cannot be watched: %s", reason(error))
            self._served = None
            self._on_change()
            return _RETRY_WHEN_REFUSED
        self._served = wanted
        if watched != self._watched:
            self._watched = watched
            self._on_change()  # whatever was written before its watch was set
        return math.inf if watched == wanted else _RETRY_WHEN_MISSING

    def _on_lost(self) -> None:
        """Set the watches again: a folder was deleted or moved, and another may have its name by now."""
        self._watched = set()
        self._worker.wake()

    def _stop_watching(self) -> None:
        if self._watches:
            self._watches.close()


class _InotifyWatches:
    """Watches single folders on Linux, where watchdog would keep a thread for each and hold moves back."""

    def __init__(self, tree: Path, on_change: OnChange, on_lost: Callable[[], None]) -> None:
        from inotify_simple import INotify, flags, masks

        self._on_change = on_change
        self._on_lost = on_lost
        self._inotify = INotify()
        # Not opens or reads, which ringdeck itself causes.
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE | masks.MOVE | flags.MOVE_SELF
        self._ends = flags.IGNORED | flags.MOVE_SELF
        self._names: dict[int, str] = {}  # by watch descriptor
        self._reader = Worker("inotify", self._read_events, last_step=self._inotify.close)
        self._reader.start()

    def replace_with(self, folders: frozenset[Path]) -> set[Path]:
        """Watch these folders and no others, and return those that exist."""
        descriptors = {}
        for folder in folders:
            with contextlib.suppress(FileNotFoundError):
                # A folder that is watched already keeps its descriptor.
                descriptors[folder] = self._inotify.add_watch(folder, self._mask)
                self._names[descriptors[folder]] = folder.name
        for unwanted in self._names.keys() - descriptors.values():
            del self._names[unwanted]
            with contextlib.suppress(OSError):  # it went with its folder
                self._inotify.rm_watch(unwanted)
        return set(descriptors)

    def close(self) -> None:
        self._reader.stop()
        with contextlib.suppress(OSError, ValueError):
            self._inotify.rm_watch(self._inotify.add_watch("/", self._mask))  # its event ends the read

    def _read_events(self) -> float:
        events = self._inotify.read()
        for event in events:
            if event.wd < 0:  # the queue has overflowed
                self._on_change()
            elif event.mask & self._ends:
                self._on_lost()
            else:
                self._on_change(event.name, self._names.get(event.wd, ""))
        # The more there were, the longer the pause, so that a flood is read in batches.
        return min(len(events) * _PAUSE_PER_EVENT, _LONGEST_PAUSE)


class _WatchdogWatches:
    """Watches folders on macOS and Windows, where a whole tree costs no more than one folder."""

    def __init__(self, tree: Path, on_change: OnChange, on_lost: Callable[[], None]) -> None:
        from watchdog.events import FileSystemEventHandler
        from watchdog.observers import Observer

        self._tree = tree
        self._on_change = on_change
        self._on_lost = on_lost
        self._handler = FileSystemEventHandler()
        self._handler.on_any_event = self._on_event  # type: ignore[method-assign]
        self._roots: dict[Path, ObservedWatch] = {}
        self._deleted: set[Path] = set()
        # On Windows, watchdog holds an event back for this long, and also wakes this often.
        self._observer = Observer(timeout=0.1) if sys.platform == "win32" else Observer()
        self._observer.start()

    def replace_with(self, folders: frozenset[Path]) -> set[Path]:
        """Watch these folders and no others, and return those that exist."""
        root_of = {folder: self._tree if folder.parent == self._tree else folder for folder in folders}
        # On Windows, watchdog would meet a missing folder in a thread of its own, and die.
        roots = set(filter(os.path.isdir, set(root_of.values())))
        for root in list(self._roots):
            if root in self._deleted or root not in roots:
                self._deleted.discard(root)
                self._observer.unschedule(self._roots.pop(root))
        for root in roots - self._roots.keys():
            try:
                self._roots[root] = self._observer.schedule(self._handler, root, recursive=root == self._tree)
            except queue.Empty as error:  # on Windows, watchdog gives its thread 2 s to open the folder
                raise TimeoutError("it took too long to open") from error
        return {folder for folder in folders if root_of[folder] in roots}

    def close(self) -> None:
        self._observer.stop()

    def _on_event(self, event: "FileSystemEvent") -> None:
        # A file is often replaced by moving a draft onto it.
        for path in (Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name):
            self._on_change(path.name, path.parent.name)
            if event.event_type == "deleted" and path in self._roots:
                self._deleted.add(path)
                self._on_lost()
