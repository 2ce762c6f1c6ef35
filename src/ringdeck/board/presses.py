"""This tells a tap from a hold, and keeps the faces that cover a slot for a moment after either."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board import describe
from ringdeck.board.actions import ActionFailed, Focus, Run
from ringdeck.board.devices import SlotId
from ringdeck.board.faces import Notice
from ringdeck.board.placement import OfButton, OfSession, OfUsage, Subject
from ringdeck.model.session import SessionKey

HOLD = 0.5

DETAIL_FOR = 4.0
FAILURE_FOR = 2.0
# If the deck is lost under a finger, the release never comes.
LONGEST_HOLD = 10.0
_PRESSES_REMEMBERED = 16

Pressable = OfSession | OfUsage | OfButton


class HeldKey(Struct, frozen=True):
    """A finger on a slot, and what the slot showed when it came down."""

    slot: SlotId
    subject: OfSession | OfUsage
    since: float
    is_hold: bool = False


class Gestures:
    def __init__(self) -> None:
        self._held_keys: dict[SlotId, HeldKey] = {}

    def press(self, held: HeldKey) -> None:
        self._held_keys[held.slot] = held

    def release(self, slot: SlotId) -> HeldKey | None:
        return self._held_keys.pop(slot, None)

    def forget(self, slots: Collection[SlotId]) -> None:
        self._held_keys = {slot: held for slot, held in self._held_keys.items() if slot not in slots}

    def next_hold(self, now: float) -> HeldKey | None:
        """A held that has become a hold by now. Each is given once."""
        for slot, held in self._held_keys.items():
            if not held.is_hold and now >= held.since + HOLD:
                self._held_keys[slot] = replace(held, is_hold=True)
                return held
        return None

    def timers(self) -> Iterator[float]:
        return (held.since + HOLD for held in self._held_keys.values() if not held.is_hold)


class Overlay(Struct, frozen=True):
    subject: Pressable
    until: float
    notice: Notice | None = None  # None: the subject's details, which stay live


class Overlays:
    def __init__(self) -> None:
        self._overlays: dict[SlotId, Overlay] = {}
        self._presses: list[tuple[Focus | Run, SlotId, Pressable]] = []

    def show_details(self, slot: SlotId, subject: Pressable, until: float) -> None:
        self._overlays[slot] = Overlay(subject, until)

    def note_press(self, action: Focus | Run, slot: SlotId, subject: Pressable) -> None:
        """So that its failure, which can take seconds, finds the slot."""
        self._overlays.pop(slot, None)
        self._presses = [(action, slot, subject), *self._presses][:_PRESSES_REMEMBERED]

    def show_failure(self, failure: ActionFailed, now: float) -> None:
        notice = describe.CANNOT_FOCUS if isinstance(failure.action, Focus) else describe.PRESS_FAILED
        for action, slot, subject in self._presses:
            if action is failure.action:
                self._overlays[slot] = Overlay(subject, now + FAILURE_FOR, notice)

    def expire(self, now: float, sessions: Collection[SessionKey]) -> None:
        self._overlays = {
            slot: overlay
            for slot, overlay in self._overlays.items()
            if now < overlay.until
            and (not isinstance(overlay.subject, OfSession) or overlay.subject.key in sessions)
        }

    def on(self, slot: SlotId, beneath: Subject) -> Overlay | None:
        """None once the slot is another's. One that only points at a session moves on with the press."""
        overlay = self._overlays.get(slot)
        if overlay is None:
            return None
        is_passing = isinstance(overlay.subject, OfSession) and overlay.subject.is_passing
        return overlay if is_passing or overlay.subject == beneath else None

    def timers(self) -> Iterator[float]:
        return (overlay.until for overlay in self._overlays.values())
