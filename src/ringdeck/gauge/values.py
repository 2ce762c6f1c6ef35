"""What ringdeck reports."""

from enum import StrEnum

from msgspec import Struct

MAX_SESSIONS = 512
HEADLESS = "sdk-cli"  # the entrypoint of `claude -p`


class WindowSource(StrEnum):
    """Where a window came from, best first. Only `default` is a guess."""

    ENV_OVERRIDE = "env_override"
    CONFIG = "config"
    STATUSLINE = "statusline"
    CALIBRATED = "calibrated"
    MODEL_TABLE = "model_table"
    DEFAULT = "default"


class State(StrEnum):
    WORKING = "working"
    IDLE = "idle"
    WAITING = "waiting"
    ERROR = "error"
    UNKNOWN = "unknown"


class Window(Struct, frozen=True):
    """A model's whole context window."""

    tokens: int
    source: WindowSource


class Reading(Struct, frozen=True, kw_only=True):
    """One session's gauge. `tokens_used` and `pct_used` are None when there is no reading."""

    session_id: str
    model: str | None = None
    tokens_used: int | None = None
    tokens_total: int
    pct_used: int | None = None
    window_source: WindowSource
    model_window: int | None = None
    compacts_at: int | None = None
    note: str | None = None


Identity = tuple[str | None, int | str]


class Session(Struct, frozen=True, kw_only=True):
    pid: int | None = None
    host: str | None = None
    name: str
    cwd: str | None = None
    branch: str | None = None
    entrypoint: str | None = None
    state: State = State.UNKNOWN
    stale: bool = False
    reading: Reading

    @property
    def identity(self) -> Identity:
        """The process, since `/clear` and `/resume` change the session id under it."""
        return self.host, self.pid or self.reading.session_id


class Report(Struct, frozen=True):
    sessions: tuple[Session, ...] = ()
    problems: tuple[str, ...] = ()
    claude_found: bool = True
