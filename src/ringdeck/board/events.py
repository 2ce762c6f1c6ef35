"""What reaches the board from other threads, and what it asks for in return."""

from msgspec import Struct


class KeyMoved(Struct, frozen=True):
    """A Neo's two touch keys are numbered after its other keys."""

    key: int
    down: bool


class DialTurned(Struct, frozen=True):
    dial: int
    ticks: int


Control = KeyMoved | DialTurned
