"""Devices with their slots, and the events that happen on them, as a surface gives them to the board.

`at` is when it happened there, in monotonic seconds.
"""

from enum import Enum, auto

from msgspec import Struct

from ringdeck.model.decks import DeckModel

# A finger that comes down sooner after its slot has changed was meant for what that showed before.
PRESS_DELAY = 0.4


class Shape(Enum):
    KEY = auto()
    PANEL = auto()  # a dial's part of a strip, or a Neo's bar


class Role(Enum):
    SEAT = auto()  # for a session, the pager, or what a rule puts there
    NEXT = auto()
    USAGE = auto()
    RANKED = auto()  # a device's panels show who most needs you, in order


class SlotId(Struct, frozen=True):
    """Names a key or panel by its place, which stays the same whatever comes and goes around it."""

    device: str
    shape: Shape
    row: int
    column: int


class Slot(Struct, frozen=True):
    """A slot is one key or panel that can show a picture."""

    id: SlotId
    size: tuple[int, int]  # in pixels
    role: Role
    # The number that a rule pins it by, from 1. Every seat has one, which no other of the surface has.
    position: int | None = None


class Device(Struct, frozen=True):
    """A device is one deck, or a PNG of one, as the board sees it."""

    id: str
    slots: tuple[Slot, ...]  # keys in reading order, then panels
    # Whether a press here proves a finger, and what is drawn here reaches no disk.
    may_answer: bool = False
    # Changes whenever a slot comes or goes, however briefly, or the pictures may have been lost.
    generation: int = 0
    # Whether its picture is kept on disk unasked, and so may hold nothing from a conversation.
    is_stored: bool = False


def slots_of(model: DeckModel, device: str, first_position: int = 1) -> tuple[Slot, ...]:
    keys = (
        Slot(SlotId(device, Shape.KEY, *divmod(key, model.columns)), model.key_size, Role.SEAT, position)
        for key, position in enumerate(range(first_position, first_position + model.key_count))
    )
    panels = (
        Slot(SlotId(device, Shape.PANEL, 0, column), model.dial_panel_size, Role.RANKED)
        for column in range(model.panels)
    )
    return (*keys, *panels)


class Pressed(Struct, frozen=True):
    """A key or a dial goes down."""

    slot: SlotId
    at: float


class Released(Struct, frozen=True):
    slot: SlotId
    at: float


class Tapped(Struct, frozen=True):
    """A panel was touched, which the device reports only when it is over."""

    slot: SlotId
    at: float
    held: bool = False


class PageTurned(Struct, frozen=True):
    device: str
    step: int  # 1 or -1
    at: float


class BrightnessTurned(Struct, frozen=True):
    device: str
    ticks: int
    at: float


class ViewSent(Struct, frozen=True):
    """The last key of a frame with this `view` has gone out to the device."""

    device: str
    view: int
    at: float


InputEvent = Pressed | Released | Tapped | PageTurned | BrightnessTurned
DeviceEvent = InputEvent | ViewSent
