"""A fact is something that a transcript's record tells. No fact holds conversation text but a `Title`."""

from msgspec import Struct

from ringdeck.gauge.evidence import WindowCommand
from ringdeck.model.session import ErrorKind


class Beginning(Struct, frozen=True):
    """The conversation begins with this record."""


class TypedAfter(Struct, frozen=True):
    """The user typed a prompt or a command after that record, which after `/rewind` is an earlier one."""

    parent: str


class Prompt(Struct, frozen=True):
    """A prompt has started a turn. A local command, a tool result and a compaction's summary do not."""


class Reply(Struct, frozen=True):
    tokens: int
    model: str
    requested_model: str | None
    in_place_of: str | None  # the session's model, where a command has used another
    is_last: bool  # it ends its turn in the ordinary way


class Compaction(Struct, frozen=True):
    """The conversation has been compacted."""


class ApiError(Struct, frozen=True):
    kind: ErrorKind


class TemporaryModel(Struct, frozen=True):
    """The rest of the turn goes to a fallback model, or to that of a command."""

    model: str | None
    fell_back_from: str | None = None


class ModelSet(Struct, frozen=True):
    """The user has changed the model with `/model`."""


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
    work_goes_on: bool  # in a subagent or a workflow, so another turn follows by itself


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
    """Holds the facts of one line of a transcript."""

    facts: tuple[Fact, ...]
    uuid: str | None
    at: float | None
    version: str | None
    branch: str | None

    def has_fact(self, *kinds: type[Fact]) -> bool:
        return any(isinstance(fact, kinds) for fact in self.facts)
