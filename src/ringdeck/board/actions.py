"""What the board asks for. The loop hands each to whoever carries it out."""

from msgspec import Struct

from ringdeck.model.requests import Answer
from ringdeck.model.session import Session, SessionKey


class ButtonKey(Struct, frozen=True):
    """Names a rule that matches no session, by its position."""

    position: int


# Whoever a slot belongs to.
Owner = SessionKey | ButtonKey


class Focus(Struct, frozen=True):
    session: Session


class Run(Struct, frozen=True):
    """A rule's `press`. A button has no session."""

    command: tuple[str, ...]
    session: Session | None = None
    button: ButtonKey | None = None


class ActionFailed(Struct, frozen=True):
    action: Focus | Run
    cause: str


Action = Focus | Run | Answer
