"""A session's gauge. These names are the library's, and so are public."""

from enum import StrEnum

from msgspec import Struct


class WindowSource(StrEnum):
    """Where a window came from, best first. Only `default` is a guess."""

    ENV_OVERRIDE = "env_override"
    CONFIG = "config"
    STATUSLINE = "statusline"
    CALIBRATED = "calibrated"
    MODEL_TABLE = "model_table"
    DEFAULT = "default"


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
    # A Note, unless another release on a remote has worded it.
    note: str | None = None
