"""A view, which covers one device's keys with a request or a menu.

Times are monotonic seconds.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto

from msgspec import Struct

from ringdeck.board.seating.placement import SessionContent
from ringdeck.model.actions import Focus
from ringdeck.model.acts import ActKind
from ringdeck.model.devices import PRESS_DELAY, Device, Shape, Slot, SlotId, ViewSent
from ringdeck.model.faces import Face, Picture, TextMetricsFor
from ringdeck.model.requests import Answer, Request

_REQUEST_LASTS = 30.0  # on one page
_MENU_LASTS = 10.0
_READABLE = 40  # brightness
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
    """One key or panel of a view, with what a press on it means."""

    face: Face
    meaning: Meaning | None = None
    # A key that has this face shows it, and means nothing, until every page has been shown.
    dim_face: Face | None = None


Page = Mapping[SlotId, ViewKey]


class Room(Struct, frozen=True):
    """The slots on which a view is laid out."""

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


class View(Struct):
    """An open view. Its pages never change, and one is left or answered only once it has been in sight."""

    device: Device
    held: SlotId
    content: SessionContent  # of the held slot
    subject: Request | Menu
    pages: Sequence[Page]  # each with the same slots
    page_ids: Iterator[int]
    keys: Page = {}  # those in sight
    turns: int = -1
    page_id: int = 0  # for the surface to confirm
    counts_from: float = math.inf
    closes_at: float = math.inf

    def cover(self, picture: Picture) -> Picture:
        faces = {**picture.faces, **{slot: key.face for slot, key in self.keys.items()}}
        brightness = max(_READABLE, picture.brightness)
        return Picture(faces, brightness, picture.has_pages, self.page_id, frozenset(self.keys))

    def note_sent(self, sent: ViewSent) -> None:
        if sent.view == self.page_id:
            self.counts_from = sent.at + PRESS_DELAY

    def press(self, slot: SlotId, since: float, now: float) -> Meaning | None:
        """Return what a press decides, which ends the view. It may also turn the page, or be too soon."""
        meaning = self.keys[slot].meaning if since >= self.counts_from else None
        if meaning is Move.TURN_PAGE:
            self.turn_page(now)
            return None
        return meaning

    def turn_page(self, now: float) -> None:
        self.turns += 1
        self.page_id = next(self.page_ids)
        self.counts_from = math.inf
        self.closes_at = now + (_REQUEST_LASTS if isinstance(self.subject, Request) else _MENU_LASTS)
        self.keys = page = self.pages[self.turns % len(self.pages)]
        if self.turns < len(self.pages) - 1:
            self.keys = {slot: ViewKey(key.dim_face) if key.dim_face else key for slot, key in page.items()}
