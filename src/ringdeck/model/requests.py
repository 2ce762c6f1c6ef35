"""A request is a permission prompt that a hook holds open. Its text goes into no log or file."""

from msgspec import Struct


class Json(str):
    """Marks text that stands for a value which is no string, as JSON writes it."""


class Question(Struct, frozen=True):
    """Holds a single question, of whose options one is to be chosen."""

    text: str
    options: tuple[str, ...]


class Request(Struct, frozen=True, kw_only=True):
    id: int  # ringdeck's own, one for each connection of a hook; a later request has a higher one
    pid: int  # of the Claude Code process that asks
    tool: str
    fields: tuple[tuple[str, str | Json], ...] = ()  # all of the tool's input, by name
    question: Question | None = None

    def __repr__(self) -> str:
        return f"Request({self.id})"


class Allow(Struct, frozen=True):
    request_id: int


class Deny(Struct, frozen=True):
    request_id: int


class Choose(Struct, frozen=True):
    """Answers a question with one of its options."""

    request_id: int
    option: int  # counted from 0


Answer = Allow | Deny | Choose
