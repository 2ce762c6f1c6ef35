"""Decides when each follower is looked at, and knows which do not answer. It touches no file itself."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from ringdeck.model.problems import Problem
from ringdeck.sources.following.crew import PATIENCE, Crew
from ringdeck.sources.following.follower import Follower, Visits
from ringdeck.sources.following.notifier import Notifier

log = logging.getLogger(__name__)

# Polling is the truth, since a network folder takes a watch and then says nothing.
WITH_NOTIFICATIONS = 0.95
WITHOUT_NOTIFICATIONS = 0.2
_THOROUGH_AFTER = 1.75  # either pace makes that less than 2 s
# A few notifications are served at once. A flood is served this often, in batches.
_FLOOD_PACE = 0.05
_BURST = 10


class Poller:
    """`follow` and `step` are for one thread, which `wake` wakes. With no `notifier`, it only polls."""

    def __init__(self, wake: Callable[[], None], notifier: Notifier | None) -> None:
        self.crew = Crew("reader", wake)
        self.troubles: dict[Follower[Any], Problem] = {}
        self._wake = wake
        self._notifier = notifier
        self._visits: dict[Follower[Any], Visits] = {}
        self._by_name: dict[str, list[Visits]] = {}
        self._has_news = False
        self._pace = _Pace()
        if notifier:
            notifier.start(self._notice)

    def follow(self, followers: Iterable[Follower[Any]]) -> None:
        before = self._visits
        self._visits = {follower: before.get(follower) or Visits(follower) for follower in followers}
        by_name = defaultdict(list)
        for follower, visits in self._visits.items():
            for name in follower.interest.names:
                by_name[name].append(visits)
        self._by_name = by_name
        if self._notifier:
            self._notifier.watch(frozenset().union(*(each.interest.folders for each in self._visits)))

    def stir(self, follower: Follower[Any], thorough: bool = False) -> None:
        """Asks for a look soon. Any thread may."""
        if visits := self._visits.get(follower):
            visits.wanted_thorough |= thorough
            visits.wanted = True
            self._wake()

    def has_looked(self, follower: Follower[Any], since: float) -> bool:
        """Whether a thorough look has been made since then, or is not worth waiting for."""
        visits = self._visits.get(follower)
        return visits is None or visits.thorough_at >= since or follower in self.troubles

    def take_news(self, now: float) -> bool:
        """Whether any follower's value or trouble has changed since the last call."""
        has_news = self._has_news
        if has_news:
            self._has_news = False
        troubles = {
            follower: trouble
            for follower, visits in self._visits.items()
            if (visits.queued_at or follower.crash) and (trouble := visits.trouble(now, self.crew.moved_at))
        }
        if troubles == self.troubles:
            return has_news
        log.debug("Readers that do not answer: %d", len(troubles))
        self.troubles = troubles
        return True

    def step(self, now: float) -> float:
        """Starts the looks that are due. Returns the seconds until it should be called again."""
        is_notified = self._notifier is not None and self._notifier.covers_all
        interval = WITH_NOTIFICATIONS if is_notified else WITHOUT_NOTIFICATIONS
        if is_poll := self._pace.take_poll(now, interval):
            thorough = self._pace.take_thorough(now)
            for visits in self._visits.values():
                visits.wanted = True
                if thorough:
                    visits.wanted_thorough = True
        due = [visits for visits in self._visits.values() if visits.wanted and visits.queued_at is None]
        if due and (is_poll or self._pace.take_turn(now)):
            for visits in due:
                visits.queued_at = now
            self.crew.submit(*[partial(self._look, visits) for visits in due])
        self.crew.relieve(now)
        return PATIENCE if due or self._is_busy() else self._pace.polled_at + interval - now

    def close(self) -> None:
        self.crew.close()
        if self._notifier:
            self._notifier.close()

    def _is_busy(self) -> bool:
        return self.crew.has_backlog or any(
            visits.queued_at and follower not in self.troubles for follower, visits in self._visits.items()
        )

    def _look(self, visits: Visits) -> None:
        if visits.look():
            self._has_news = True

    def _notice(self, *names: str) -> None:
        """Of a file and its folder; none if anything may have changed. Paths have many spellings."""
        named = [visits for name in names for visits in self._by_name.get(name, ())]
        for visits in named if names else self._visits.values():
            if not visits.wanted:
                visits.wanted = True
                self._wake()


class _Pace:
    """Each `take_` says whether it is time for that, and counts it as done."""

    def __init__(self) -> None:
        self.polled_at = -math.inf
        self._thorough_at = -math.inf
        self._next_turn = -math.inf

    def take_poll(self, now: float, interval: float) -> bool:
        if is_time := now >= self.polled_at + interval:
            self.polled_at = now
        return is_time

    def take_thorough(self, now: float) -> bool:
        if is_time := now >= self._thorough_at + _THOROUGH_AFTER:
            self._thorough_at = now
        return is_time

    def take_turn(self, now: float) -> bool:
        if is_time := now >= self._next_turn:
            self._next_turn = max(self._next_turn, now - _BURST * _FLOOD_PACE) + _FLOOD_PACE
        return is_time
