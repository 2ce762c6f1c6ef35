"""The backlight starts at the config's brightness, follows a dial, and dims when nothing happens."""

import math

from ringdeck.config.values import Config

DIMMED = 8
READABLE = 40
_DIAL_STEP = 5


class Backlight:
    def __init__(self, config: Config, now: float) -> None:
        self._config = config
        self._level = config.brightness
        self._active_at = now

    def configure(self, config: Config, now: float) -> None:
        """Apply a new config. What the dial has set stays, unless the config's brightness changes."""
        if config.brightness != self._config.brightness:
            self._level = config.brightness
        self._config = config
        self.wake(now)

    @property
    def dims_at(self) -> float:
        return self._active_at + (self._config.dim_after or math.inf)

    def brightness(self, now: float, is_needed: bool) -> int:
        """Return the brightness. While a session waits unseen, its key must show across the room."""
        if now < self.dims_at:
            return self._level
        return min(READABLE, self._level) if is_needed else min(DIMMED, self._level // 2)

    def wake(self, now: float) -> None:
        """Undo any dimming, and start the wait for it afresh."""
        self._active_at = now

    def keep_awake(self, now: float) -> None:
        """Put off the dimming, but do not light a deck that is already dim."""
        if now < self.dims_at:
            self.wake(now)

    def turn(self, ticks: int) -> None:
        self._level = min(100, max(_DIAL_STEP, self._level + ticks * _DIAL_STEP))
