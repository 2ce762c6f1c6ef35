"""A fact is something that a transcript's record tells. Only `Title` and `ToolCalled` hold any text."""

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


class SelfStarted(Struct, frozen=True):
    """Claude has begun a turn by itself, at a wake-up or at news from a task."""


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
    resets_at: float | None = None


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
    tool: str
    words: str | None  # what it asks for


class ToolAllowed(Struct, frozen=True):
    """A call needs no more permission. Only some tools have this on record, and even before their call."""

    call_id: str


class ToolAnswered(Struct, frozen=True):
    call_id: str


class TurnEnded(Struct, frozen=True):
    work_goes_on: bool  # in a subagent or a workflow, so another turn follows by itself
    subagents: int = 0


class SubagentStarted(Struct, frozen=True):
    task_id: str


class MonitorStarted(Struct, frozen=True):
    task_id: str


class TaskEnded(Struct, frozen=True):
    """A subagent, a monitor or a command in the background has ended."""

    task_id: str


class WakeupSet(Struct, frozen=True):
    at: float | None  # None: the last one has fired, or was called off


class Title(Struct, frozen=True):
    text: str


class Continued(Struct, frozen=True):
    """The session has moved to the background, under a new id."""

    session_id: str


Fact = (
    Beginning
    | TypedAfter
    | Prompt
    | SelfStarted
    | Reply
    | Compaction
    | ApiError
    | TemporaryModel
    | ModelSet
    | ModelAnnounced
    | WindowSet
    | ToolCalled
    | ToolAllowed
    | ToolAnswered
    | TurnEnded
    | SubagentStarted
    | MonitorStarted
    | TaskEnded
    | WakeupSet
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
