"""Keeps a watch on each wanted folder, from a thread of its own: setting one can hang too."""

import logging
import math
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ringdeck.base.errors import reason
from ringdeck.base.workers import Worker

if TYPE_CHECKING:
    from ringdeck.sources.polling.watches import Watches

log = logging.getLogger(__name__)

_RETRY_AFTER = 30.0


class Notifier:
    def __init__(self, tree: Path) -> None:
        """Many of the folders will be in `tree`, which some systems can watch as a whole."""
        self._tree = tree
        self._wanted: frozenset[Path] = frozenset()
        self._covered: frozenset[Path] | None = None
        self._lost: deque[Path] = deque()
        self._watches: Watches | None = None
        self._worker = Worker("file notification", self._update, last_step=self._stop_watching)

    def start(self, on_change: Callable[..., None]) -> None:
        """`on_change` gets the names of a file and of its folder, or none if anything may have changed."""
        self._on_change = on_change
        self._worker.start()

    @property
    def covers_all(self) -> bool:
        return self._covered is self._wanted

    def watch(self, folders: frozenset[Path]) -> None:
        if folders != self._wanted:
            self._wanted = folders
            self._worker.wake()

    def close(self) -> None:
        self._worker.stop()

    def _update(self) -> float:
        wanted = self._wanted
        self._covered = None
        try:
            self._set_watches(wanted)
        except OSError as error:
            log.debug("Polling faster, since a folder cannot be watched: %s", reason(error))
            self._on_change()
            return _RETRY_AFTER
        self._covered = wanted
        self._on_change()  # whatever was written before its watch was set
        return math.inf

    def _set_watches(self, folders: frozenset[Path]) -> None:
        if self._watches is None:
            from ringdeck.sources.polling.watches import Watches  # only what stays pays for watchdog

            self._watches = Watches(self._tree, self._on_change, self._on_lost)
        watches = self._watches
        while self._lost:
            watches.remove(self._lost.popleft())
        roots = {watches.root_of(folder) for folder in folders}
        for root in watches.roots.keys() - roots:
            watches.remove(root)
        for root in roots - watches.roots.keys():
            try:
                watches.add(root)
            except FileNotFoundError:
                continue  # a poll will find it, and then the wanted folders change

    def _on_lost(self, root: Path) -> None:
        """It was deleted or moved, and another may have its name by now."""
        self._lost.append(root)
        self._worker.wake()

    def _stop_watching(self) -> None:
        if self._watches:
            self._watches.close()
