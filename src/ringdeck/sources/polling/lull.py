"""What the sentry checks for a poller while nothing happens."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from ringdeck.base.watched import Stamps
from ringdeck.sources.polling.follower import Follower
from ringdeck.sources.polling.pace import Pace
from ringdeck.sources.polling.shortcut import Shortcut


class Lull:
    """All that the followers last saw, each file once. It reads nothing, and ends at the first difference."""

    def __init__(self, followers: Collection[Follower[Any]], pace: Pace, replaced_in: Path) -> None:
        self._followers = list(followers)
        self._pace = pace
        self._live = Shortcut(Stamps.merged(follower.live.stamps for follower in followers), replaced_in)
        self._slow = Shortcut(Stamps.merged(follower.slow.stamps for follower in followers), replaced_in)

    def is_over(self, now: float) -> bool:
        self._pace.note_poll(now)
        return (
            self._live.differ()
            or (self._pace.take_thorough(now) and self._slow.differ())
            or any(follower.is_due(now) for follower in self._followers)
        )
