"""What a transcript's records tell. No fact holds conversation text but a `Title`."""

from msgspec import Struct

from ringdeck.gauge.evidence import WindowCommand
from ringdeck.model.session import ErrorKind


class Beginning(Struct, frozen=True):
    """The first record of a conversation."""


class TypedAfter(Struct, frozen=True):
    """The record that a prompt or a local command follows. After `/rewind`, that is an earlier one."""

    parent: str


class Prompt(Struct, frozen=True):
    """Starts a turn. A local command, a tool result and a compaction's summary do not."""


class Reply(Struct, frozen=True):
    tokens: int
    model: str
    requested_model: str | None
    in_place_of: str | None  # the session's model, where a command has borrowed another


class Compaction(Struct, frozen=True):
    pass


class ApiError(Struct, frozen=True):
    kind: ErrorKind


class TemporaryModel(Struct, frozen=True):
    """The rest of the turn goes to a fallback model, or to that of a command."""

    model: str | None
    fell_back_from: str | None = None


class ModelSet(Struct, frozen=True):
    pass


class ModelAnnounced(Struct, frozen=True):
    model: str


class WindowSet(Struct, frozen=True):
    command: WindowCommand


class ToolCalled(Struct, frozen=True):
    call_id: str
    is_plan: bool


class ToolAnswered(Struct, frozen=True):
    call_id: str


class TurnEnded(Struct, frozen=True):
    agents_run: bool  # then another turn follows by itself


class Title(Struct, frozen=True):
    text: str


class Continued(Struct, frozen=True):
    """The session has moved to the background, under a new id."""

    session_id: str


Fact = (
    Beginning
    | TypedAfter
    | Prompt
    | Reply
    | Compaction
    | ApiError
    | TemporaryModel
    | ModelSet
    | ModelAnnounced
    | WindowSet
    | ToolCalled
    | ToolAnswered
    | TurnEnded
    | Title
    | Continued
)


class Record(Struct, frozen=True):
    """One line that tells something."""

    facts: tuple[Fact, ...]
    uuid: str | None
    at: float | None
    version: str | None
    branch: str | None

    def tells(self, *kinds: type[Fact]) -> bool:
        return any(isinstance(fact, kinds) for fact in self.facts)
