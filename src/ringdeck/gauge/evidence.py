"""Evidence is what is known about a session, before anything is divided. Times are Unix seconds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ringdeck.gauge.models import Size
from ringdeck.model.reading import Note

WindowChoice = int | Literal["auto"]


class WindowCommand(Struct, frozen=True):
    """A session's own `/autocompact`."""

    model_name: str
    window: WindowChoice
    at: float


class History(Struct, frozen=True):
    """What a transcript says of tokens and models, as of its last line."""

    tokens: int | None = None
    # The fewest in a reply of the session's own model since it began or was compacted: MAX_TOKENS
    # until there is one, and None if neither is on record.
    least_tokens: int | None = None
    # The tokens at each place that a `/rewind` can go back to, by the hash of that record's uuid.
    rewind_points: tuple[tuple[int, int | None], ...] = ()
    replied_at: float | None = None
    compacted_at: float | None = None
    # The highest timestamp of a reply or a compaction, and whether the newest one's is lower.
    latest_at: float = 0.0
    clock_set_back: bool = False

    # The session's model as of the newest reply, which is not always the one that replied.
    model: str | None = None
    marker_recorded: bool = False
    # The id in the newest model attachment, which is where some versions keep the marker.
    announced_model: str | None = None
    # The session's model as named since the newest reply.
    next_model: str | None = None
    # Set while no reply has followed a `/model`.
    model_set_at: float | None = None
    # The fallback's or the command's model that has the rest of this turn.
    temporary_model: str | None = None
    model_on_resume: str | None = None

    # When each model last gave a reply or an error, and the last prompts that got neither.
    asked: tuple[tuple[str, float], ...] = ()
    unanswered_at: float | None = None
    abandoned_at: float | None = None

    window_command: WindowCommand | None = None
    version: str | None = None


class Process(Struct, frozen=True, kw_only=True):
    """The process that has a session. With no `started_at`, the whole transcript is its own."""

    started_at: float | None = None
    prompted_at: float | None = None
    # It is known to have started with this session, and not to have come by `/clear` or `/resume`.
    in_first_session: bool = True
    # Every request that it has made is on record, here or in `default_since`.
    requests_known: bool = True
    # The history is that of the session that this one was copied from.
    has_a_copy: bool = False
    # From when it divides by the default window, once that has been seen.
    default_since: float | None = None
    # The newest reply of the session when it took that up, and the model that it went on with, if known.
    taken_up_at: float | None = None
    model_then: str | None = None


class Snapshot(Struct, frozen=True, kw_only=True):
    """What Claude Code last said of a session. The field names are those of the stored file."""

    format: Literal[1] = 1
    saved_at: float
    model: str
    tokens: Size | None
    cache_expires_at: Size | None = None
    cache_lifetime: Size | None = None


class StatusLineSnapshot(Snapshot, frozen=True, kw_only=True):
    """A status line's snapshot, which has the percentage but not the window."""

    pct: Annotated[int, Meta(ge=0, le=100)]
    pct_of: Size | None = None  # with no tokens, the earlier count that `pct` belongs to
    model_window: Size


class ModSnapshot(Snapshot, frozen=True, kw_only=True):
    """The mod's snapshot, of whichever session its process has now."""

    session_id: str
    window: Size
    model_window: Size | None
    compacts_at: Size | None = None
    retrying: bool = False
    has_keyboard: bool | None = None
    used_at: float | None = None


class WindowSettings(Struct, frozen=True):
    """The auto-compact windows of one settings file."""

    by_model: tuple[tuple[str, WindowChoice], ...] = ()
    for_all: WindowChoice | None = None


class ModelChoice(Struct, frozen=True):
    """What picks the model of a process as it starts."""

    given: str | None = None  # --model, else ANTHROPIC_MODEL
    saved: str | None = None  # `model` in the settings
    aliases_changed: bool = False  # by ANTHROPIC_DEFAULT_OPUS_MODEL and the like


class Switches(Struct, frozen=True):
    """A session's variables, flags and settings, as far as they bear on its window."""

    override: int | None = None  # CLAUDE_CONTEXT_WINDOW
    env_window: int | None = None  # CLAUDE_CODE_AUTO_COMPACT_WINDOW
    auto_compact_off: bool = False
    compact_off: bool = False  # DISABLE_COMPACT, which also stops /compact
    flag_window: WindowChoice | None = None  # --autocompact
    settings: tuple[WindowSettings, ...] = ()  # nearest file first
    percent: float | None = None  # CLAUDE_AUTOCOMPACT_PCT_OVERRIDE
    no_1m: bool = False
    max_context: int | None = None  # CLAUDE_CODE_MAX_CONTEXT_TOKENS
    model: ModelChoice = ModelChoice()


class Evidence(Struct, frozen=True, kw_only=True):
    """All that the resolver needs to work out one Claude Code session's reading."""

    session_id: str
    history: History = History()
    # Why the transcript gave nothing, if that was not for lack of a reply.
    unreadable_reason: Note | None = None
    process: Process = Process()
    switches: Switches = Switches()
    # The switches as the process is known to have adopted them.
    earlier_switches: Switches | None = None
    own_command: WindowCommand | None = None
    status_line: StatusLineSnapshot | None = None
    mod: ModSnapshot | None = None  # only while it follows the session
    version: str | None = None
    working: bool = False
    # Another live interactive process has the same session id, or had when the newest reply came.
    shared: bool = False
