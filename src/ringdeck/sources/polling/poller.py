"""Decides when each follower is looked at, and knows which do not answer. It touches no file itself."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ringdeck.base.sentry import Post
from ringdeck.model.problems import Problem
from ringdeck.sources.polling.crew import TIMEOUT, Crew
from ringdeck.sources.polling.follower import Follower, Visits
from ringdeck.sources.polling.lull import Lull
from ringdeck.sources.polling.notifier import Notifier
from ringdeck.sources.polling.pace import Pace

log = logging.getLogger(__name__)


class Poller:
    """`follow` and `step` are for one thread, which `wake` wakes. With no `notifier`, it only polls."""

    def __init__(self, wake: Callable[[], None], notifier: Notifier | None, replaced_in: Path) -> None:
        """The files in `replaced_in` are only ever replaced whole, which makes them cheaper to poll."""
        self.crew = Crew("reader", wake)
        self.troubles: dict[Follower[Any], Problem] = {}
        self._wake = wake
        self._notifier = notifier
        self._visits: dict[Follower[Any], Visits] = {}
        self._by_name: dict[str, list[Visits]] = {}
        self._has_news = False
        self._pace = Pace()
        self._is_resting = False  # in a flood, when the next step comes soon by itself
        self._replaced_in = replaced_in
        self._post = Post(self._end_lull)
        if notifier:
            notifier.start(self._notice)

    def follow(self, followers: Iterable[Follower[Any]]) -> None:
        self._post.take_back()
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
            if thorough:
                visits.wanted_thorough = True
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
        self._is_resting = False
        is_notified = self._notifier is not None and self._notifier.covers_all
        if not (is_notified and self._is_at_rest()):
            self._post.take_back()
        if self._post.is_guarded:
            self.crew.relieve(now)
            return TIMEOUT if self.crew.has_backlog else math.inf
        if is_poll := self._pace.take_poll(now, is_notified):
            self._want_all(thorough=self._pace.take_thorough(now))
        due = [visits for visits in self._visits.values() if visits.wanted and visits.queued_at is None]
        self._is_resting = bool(due) and not (is_poll or self._pace.take_turn(now, len(due)))
        if due and not self._is_resting:
            for visits in due:
                visits.queued_at = now
            self.crew.submit(*[partial(self._look, visits) for visits in due])
        self.crew.relieve(now)
        if due or self._is_busy():
            return TIMEOUT
        if is_notified and self._is_at_rest():
            self._post.hand_over(Lull(self._visits, self._pace, self._replaced_in).is_over)
        return math.inf if self._post.is_guarded else self._pace.until_poll(now, is_notified)

    def close(self) -> None:
        self.crew.close()
        self._post.take_back()
        if self._notifier:
            self._notifier.close()

    def _end_lull(self) -> None:
        self._pace.poll_now()
        self._wake()

    def _want_all(self, thorough: bool) -> None:
        for visits in self._visits.values():
            visits.wanted = True
            if thorough:
                visits.wanted_thorough = True

    def _is_at_rest(self) -> bool:
        return all(visits.is_at_rest for visits in self._visits.values())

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
                if not self._is_resting:
                    self._wake()
