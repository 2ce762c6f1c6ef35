"""This holds what a press leaves behind: a key that is down, and the face that covers it for a moment."""

from collections.abc import Collection, Iterator

from msgspec import Struct

from ringdeck.board.seating.placement import CommandButton, SessionContent, SlotContent, UsageContent
from ringdeck.board.text import describe
from ringdeck.model.actions import ActionEnded, Focus, Run
from ringdeck.model.devices import SlotId
from ringdeck.model.faces import Notice
from ringdeck.model.focus import Reach
from ringdeck.model.session import SessionKey

HOLD = 0.5
DETAIL_FOR = 4.0
NOTICE_FOR = 2.0
# If the deck is lost under a finger, the release never comes.
LONGEST_HOLD = 10.0
_PRESSES_REMEMBERED = 16

Pressable = SessionContent | UsageContent | CommandButton


class HeldKey(Struct, frozen=True):
    """This records a finger on a slot, and what the slot showed when it came down."""

    slot: SlotId
    content: SessionContent | UsageContent
    since: float
    is_hold: bool = False
    notice: Notice | None = None  # that the hold shows in place of details


class Overlay(Struct, frozen=True):
    """An overlay covers a slot for a moment, with details or with the outcome of a press."""

    content: Pressable
    until: float
    notice: Notice | None = None  # None: the content's details, which stay live


class Overlays:
    def __init__(self) -> None:
        self._overlays: dict[SlotId, Overlay] = {}
        self._presses: list[tuple[Focus | Run, SlotId, Pressable]] = []

    def show_details(self, slot: SlotId, content: Pressable, until: float, notice: Notice | None) -> None:
        self._overlays[slot] = Overlay(content, until, notice)

    def note_press(self, action: Focus | Run, slot: SlotId, content: Pressable) -> None:
        """Remember where an action was asked for, so that its outcome can show there later."""
        self._overlays.pop(slot, None)
        self._presses = [(action, slot, content), *self._presses][:_PRESSES_REMEMBERED]

    def show_outcome(self, ended: ActionEnded, now: float) -> None:
        """Say on the pressed slot that a press got only near, or nowhere. One that got there says nothing."""
        if ended.outcome.reach is Reach.THERE:
            return
        if ended.outcome.reach is Reach.NEAR:
            notice = describe.PICK_THE_TAB
        else:
            notice = describe.CANNOT_FOCUS if isinstance(ended.action, Focus) else describe.PRESS_FAILED
        for action, slot, content in self._presses:
            if action is ended.action:
                self._overlays[slot] = Overlay(content, now + NOTICE_FOR, notice)

    def expire(self, now: float, sessions: Collection[SessionKey]) -> None:
        self._overlays = {
            slot: overlay
            for slot, overlay in self._overlays.items()
            if now < overlay.until
            and (not isinstance(overlay.content, SessionContent) or overlay.content.key in sessions)
        }

    def covering(self, slot: SlotId, beneath: SlotContent) -> Overlay | None:
        """Return a slot's overlay, unless the slot has since gone to someone else."""
        overlay = self._overlays.get(slot)
        if overlay is None:
            return None
        is_ranked = isinstance(overlay.content, SessionContent) and overlay.content.is_ranked
        return overlay if is_ranked or overlay.content == beneath else None

    def deadlines(self) -> Iterator[float]:
        return (overlay.until for overlay in self._overlays.values())
