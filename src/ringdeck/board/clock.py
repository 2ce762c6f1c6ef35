"""Spans of time as a key words them."""

import math

MINUTE = 60
_HOUR = 60 * MINUTE
_DAY = 24 * _HOUR


class Clock:
    """Words spans from one moment of the wall clock, and notes when the first of them will read otherwise."""

    def __init__(self, wall: float) -> None:
        self.wall = wall
        self.changes_in = math.inf

    def since(self, moment: float) -> str:
        """Never below zero, since a remote's clock may be ahead."""
        seconds = max(0, self.wall - moment)
        unit, sign = next((pair for pair in ((_DAY, "d"), (_HOUR, "h")) if seconds >= pair[0]), (MINUTE, "m"))
        self.expires_in(unit - seconds % unit)
        return f"{min(seconds // unit, 999):.0f}{sign}" if seconds >= MINUTE else "<1m"

    def until(self, moment: float) -> str:
        seconds = max(0, moment - self.wall)
        self.expires_in(seconds % MINUTE or MINUTE)
        hours, minutes = divmod(math.ceil(seconds / MINUTE), 60)
        if hours >= 24:
            return f"{min(hours // 24, 999)}d {hours % 24}h"
        return f"{hours}h{minutes:02}" if hours else f"{minutes}m"

    def expires_in(self, seconds: float) -> None:
        self.changes_in = min(self.changes_in, seconds)
