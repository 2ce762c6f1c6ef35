"""Removes the snapshots of ended sessions, from a thread of its own."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from ringdeck.base.workers import Worker
from ringdeck.sources.claude.conversation import remove_ended
from ringdeck.sources.claude.sessions.finder import SessionList
from ringdeck.sources.source import wait_until

_WORTH_WAITING = 0.5


class SnapshotCleaner:
    """One for all config folders, since a snapshot need not say whose it is."""

    def __init__(self) -> None:
        self._rolls: Mapping[Path, SessionList] = {}
        self._tidied_for: Mapping[Path, SessionList] = self._rolls
        self._listed_at: list[float] = []
        self._worker = Worker("snapshots", self._remove_old_snapshots)
        self._worker.start()

    def offer(self, rolls: Mapping[Path, SessionList | None]) -> None:
        """It tidies after each listing, once every folder's sessions are known."""
        known = {path: roll for path, roll in rolls.items() if roll and roll.listings >= roll.listings_needed}
        listed_at = [roll.listed_at for roll in known.values()]
        if len(known) == len(rolls) and listed_at != self._listed_at:
            self._listed_at = listed_at
            self._rolls = known
            self._worker.wake()

    def settle(self) -> None:
        deadline = time.monotonic() + _WORTH_WAITING
        wait_until(lambda: self._tidied_for is self._rolls or time.monotonic() > deadline)

    def close(self) -> None:
        self._worker.stop()

    def _remove_old_snapshots(self) -> float:
        if rolls := self._rolls:
            live = [entry for roll in rolls.values() for entry in roll.live]
            remove_ended(rolls, live, saved_before=min(roll.listed_at for roll in rolls.values()))
            self._tidied_for = rolls
        return math.inf
