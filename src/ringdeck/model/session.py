"""A session is one running agent, as every later stage sees it. Times are that machine's Unix seconds."""

from enum import StrEnum
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.reading import Note, Reading

CLAUDE = "claude"
CODEX = "codex"
# The entrypoints of `claude -p`, the Python SDK and `codex exec`. Editors use `sdk-ts`, which is not one.
HEADLESS = ("sdk-cli", "sdk-py", "exec")
_TRUE_ONLY_NOW = (
    *("waiting_for", "asks_for", "error", "failed_at", "resets_at", "retries_at", "since"),
    *("subagents", "background", "wakes_at", "keyboard", "need", "seen"),
)


class State(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    ERROR = "error"
    UNKNOWN = "unknown"


class WaitingFor(StrEnum):
    PERMISSION = "permission"
    QUESTION = "question"
    PLAN = "plan"
    OTHER = "other"


class ErrorKind(StrEnum):
    RATE_LIMIT = "rate_limit"
    AUTH = "auth"
    SERVER = "server"
    OTHER = "other"


class Kind(StrEnum):
    """Whether a session runs in a terminal or as a background job."""

    INTERACTIVE = "interactive"
    BACKGROUND = "background"


class Background(StrEnum):
    """What goes on after a turn has finished."""

    MONITOR = "monitor"
    WAKEUP = "wakeup"
    SHELL = "shell"


class NeedReason(StrEnum):
    WAITING = "waiting"
    ERROR = "error"
    FINISHED = "finished"
    FULL = "full"


class Need(Struct, frozen=True):
    """A need is a wait, a failure, a finished turn or a red ring, for as long as you have not seen it."""

    reason: NeedReason
    at: float
    is_dated: bool = True  # by the session itself; else `at` is when ringdeck noticed it
    is_new: bool = False  # it began while this ringdeck ran
    missed_at: float | None = None  # when a press last failed to take you there


class SessionKey(Struct, frozen=True):
    """Identifies a session by its process, since `/clear` and `/resume` change the session id under it."""

    agent: str
    host: str | None
    process: int | str  # the pid, or the session id of a thread or of a job that has no pid yet


class Job(Struct, frozen=True):
    """What `claude attach` needs to reach a background job."""

    id: str
    claude_dir: Path


class Keyboard(Struct, frozen=True):
    """What the mod tells of the keyboard."""

    is_here: bool | None  # None where the terminal does not say, or there is none
    used_at: float | None  # when the terminal last gained it, or the user typed


class Session(Struct, frozen=True, kw_only=True):
    agent: str = CLAUDE
    pid: int | None = None
    is_thread: bool = False  # its process may hold others, and may change, so it goes by its session id
    # The terminal of that process may be showing another conversation.
    shares_terminal: bool = False
    host: str | None = None
    name: str
    title: str | None = None  # drawn from the conversation, so it goes into no log or state file
    cwd: str | None = None
    branch: str | None = None
    entrypoint: str | None = None
    kind: Kind | None = None
    job: Job | None = None
    state: State = State.UNKNOWN
    may_be_asking: bool = False  # a tool call has long been open, and may be running or waiting for approval
    waiting_for: WaitingFor | None = None
    asks_for: str | None = None  # drawn from a tool's input, so it goes into no log or state file
    error: ErrorKind | None = None
    failed_at: float | None = None  # unlike `since`, it lasts through a local command
    resets_at: float | None = None  # of the plan's limit that it has met
    retrying: bool = False  # a request has failed, and it is about to try again
    retries_at: float | None = None
    since: float | None = None
    finished_at: float | None = None
    subagents: int | None = None
    background: Background | None = None
    wakes_at: float | None = None
    # The Monitor sets these three, for every agent. A remote's source passes on its own `seen`.
    need: Need | None = None
    seen: bool | None = None
    seen_at: float | None = None  # by this machine's clock
    keyboard: Keyboard | None = None  # set only while the mod follows a session on this machine
    stale: bool = False
    # The session that goes on as this one, in another process, and whose key this one takes.
    replaces: SessionKey | None = None
    reading: Reading

    @property
    def key(self) -> SessionKey:
        pid = None if self.is_thread else self.pid
        return SessionKey(self.agent, self.host, pid or self.reading.session_id)

    def gone_stale(self, why: Note) -> "Session":
        """Return the same session with nothing left that could pass for live."""
        reading = replace(self.reading, tokens_used=None, pct_used=None, cache_expires_at=None, note=why)
        unknown = dict.fromkeys(_TRUE_ONLY_NOW) | {"may_be_asking": False, "retrying": False}
        return replace(self, stale=True, state=State.UNKNOWN, reading=reading, **unknown)
