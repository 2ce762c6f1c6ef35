"""The facts that a transcript's records tell. Only `Title` and `ToolCalled` hold any text."""

from msgspec import Struct

from ringdeck.gauge.evidence import WindowCommand
from ringdeck.model.session import ErrorKind

TIMER = ""  # the task id of the session's one timer, whose own is not told when it is set


class Fact(Struct, frozen=True):
    """One thing that a record tells."""


class Beginning(Fact, frozen=True):
    """The conversation begins with this record."""


class TypedAfter(Fact, frozen=True):
    """The user typed a prompt or a command after that record, which after `/rewind` is an earlier one."""

    parent: str


class Prompt(Fact, frozen=True):
    """A prompt has started a turn. A local command, a tool result and a compaction's summary do not."""


class SelfStarted(Fact, frozen=True):
    """Claude has begun a turn by itself, at a wake-up or at news from a task."""


class Reply(Fact, frozen=True):
    tokens: int
    model: str
    requested_model: str | None
    in_place_of: str | None  # the session's model, where a command has used another
    is_last: bool  # it ends its turn in the ordinary way


class Compaction(Fact, frozen=True):
    """The conversation has been compacted."""


class ApiError(Fact, frozen=True):
    kind: ErrorKind
    resets_at: float | None = None


class TemporaryModel(Fact, frozen=True):
    """The rest of the turn goes to a fallback model, or to that of a command."""

    model: str | None
    fell_back_from: str | None = None


class ModelSet(Fact, frozen=True):
    """The user has changed the model with `/model`."""


class ModelAnnounced(Fact, frozen=True):
    model: str


class WindowSet(Fact, frozen=True):
    command: WindowCommand


class ToolCalled(Fact, frozen=True):
    call_id: str
    tool: str
    words: str | None  # what it asks for


class ToolAllowed(Fact, frozen=True):
    """A call needs no more permission. Only some tools have this on record, and even before their call."""

    call_id: str


class ToolAnswered(Fact, frozen=True):
    call_id: str


class TurnEnded(Fact, frozen=True):
    work_goes_on: bool  # in a subagent or a workflow, so another turn follows by itself
    subagents: int = 0


class SubagentStarted(Fact, frozen=True):
    task_id: str


class MonitorStarted(Fact, frozen=True):
    task_id: str


class TaskEnded(Fact, frozen=True):
    """A subagent, a monitor or a command in the background has ended, or a wake-up was called off."""

    task_id: str


class WakeupSet(Fact, frozen=True):
    """A cron job or the session's timer will begin a turn."""

    at: float | None  # None once a job that repeats has fired, since its next time is not recorded
    set_at: float
    task_id: str = TIMER
    repeats: bool = False


class WakeupFired(Fact, frozen=True):
    task_id: str


class Title(Fact, frozen=True):
    text: str


class Continued(Fact, frozen=True):
    """The session has moved to the background, under a new id."""

    session_id: str


class Record(Struct, frozen=True):
    """The facts of one line of a transcript."""

    facts: tuple[Fact, ...]
    uuid: str | None
    at: float | None
    version: str | None
    branch: str | None

    def has_fact(self, *kinds: type[Fact]) -> bool:
        return any(isinstance(fact, kinds) for fact in self.facts)
