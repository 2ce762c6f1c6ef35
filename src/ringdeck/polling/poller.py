"""The poller decides when each follower is polled, and knows which do not answer. It touches no file."""

import logging
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError, reason
from ringdeck.base.workers import log_crash
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.polling.follower import Follower
from ringdeck.polling.notifier import Notifier
from ringdeck.polling.pool import STUCK_AFTER, ReaderPool

log = logging.getLogger(__name__)

# Why each follower that cannot be read cannot.
Failures = Mapping[Follower[Any], Problem]

# There is a poll even with notifications, since a network folder takes a watch and then says nothing.
WITH_NOTIFICATIONS = 2.0
WITHOUT_NOTIFICATIONS = 0.4
# So many notifications in so short a time are a flood, in which what may lag waits for a poll.
FLOOD = 20
_FLOOD_WITHIN = 1.0
IN_A_FLOOD = 0.85
# With the wait for the next poll, a hung file shows within 5 s.
READ_TIMEOUT = 1.8
# A first read can have much to do, and no old number stands while it lasts.
FIRST_READ_TIMEOUT = 3.5


class PollState:
    """How the polls of one follower go. There is never more than one under way."""

    def __init__(self, follower: Follower[Any]) -> None:
        self.follower = follower
        self.is_requested = True  # any thread sets it; the source's thread clears it
        self.queued_at: float | None = None  # the source's thread sets it; the reader clears it
        # Only the reader writes these.
        self.began_at: float | None = None
        self.current_as_of = -math.inf
        self.failure: Problem | None = None

    def poll(self, on_change: Callable[[bool], None]) -> None:
        """Poll the follower on a reader's thread, and keep any failure. A change may be one that can wait."""
        now = self.began_at = time.monotonic()
        follower = self.follower
        before = follower.value
        try:
            if follower.poll(now):
                on_change(before is not None and follower.moves_only_numbers(before, follower.value))
            self.failure = None
        except (OSError, UserError) as error:
            self.failure = Problem(ProblemKind.UNREADABLE, self.follower.subject, reason(error))
        except Exception as error:  # noqa: BLE001 (what one session's files provoke must cost no other)
            crash = Problem(ProblemKind.CRASHED, self.follower.subject, type(error).__name__)
            if crash != self.failure:
                log_crash("reader", error)
            self.failure = crash
        self.current_as_of = now
        self.began_at = self.queued_at = None

    def problem(self, now: float, last_start: float) -> Problem | None:
        """Return why the value cannot be trusted, if so. Waiting in a queue that moves is no reason."""
        if (queued_at := self.queued_at) is not None:
            waited = now - (self.began_at or max(queued_at, last_start))
            if waited > (FIRST_READ_TIMEOUT if self.follower.value is None else READ_TIMEOUT):
                return Problem(ProblemKind.NOT_ANSWERING, self.follower.subject)
        return self.failure


