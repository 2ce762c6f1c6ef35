"""An action is what the board asks for. The loop hands each to whoever carries it out."""

from msgspec import Struct

from ringdeck.model.acts import Act, Answer
from ringdeck.model.focus import FocusOutcome
from ringdeck.model.session import NeedReason, Session, SessionKey


class ButtonKey(Struct, frozen=True):
    """Identifies a button, which is a rule that matches no session, by its position."""

    position: int


# Whoever a slot belongs to.
Owner = SessionKey | ButtonKey


class Focus(Struct, frozen=True):
    """Bring a session's terminal to the front."""

    session: Session


class Run(Struct, frozen=True):
    """Run a rule's `press` command, for a session or for a button."""

    command: tuple[str, ...]
    session: Session | None = None


class Notify(Struct, frozen=True):
    """Run the config's `notify` command, for a session that has begun to need you."""

    session: Session
    name: str
    why: NeedReason


class ActionEnded(Struct, frozen=True):
    """Tells the board how far a press got."""

    action: Focus | Run
    outcome: FocusOutcome


Action = Focus | Run | Answer | Act
