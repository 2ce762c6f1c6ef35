"""Polls for everyone while nothing happens. Waking a thread costs as much as thirty `stat` calls."""

import math
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from ringdeck.base.watched import Stamps
from ringdeck.base.workers import Worker
from ringdeck.sources.following.follower import Follower
from ringdeck.sources.following.pace import Pace
from ringdeck.sources.following.shortcut import Shortcut

_STUCK_AFTER = 0.1


class _Round:
    """All that the followers last saw, each file once."""

    def __init__(self, followers: Collection[Follower[Any]], replaced_in: Path) -> None:
        self.followers = list(followers)
        self.live = Shortcut(Stamps.merged(follower.live.stamps for follower in followers), replaced_in)
        self.slow = Shortcut(Stamps.merged(follower.slow.stamps for follower in followers), replaced_in)


class Sentry:
    """One thread and one loop. It reads nothing: at the first difference it hands the watch back."""

    def __init__(self, pace: Pace, alert: Callable[[], None], replaced_in: Path) -> None:
        self._replaced_in = replaced_in
        self._pace = pace
        self._alert = alert
        self._round: _Round | None = None
        self._worker = Worker("sentry", self._walk)
        self._worker.start()

    @property
    def is_on_watch(self) -> bool:
        return self._round is not None

    def take_over(self, followers: Collection[Follower[Any]], now: float) -> None:
        if not self._worker.busy_for(now):
            self._round = _Round(followers, self._replaced_in)
            self._worker.wake()

    def stand_down(self) -> None:
        self._round = None

    def check(self, now: float) -> None:
        """From outside, since a stuck sentry can tell nobody."""
        if self._round and (self._worker.busy_for(now) > _STUCK_AFTER or self._worker.crash):
            self._hand_back()

    def close(self) -> None:
        self._worker.stop()

    def _walk(self) -> float:
        if (files := self._round) is None:
            return math.inf
        now = time.monotonic()
        if self._pace.take_poll(now, is_notified=True) and (
            files.live.differ()
            or (self._pace.take_thorough(now) and files.slow.differ())
            or any(follower.is_due(now) for follower in files.followers)
        ):
            self._hand_back()
            return math.inf
        return self._pace.until_poll(now, is_notified=True)

    def _hand_back(self) -> None:
        self._pace.poll_now()
        self._round = None
        self._alert()
