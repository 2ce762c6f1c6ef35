"""What an agent asks of the user, in no agent's own terms. Its text goes into no log or file."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class FieldKind(StrEnum):
    TEXT = "text"
    PATH = "path"  # of a file or folder, so it may be shown relative to the session's
    JSON = "json"  # a value that is no string, as JSON writes it


class Field(Struct, frozen=True):
    name: str
    value: str
    kind: FieldKind = FieldKind.TEXT


class Edit(Struct, frozen=True):
    """A change to a file, from `before + old + after` to `before + new + after`."""

    old: str
    new: str
    before: str = ""  # the line above, and the start of the first line that changes
    after: str = ""
    line: int = 0  # the number of the line that `before` begins in, or 0 if it is not known


class ToolCall(Struct, frozen=True, tag="call"):
    """A call that waits for permission. `fields` and `edit` are all of its input that has an effect."""

    tool: str
    fields: tuple[Field, ...] = ()
    edit: Edit | None = None
    warning: str = ""  # the agent's own
    folder: str = ""  # in which a command would run
    overwrites: bool = False
    rule: tuple[str, ...] = ()  # each thing that "Don't ask again" would grant, in words


class Plan(Struct, frozen=True, tag="plan"):
    text: str = ""  # Markdown


class Option(Struct, frozen=True):
    label: str
    description: str = ""


class Question(Struct, frozen=True):
    text: str
    options: Annotated[tuple[Option, ...], Meta(min_length=1)]
    takes_several: bool = False


class Form(Struct, frozen=True, tag="form"):
    questions: Annotated[tuple[Question, ...], Meta(min_length=1)]


class TooLong(Struct, frozen=True, tag="too long"):
    """What stands for a request that is too long to cross the link. It cannot be allowed."""


class Request(Struct, frozen=True):
    id: str  # the script's, and never used twice in a session
    asks: ToolCall | Plan | Form | TooLong
    subagent: str = ""  # the name of the one that asks

    def __repr__(self) -> str:
        return f"Request({self.id!r})"
