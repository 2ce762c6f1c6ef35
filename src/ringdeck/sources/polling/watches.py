"""The system's file notifications, through watchdog."""

import errno
import os
import sys
from collections.abc import Callable
from pathlib import Path

if sys.platform == "linux":
    from watchdog.observers import inotify_c

    _IN = inotify_c.InotifyConstants
    # Not opens or reads, which ringdeck itself causes.
    _CHANGES = inotify_c.Mask(
        _IN.IN_MODIFY | _IN.IN_ATTRIB | _IN.IN_CREATE | _IN.IN_DELETE | _IN.IN_MOVE | _IN.IN_MOVE_SELF
    )

    class _Callback:
        def __init__(self, root: Path, on_change: Callable[..., None], on_lost: Callable[[Path], None]):
            self._root = root
            self._on_change = on_change
            self._on_lost = on_lost

        def on_event(self, event: inotify_c.InotifyEvent) -> None:
            if event.is_move_self:
                self._on_lost(self._root)
            self._on_change(os.fsdecode(event.name), self._root.name)

        def on_watch_deleted(self, wd: inotify_c.WatchDescriptor) -> None:
            self._on_lost(self._root)

        def on_queue_overflow(self) -> None:
            self._on_change()

        def on_events_lost(self) -> None:
            self._on_change()

    class Watches:
        """Below watchdog's Observer, which keeps a thread for each folder and holds a move back for 0.5 s."""

        def __init__(self, tree: Path, on_change: Callable[..., None], on_lost: Callable[[Path], None]):
            self.roots: dict[Path, tuple[inotify_c.WatchDescriptor, inotify_c.CallbackId]] = {}
            self._on_change = on_change
            self._on_lost = on_lost
            self._inotify = inotify_c.InotifyFD()
            self._inotify.start()

        def root_of(self, folder: Path) -> Path:
            """Here a tree costs a watch for every folder in it, and people have thousands."""
            return folder

        def add(self, root: Path) -> None:
            callback = _Callback(root, self._on_change, self._on_lost)
            name = inotify_c.CallbackId(id(callback))
            self.roots[root] = (self._inotify.add_callback(os.fsencode(root), _CHANGES, callback, name), name)
            if self.roots[root][0] < 0:  # the one failure that watchdog does not raise
                self.remove(root)
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

        def remove(self, root: Path) -> None:
            if watch := self.roots.pop(root, None):
                self._inotify.remove_callbacks([watch])

        def close(self) -> None:
            self._inotify.stop()

else:
    from watchdog import events
    from watchdog.observers import Observer
    from watchdog.observers.api import ObservedWatch

    class Watches(events.FileSystemEventHandler):
        """macOS and Windows watch a whole tree for the price of one folder."""

        def __init__(self, tree: Path, on_change: Callable[..., None], on_lost: Callable[[Path], None]):
            self.roots: dict[Path, ObservedWatch] = {}
            self._tree = tree
            self._on_change = on_change
            self._on_lost = on_lost
            # On Windows, watchdog holds an event back for this long, and also wakes this often.
            self._observer = Observer(timeout=0.1) if sys.platform == "win32" else Observer()
            self._observer.start()

        def root_of(self, folder: Path) -> Path:
            return self._tree if folder.parent == self._tree else folder

        def add(self, root: Path) -> None:
            root.stat()  # on Windows, watchdog would meet a missing folder in a thread of its own, and die
            self.roots[root] = self._observer.schedule(self, root, recursive=root == self._tree)

        def remove(self, root: Path) -> None:
            if watch := self.roots.pop(root, None):
                self._observer.unschedule(watch)

        def close(self) -> None:
            self._observer.stop()

        def on_any_event(self, event: events.FileSystemEvent) -> None:
            # A file is often replaced by moving a draft onto it.
            for path in (Path(os.fsdecode(name)) for name in (event.src_path, event.dest_path) if name):
                self._on_change(path.name, path.parent.name)
                if isinstance(event, events.DirDeletedEvent) and path in self.roots:
                    self._on_lost(path)
