"""What every finger on the decks is doing. Only here do device events become gestures.

A finger that was meant for what its slot showed before makes no gesture. Times are monotonic seconds.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.seating.placement import SlotContent
from ringdeck.model.devices import PRESS_DELAY, Pressed, Released, SlotId, Tapped

_HOLD = 0.5
# If the deck is lost under a finger, the release never comes.
LONGEST_HOLD = 10.0
_MAY_RETURN_FOR = 1.0  # after it has lifted


class Motion(Enum):
    """How far a finger has got. DOWN is followed by TAP, or by HOLD and then LIFT."""

    DOWN = auto()
    TAP = auto()
    HOLD = auto()
    LIFT = auto()


class Gesture(Struct, frozen=True):
    motion: Motion
    slot: SlotId
    content: SlotContent  # what the slot stood for when the finger came down
    since: float


class Fingers:
    def __init__(self) -> None:
        self._down: dict[SlotId, Gesture | None] = {}  # each one's latest. None if it is ignored.
        self._ignored_until: dict[SlotId, float] = {}
        self._touched_at = -math.inf
        self._targets: Mapping[SlotId, object] = {}
        self._retargeted_at: dict[SlotId, float] = {}

    @property
    def gone_at(self) -> float:
        """When the last finger counts as having left the decks."""
        held_until = [gesture.since + LONGEST_HOLD for gesture in self._down.values() if gesture]
        return max([self._touched_at + _MAY_RETURN_FOR, *held_until])

    def count_on(self, slots: Iterable[SlotId]) -> int:
        """Count the fingers that are down on these slots, and not ignored."""
        return sum(bool(self._down.get(slot)) for slot in slots)

    def note_touch(self, now: float) -> None:
        self._touched_at = now

    def follow(self, event: Pressed | Released | Tapped, content: SlotContent) -> Iterator[Gesture]:
        """Yield the gestures that an event makes, on a slot that now stands for `content`."""
        if not isinstance(event, Released):
            since = event.at - _HOLD if isinstance(event, Tapped) and event.held else event.at
            is_ignored = since < self._ignored_until.get(event.slot, -math.inf)
            down = Gesture(Motion.DOWN, event.slot, content, since)
            self._down[event.slot] = None if is_ignored else down
            if not is_ignored:
                yield down
        yield from self.holds_by(event.at)
        if not isinstance(event, Pressed) and event.slot in self._down:
            if gesture := self._down.pop(event.slot):
                # By the device's times, since word of a release may come late.
                yield replace(gesture, motion=Motion.TAP if event.at < gesture.since + _HOLD else Motion.LIFT)
            else:
                self.ignore([event.slot], event.at)  # it may bounce as it comes up, or tap once more

    def holds_by(self, moment: float) -> Iterator[Gesture]:
        """Yield a hold for each finger that has newly rested long enough."""
        for slot, gesture in self._down.items():
            if gesture and gesture.motion is Motion.DOWN and moment >= gesture.since + _HOLD:
                self._down[slot] = hold = replace(gesture, motion=Motion.HOLD)
                yield hold

    def ignore(self, slots: Iterable[SlotId], now: float, seconds: float = PRESS_DELAY) -> None:
        """Ignore the fingers that are on these slots, and those that come down in the next seconds."""
        for slot in slots:
            self._ignored_until[slot] = max(now + seconds, self._ignored_until.get(slot, now))
            if slot in self._down:
                self._down[slot] = None

    def note_targets(self, targets: Mapping[SlotId, object], now: float) -> None:
        """Take in what a hold on each slot would open now."""
        changed = (slot for slot, target in targets.items() if self._targets.get(slot, target) != target)
        self._retargeted_at |= dict.fromkeys(changed, now)
        self._targets = targets

    def was_meant(self, hold: Gesture) -> bool:
        """Tell whether a hold began well after its slot's target last changed."""
        return hold.since >= self._retargeted_at.get(hold.slot, -math.inf) + PRESS_DELAY

    def deadlines(self) -> Iterator[float]:
        yield from (gesture.since + _HOLD for gesture in self._down.values() if gesture)
        yield self.gone_at
