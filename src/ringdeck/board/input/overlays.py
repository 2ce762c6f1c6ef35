"""What a press leaves on its slot for a moment: details, or word of how it ended."""

from collections import deque
from collections.abc import Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.seating.placement import SessionContent, SlotContent
from ringdeck.board.text import describe
from ringdeck.model.actions import ActionEnded, Focus, Run
from ringdeck.model.devices import SlotId
from ringdeck.model.faces import Notice
from ringdeck.model.focus import Reach
from ringdeck.model.session import SessionKey

_DETAIL_FOR = 4.0
_NOTICE_FOR = 2.0
_PRESSES_REMEMBERED = 16


class Overlay(Struct, frozen=True):
    content: SlotContent
    until: float
    notice: Notice | None = None  # None: the content's details, which stay live


class Overlays:
    def __init__(self) -> None:
        self.shown: dict[SlotId, Overlay] = {}
        self._presses: deque[tuple[Focus | Run, SlotId, SlotContent]] = deque(maxlen=_PRESSES_REMEMBERED)

    def linger(self, slot: SlotId, content: SlotContent, now: float) -> None:
        """Show details a little longer, now that the finger has left them."""
        self.shown[slot] = replace(self.shown.get(slot, Overlay(content, now)), until=now + _DETAIL_FOR)

    def note_press(self, action: Focus | Run, slot: SlotId, content: SlotContent) -> None:
        """Remember where an action was asked for, so that its outcome can show there later."""
        self.shown.pop(slot, None)
        self._presses.append((action, slot, content))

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
                self.shown[slot] = Overlay(content, now + _NOTICE_FOR, notice)

    def expire(
        self, now: float, beneath: Mapping[SlotId, SlotContent], sessions: Collection[SessionKey]
    ) -> None:
        """Drop each overlay whose time is up, or whose slot has since gone to someone else."""
        for slot, overlay in list(self.shown.items()):
            content = overlay.content
            is_ranked = isinstance(content, SessionContent) and content.is_ranked and content.key in sessions
            if now >= overlay.until or slot not in beneath or not (is_ranked or content == beneath[slot]):
                del self.shown[slot]
