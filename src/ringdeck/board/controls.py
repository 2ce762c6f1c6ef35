"""What a surface tells the board. `at` is when it happened there, in monotonic seconds."""

from msgspec import Struct

from ringdeck.board.slots import SlotId


class Pressed(Struct, frozen=True):
    """A key or a dial goes down."""

    slot: SlotId
    at: float


class Released(Struct, frozen=True):
    slot: SlotId
    at: float


class Tapped(Struct, frozen=True):
    """A touch on a panel, which the device reports only when it is over."""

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
    """The last picture of a frame with this `view` has gone out to the device."""

    device: str
    view: int
    at: float


Control = Pressed | Released | Tapped | PageTurned | BrightnessTurned | ViewSent
