"""A reading is a session's gauge. `Reading`, `Window` and `WindowSource` are public."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

# It installs the mod, or the status line where the mod cannot load.
_INSTALL = "run `ringdeck setup`, then /reload-plugins there"


class Note(StrEnum):
    """Why a reading is grey or absent. Its value is the JSON's sentence; a held key shows the cause."""

    cause: str

    def __new__(cls, cause: str, fix: str = "") -> Self:
        note = str.__new__(cls, f"{cause}: {fix}.")
        note._value_ = f"{cause}: {fix}."
        note.cause = cause
        return note

    NO_REPLY = "No reply yet", "the next reply gives a reading"
    COMPACTED = "Just compacted", "the next reply gives a reading"
    NEW_MODEL = "Unknown model", "run `ringdeck calibrate` to ask Claude Code for its window"
    OTHER_VENDOR = "Not a Claude model", "set `window` in a [[key]] rule of the config"
    HIDDEN_MODEL = "Model hidden", f"the id of an inference profile does not name its model; {_INSTALL}"
    NO_TRANSCRIPT = "No transcript", f"this session saves none; {_INSTALL}"
    RESUMED = "Just resumed", f"its model or window is not on record until the next reply; or {_INSTALL}"
    WINDOW_RESET = "Window reset", "the default may not apply until the next reply"
    NO_DEFAULT = "Half calibrated", "unset DISABLE_COMPACT and run `ringdeck calibrate` again"
    MARKER_UNRECORDED = "200k or 1M?", f"this session does not record which; {_INSTALL}"
    MODEL_CHANGED = "Model changed", "the next reply tells which one"
    SETTINGS_CHANGED = "Settings changed", f"a running session may not follow them; restart it, or {_INSTALL}"
    SHARED = "Open twice", f"two processes write this transcript; close one and send a prompt, or {_INSTALL}"
    OVER_MODEL_WINDOW = "Over its window", f"the model's window is larger than ringdeck thinks; {_INSTALL}"
    WINDOW_RAISED = "Window raised", f"Claude Code does not record by how much; {_INSTALL}"
    OFF_THE_SCALE = "Off the scale", "Claude Code's percentage fits no known window; see the next reply"
    NO_TOKENS = "No count yet", "it tells no tokens, as an agent before its first reply"
    NO_WINDOW = "Window unknown", "the agent does not tell it; set `window` in a [[key]] rule of the config"
    TOO_LONG = "Over its window", "compact the conversation, or start a new one"
    UNREADABLE = "Transcript unreadable", "`ringdeck doctor` names the file and the cause"
    NOT_ANSWERING = "Files not answering", "ringdeck goes on as soon as they do"
    DISCONNECTED = "Disconnected", "ringdeck reconnects"


class WindowSource(StrEnum):
    """Where a window came from, best first. Only `default` is a guess."""

    ENV_OVERRIDE = "env_override"
    CONFIG = "config"
    AGENT = "agent"
    STATUSLINE = "statusline"
    CALIBRATED = "calibrated"
    MODEL_TABLE = "model_table"
    DEFAULT = "default"


class Window(Struct, frozen=True):
    """A model's whole context window, and where that came from."""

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
    cache_expires_at: int | None = None  # in Unix seconds
    cache_lifetime: int | None = None  # the seconds that each request gives it
    # A Note, unless another release on a remote has worded it.
    note: str | None = None
