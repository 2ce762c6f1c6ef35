"""The outcome of a press on a session."""

from enum import StrEnum

from msgspec import Struct


class Reach(StrEnum):
    """Where the keyboard is after a press."""

    THERE = "there"  # in that session
    NEAR = "near"  # in its app or window, but perhaps in another window or tab
    NOT_THERE = "not there"


class FocusObstacle(Struct, frozen=True):
    """What keeps a press from surely reaching its session, and what the user can do about it."""

    cause: str
    fix: str = "Give it a [[key]] rule with `press`."


class FocusOutcome(Struct, frozen=True):
    """How far a press got, or would get. It has an obstacle unless it got there."""

    reach: Reach = Reach.THERE
    obstacle: FocusObstacle | None = None
    through: tuple[str, ...] = ()  # the names of the steps that worked, such as "tmux" and "X11"
