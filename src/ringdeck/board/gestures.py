"""Tells a tap from a hold, by the times at which the surface saw the finger come and go."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.placement import OfSession, OfUsage
from ringdeck.board.slots import SlotId

HOLD = 0.5


class Grip(Struct, frozen=True):
    """A finger on a slot, and what the slot showed when it came down."""

    slot: SlotId
    subject: OfSession | OfUsage
    since: float
    is_hold: bool = False


class Gestures:
    def __init__(self) -> None:
        self._grips: dict[SlotId, Grip] = {}

    def press(self, grip: Grip) -> None:
        self._grips[grip.slot] = grip

    def release(self, slot: SlotId) -> Grip | None:
        return self._grips.pop(slot, None)

    def forget(self, slots: Collection[SlotId]) -> None:
        self._grips = {slot: grip for slot, grip in self._grips.items() if slot not in slots}

    def next_hold(self, now: float) -> Grip | None:
        """A grip that has become a hold by now. Each is given once."""
        for slot, grip in self._grips.items():
            if not grip.is_hold and now >= grip.since + HOLD:
                self._grips[slot] = replace(grip, is_hold=True)
                return grip
        return None

    def timers(self) -> Iterator[float]:
        return (grip.since + HOLD for grip in self._grips.values() if not grip.is_hold)