class Poller:
    """Has followers polled by a pool of readers: all of them now and then, and each when it is notified.

    It belongs to the source's thread, which `wake` wakes. Any thread may call `request_poll`.
    """

    def __init__(self, wake: Callable[[], None], tree: Path | None) -> None:
        """Most watched folders will be in `tree`. With None, no notifications are asked for."""
        self.problems: Failures = {}
        self._wake = wake
        self._pool = ReaderPool(on_idle=wake)
        self._states: dict[Follower[Any], PollState] = {}  # replaced whole, as is the next
        self._by_name: dict[str, list[PollState]] = {}
        self._watches: list[object] = []
        self._by_owner: dict[object, list[Follower[Any]]] = {}
        self._polled_all_at = -math.inf
        self._has_changed = False  # readers set it
        self._has_waiting_change = False  # and this, for a change that the next poll of all will show
        self._is_lagging = False  # they and the notifier's thread set it
        self._notified_at: deque[float] = deque([-math.inf] * FLOOD, maxlen=FLOOD)  # the notifier's to fill
        self._notifier = Notifier(tree, self._on_notification) if tree else None

    def follow(self, followers: Iterable[Follower[Any]], owner: object = None) -> None:
        """Poll these from now on, in place of those that the same owner has named before."""
        self._by_owner[owner] = list(followers)
        before = self._states
        self._states = {
            follower: before.get(follower) or PollState(follower)
            for owned in self._by_owner.values()
            for follower in owned
        }
        watches: list[object] = [(follower, follower.watches) for follower in self._states]
        if self._notifier and watches != self._watches:
            self._watches = watches
            self._watch_folders(self._notifier)

    def request_poll(self, *followers: Follower[Any]) -> None:
        """Have these followers polled soon, or all if none is named."""
        states = self._states
        for follower in followers or states:
            if follower in states:
                states[follower].is_requested = True
        self._wake()

    def current_as_of(self, now: float) -> float:
        """Return the time since which every follower that answers has been polled."""
        answering = (state for follower, state in self._states.items() if follower not in self.problems)
        return min((state.current_as_of for state in answering), default=now)

    def pop_changed(self, now: float) -> bool:
        """Say whether any follower's value or problem has changed since the last call."""
        if has_changed := self._has_changed:
            self._has_changed = False
        problems = {
            follower: problem
            for follower, state in self._states.items()
            if (state.queued_at or state.failure) and (problem := state.problem(now, self._pool.last_start))
        }
        if problems == self.problems:
            return has_changed
        log.debug("Readers that do not answer: %d", len(problems))
        self.problems = problems
        return True

    def start_due_polls(self, now: float) -> float:
        """Start the polls that are due, and return the seconds until this should be called again."""
        states = self._states.values()
        if now >= self._polled_all_at + self._seconds_between_polls():
            self._polled_all_at = now
            self._is_lagging = False
            if self._has_waiting_change:
                self._has_waiting_change = False
                self._has_changed = True
            for state in states:
                state.is_requested = True
        if due := [state for state in states if state.is_requested and state.queued_at is None]:
            for state in due:
                state.is_requested = False
                state.queued_at = now
            self._pool.submit(*(partial(state.poll, self._note_change) for state in due))
        self._pool.grow_if_stuck(now)
        if due or any(state.queued_at and state.follower not in self.problems for state in states):
            return STUCK_AFTER
        return self._polled_all_at + self._seconds_between_polls() - now

    def close(self) -> None:
        self._pool.close()
        if self._notifier:
            self._notifier.close()

    def _seconds_between_polls(self) -> float:
        if not (self._notifier and self._notifier.is_working):
            return WITHOUT_NOTIFICATIONS
        return IN_A_FLOOD if self._is_lagging else WITH_NOTIFICATIONS

    def _watch_folders(self, notifier: Notifier) -> None:
        all_folders: set[Path] = set()
        by_name = defaultdict(list)
        for follower, state in self._states.items():
            folders, names = follower.watches
            all_folders |= folders
            for name in names:
                by_name[name].append(state)
        self._by_name = by_name
        notifier.watch(frozenset(all_folders))

    def _note_change(self, may_wait: bool) -> None:
        if may_wait and self._is_flood(time.monotonic()):
            self._has_waiting_change = self._is_lagging = True
        else:
            self._has_changed = True

    def _is_flood(self, now: float) -> bool:
        return now - self._notified_at[0] < _FLOOD_WITHIN

    def _on_notification(self, *names: str) -> None:
        """Request polls for a changed file, named with its folder; for every file, if there is no name."""
        if not names:
            self.request_poll()
            return
        now = time.monotonic()
        is_flood = self._is_flood(now)
        self._notified_at.append(now)
        # By name alone, since a path has many spellings.
        for state in (state for name in names for state in self._by_name.get(name, ())):
            if is_flood and state.follower.may_lag(now):
                if not self._is_lagging:
                    self._is_lagging = True
                    self._wake()
            elif not state.is_requested:
                state.is_requested = True
                self._wake()
