"""What is known about a session, before anything is divided. Times are seconds since the epoch."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ringdeck.gauge.table import Size
from ringdeck.model.notes import Note

WindowChoice = int | Literal["auto"]


class WindowCommand(Struct, frozen=True):
    """A session's own `/autocompact`."""

    model_name: str
    window: WindowChoice
    at: float


class History(Struct, frozen=True):
    """What a transcript says, as of its last line."""

    tokens: int | None = None
    model: str | None = None
    marker_recorded: bool = False
    replied_at: float | None = None
    compacted_at: float | None = None
    # Set while no reply has followed a `/model`.
    model_set_at: float | None = None
    window_command: WindowCommand | None = None
    # The id in the newest model attachment, which is where some versions keep the marker.
    announced_model: str | None = None
    failed: bool = False
    version: str | None = None
    branch: str | None = None


class Snapshot(Struct, frozen=True, kw_only=True):
    """What Claude Code last handed to its status line."""

    format: Literal[1] = 1
    saved_at: float
    model: str
    tokens: Size
    pct: Annotated[int, Meta(ge=0, le=100)]
    model_window: Size
    claude_dir: str | None = None


class WindowSettings(Struct, frozen=True):
    """The auto-compact windows in one settings file."""

    by_model: tuple[tuple[str, WindowChoice], ...] = ()
    for_all: WindowChoice | None = None


class Switches(Struct, frozen=True):
    """A session's variables, flags and settings, as far as they bear on its window."""

    override: int | None = None  # CLAUDE_CONTEXT_WINDOW
    variable: int | None = None  # CLAUDE_CODE_AUTO_COMPACT_WINDOW
    auto_compact_off: bool = False
    compact_off: bool = False  # DISABLE_COMPACT, which also stops /compact
    flag: WindowChoice | None = None  # --autocompact
    settings: tuple[WindowSettings, ...] = ()  # nearest file first
    percent: float | None = None  # CLAUDE_AUTOCOMPACT_PCT_OVERRIDE
    no_1m: bool = False
    max_context: int | None = None  # CLAUDE_CODE_MAX_CONTEXT_TOKENS


class Evidence(Struct, frozen=True, kw_only=True):
    session_id: str
    history: History = History()
    # Why the transcript gave nothing, if that was not for lack of a reply.
    unreadable_reason: Note | None = None
    switches: Switches = Switches()
    # The switches when ringdeck first saw the process, or at its last /autocompact.
    earlier_switches: Switches | None = None
    own_command: WindowCommand | None = None
    snapshot: Snapshot | None = None
    version: str | None = None
    working: bool = False
    # Another live interactive process has the same session id, or had when the newest reply came.
    shared: bool = False
