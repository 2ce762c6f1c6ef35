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

    def expire(self, now: float, sessions: Collection[SessionKey]) -> None:
        self.shown = {
            slot: overlay
            for slot, overlay in self.shown.items()
            if now < overlay.until
            and (not isinstance(overlay.content, SessionContent) or overlay.content.key in sessions)
        }

    def covering(self, contents: Mapping[SlotId, SlotContent]) -> dict[SlotId, Overlay]:
        """Return the overlays, but for those whose slot has since gone to someone else."""
        return {
            slot: overlay
            for slot, overlay in self.shown.items()
            if slot in contents and (_is_ranked(overlay.content) or overlay.content == contents[slot])
        }


def _is_ranked(content: SlotContent) -> bool:
    return isinstance(content, SessionContent) and content.is_ranked
