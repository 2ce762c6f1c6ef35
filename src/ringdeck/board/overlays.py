"""Faces that cover a slot for a moment: the details of a hold, and the notice of a press that failed."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from ringdeck.board import describe
from ringdeck.board.actions import Failed, Focus, Run
from ringdeck.board.faces import Notice
from ringdeck.board.placement import OfButton, OfSession, OfUsage, Subject
from ringdeck.board.slots import SlotId
from ringdeck.model.session import SessionKey

DETAIL_FOR = 4.0
FAILURE_FOR = 2.0
# If the deck is lost under a finger, the release never comes.
LONGEST_HOLD = 10.0
_PRESSES_REMEMBERED = 16

Pressable = OfSession | OfUsage | OfButton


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

    def show_failure(self, failure: Failed, now: float) -> None:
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
