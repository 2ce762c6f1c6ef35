"""What reaches the board from other threads, and what it asks for in return."""

from msgspec import Struct

from ringdeck.gauge.values import Session


class KeyMoved(Struct, frozen=True):
    """A Neo's two touch keys are numbered after its other keys."""

    key: int
    down: bool


class DialTurned(Struct, frozen=True):
    dial: int
    ticks: int


class Action(Struct, frozen=True):
    """A press to carry out: the rule's command, or with none, focusing the session."""

    key: int
    session: Session | None
    command: tuple[str, ...] | None


class ActionFailed(Struct, frozen=True):
    action: Action
    cause: str


Control = KeyMoved | DialTurned
