"""A view covers one device's keys, with a request or a menu. This decides which presses on it count.

Times are monotonic seconds.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.seating.placement import SessionContent
from ringdeck.model.actions import Focus
from ringdeck.model.acts import ActKind
from ringdeck.model.devices import Device, Pressed, Released, Shape, Slot, SlotId, ViewSent
from ringdeck.model.faces import Face, TextMetricsFor
from ringdeck.model.requests import Answer, Request
from ringdeck.model.session import SessionKey

# A finger that comes down sooner after the keys have changed was meant for what they showed before.
PRESS_DELAY = 0.4
_SLOWEST_REDRAW = 3.0
_LOWEST_TEXT_PANEL = 72  # in pixels: text on a Neo's bar would be too small to read


class Move(Enum):
    """A move is a press in a view that neither answers nor acts."""

    BACK = auto()
    TURN_PAGE = auto()
    TAP = auto()  # does what a tap on the session's key does


class Offer(Struct, frozen=True):
    """An offer is one act that a menu can start."""

    kind: ActKind
    text: str = ""


class Menu(Struct, frozen=True):
    """A menu holds what can be done in one conversation now."""

    session_id: str
    offers: tuple[Offer, ...]
    turn_began_at: float | None = None  # so that a Stop is not for the next turn


Meaning = Answer | Offer | Focus | Move


class ViewKey(Struct, frozen=True):
    """This is one key or panel of a view, with what a press on it means."""

    face: Face
    meaning: Meaning | None = None
    # A key that has this face shows it, and means nothing, until every page has been shown.
    dim_face: Face | None = None


Page = Mapping[SlotId, ViewKey]


class Room(Struct, frozen=True):
    """This holds the slots on which a view is laid out."""

    held: Slot
    keys: tuple[Slot, ...]  # the others, in reading order
    panels: tuple[Slot, ...]
    metrics_for: TextMetricsFor


def key_slots_of(device: Device) -> list[Slot]:
    return [slot for slot in device.slots if slot.id.shape is Shape.KEY]


def room_on(device: Device, held: SlotId, metrics_for: TextMetricsFor) -> Room:
    """Return the room for a view. After a hold on a panel, the first key stands in for the held one."""
    keys = key_slots_of(device)
    held_key = next((key for key in keys if key.id == held), keys[0])
    panels = [slot for slot in device.slots if slot.id.shape is Shape.PANEL]
    return Room(
        held_key,
        tuple(key for key in keys if key is not held_key),
        tuple(panel for panel in panels if panel.size[1] >= _LOWEST_TEXT_PANEL),
        metrics_for,
    )


class View(Struct, frozen=True, kw_only=True):
    """A view's pages never change, so an answer or an act is for what the keys have shown."""

    device: Device
    held: SlotId
    content: SessionContent  # of the held slot
    subject: Request | Menu
    pages: Sequence[Page]  # each with the same slots
    lasts: float  # from its opening, and from each turn of a page
    turns: int = 0

    @property
    def keys(self) -> Page:
        """Return the keys of the page in sight."""
        page = self.pages[self.turns % len(self.pages)]
        if self.turns >= len(self.pages) - 1:
            return page
        return {slot: ViewKey(key.dim_face) if key.dim_face else key for slot, key in page.items()}


class HoldTargets:
    """This knows since when a hold on each slot has stood for the same session, request or menu."""

    def __init__(self) -> None:
        self._targets: Mapping[SlotId, tuple[SessionKey, Request | Menu | None]] = {}
        self._changed_at: dict[SlotId, float] = {}

    def update(self, targets: Mapping[SlotId, tuple[SessionKey, Request | Menu | None]], now: float) -> None:
        for slot, (key, subject) in targets.items():
            # A request may arrive a little after its key has turned blue, which is no change of mind.
            if self._targets.get(slot, (key, None)) not in ((key, None), (key, subject)):
                self._changed_at[slot] = now
        self._targets = targets

    def was_meant(self, slot: SlotId, down_at: float) -> bool:
        """Tell whether a finger that came down then was meant for what the slot stands for now."""
        return down_at >= self._changed_at.get(slot, -math.inf) + PRESS_DELAY


class Views:
    """This keeps the one open view. A page is left, or answered, only once it has been in sight."""

    def __init__(self) -> None:
        self.view: View | None = None
        self.page_id = 0  # new whenever the keys change, for the surface to confirm
        self.closes_at = math.inf
        self._page_ids = itertools.count(1)
        self._counts_from = math.inf
        self._ignored_until: dict[SlotId, float] = {}
        self._down_since: dict[SlotId, float] = {}
        self._opened_or_closed_at = -math.inf
        self._closed_by: SlotId | None = None

    def open(self, view: View, now: float) -> None:
        self.close(now)
        self._opened_or_closed_at = now
        self._show(view, now)

    def close(self, now: float) -> None:
        if self.view:
            self._opened_or_closed_at = now
            self._ignored_until |= dict.fromkeys(self.view.pages[0], now + PRESS_DELAY)
        self.view = None
        self.closes_at = math.inf
        self._counts_from = math.inf

    def close_if_timed_out(self, now: float) -> None:
        if now >= self.closes_at:
            self.close(now)

    def note_sent(self, sent: ViewSent) -> None:
        """Note that the page has reached its device, so that presses soon count."""
        if self.is_open_on(sent.device) and sent.view == self.page_id:
            self._counts_from = sent.at + PRESS_DELAY

    def note_finger(self, event: Pressed | Released) -> None:
        """Ignore a key a moment longer if it was down as a view came or went, or while it was ignored.

        It may bounce as it comes up, or be tapped once more.
        """
        slot = event.slot
        if isinstance(event, Pressed):
            self._down_since[slot] = event.at
        elif (since := self._down_since.pop(slot, None)) is not None and (
            since <= self._opened_or_closed_at or self._is_ignored(slot, since)
        ):
            self._ignored_until[slot] = event.at + PRESS_DELAY

    def is_open_on(self, device: str) -> bool:
        return self.view is not None and self.view.device.id == device

    def takes_press(self, slot: SlotId, at: float) -> bool:
        """Tell whether a press belongs to the view, as it also does just after the view has closed."""
        is_in_view = self.view is not None and slot in self.view.pages[0]
        return is_in_view or self._is_ignored(slot, at)

    def may_still_show(self, slot: SlotId, at: float) -> bool:
        """Tell whether a slow deck could still show the key that closed the view, and so be pressed again."""
        return slot == self._closed_by and at < self._opened_or_closed_at + _SLOWEST_REDRAW

    def press(self, slot: SlotId, at: float, now: float) -> Meaning | None:
        """Return what a press means, unless it came too soon. Any but a turn of the page closes the view."""
        view = self.view
        if view is None or slot not in view.keys or at < self._counts_from or self._is_ignored(slot, at):
            return None
        meaning = view.keys[slot].meaning
        if meaning is Move.TURN_PAGE:
            self._show(replace(view, turns=view.turns + 1), now)
        elif meaning:
            self._closed_by = slot
            self.close(now)
        return meaning

    def _is_ignored(self, slot: SlotId, at: float) -> bool:
        return at < self._ignored_until.get(slot, -math.inf)

    def _show(self, view: View, now: float) -> None:
        self.view = view
        self.page_id = next(self._page_ids)
        self.closes_at = now + view.lasts
        self._counts_from = math.inf
