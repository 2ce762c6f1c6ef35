"""How often files are looked at."""

import math

from ringdeck.base.sentry import ROUND_EVERY

# Polling is the truth, since a network folder takes a watch and then says nothing.
WITH_NOTIFICATIONS = ROUND_EVERY
WITHOUT_NOTIFICATIONS = 0.2
_THOROUGH_AFTER = 1.75  # either pace makes that less than 2 s
# After each turn the board goes over every session, so a flood is served in batches. Each look is paid
# for with a rest, but only once the credit is spent: a few notifications are served at once.
_REST_PER_LOOK = 0.05
_LONGEST_REST = WITHOUT_NOTIFICATIONS
_CREDIT = 2.0


class Pace:
    """Each `take_` says whether it is time for that, and counts it as done."""

    def __init__(self) -> None:
        self._polled_at = -math.inf
        self._thorough_at = -math.inf
        self._next_turn = -math.inf

    def until_poll(self, now: float, is_notified: bool) -> float:
        return self._polled_at + (WITH_NOTIFICATIONS if is_notified else WITHOUT_NOTIFICATIONS) - now

    def take_poll(self, now: float, is_notified: bool) -> bool:
        if is_time := self.until_poll(now, is_notified) <= 0:
            self._polled_at = now
        return is_time

    def note_poll(self, now: float) -> None:
        self._polled_at = now

    def take_thorough(self, now: float) -> bool:
        if is_time := now >= self._thorough_at + _THOROUGH_AFTER:
            self._thorough_at = now
        return is_time

    def take_turn(self, now: float, looks: int) -> bool:
        if is_time := now >= self._next_turn:
            rest = min(_LONGEST_REST, looks * _REST_PER_LOOK)
            self._next_turn = max(self._next_turn, now - _CREDIT) + rest
        return is_time

    def poll_now(self) -> None:
        self._polled_at = -math.inf
        self._thorough_at = -math.inf
