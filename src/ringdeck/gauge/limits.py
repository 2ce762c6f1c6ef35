"""The context window for a model and a session's switches, worked out as Claude Code does."""

from msgspec import Struct

from ringdeck.gauge.evidence import Switches, WindowChoice, WindowCommand, WindowSettings
from ringdeck.gauge.models import Row, built_in_table, display_name, is_marked, release, same_model, unmarked
from ringdeck.model.reading import WindowSource

MARKED_WINDOW = 1_000_000
WINDOW_WITHOUT_1M = 200_000
SMALLEST_AUTO_WINDOW = 100_000
_COMPACTION_BUFFER = 33_000
_REPLY_RESERVE = 20_000
# Before this release, a model's default auto-compact window was its whole window.
_DEFAULTS_SINCE = (2, 1, 339)


class Limits(Struct, frozen=True):
    """A session's whole window, the one that it divides by, and where it compacts."""

    source: WindowSource
    model_window: int
    auto_window: int
    compacts_at: int | None
    # No switch chose `auto_window`, and it is less than the model's.
    is_default: bool = False


def model_window(model: str, row: Row, switches: Switches) -> int:
    # Without compaction Claude Code takes the user's word even for a model that it knows.
    if switches.max_context and (switches.compact_off or (row.assumed and not is_marked(model))):
        return switches.max_context
    window = max(row.window, MARKED_WINDOW) if is_marked(model) else row.window
    return min(window, WINDOW_WITHOUT_1M) if switches.no_1m else window


def limits_of(
    model: str,
    found: tuple[Row, WindowSource],
    switches: Switches,
    own_command: WindowCommand | None,
    version: str | None,
) -> Limits | None:
    """Return a session's windows, or None if they rest on a default that could not be measured."""
    row, source = found
    whole = model_window(model, row, switches)
    chosen = _users_window(model, switches, own_command)
    is_default = False
    if switches.env_window:
        window = max(switches.env_window, SMALLEST_AUTO_WINDOW)
    elif switches.auto_compact_off:
        window = whole
    elif isinstance(chosen, int):
        window = chosen
    elif switches.percent or row.auto_window == "whole" or release(version) < _DEFAULTS_SINCE:
        window = whole
    elif row.auto_window is None:
        return None
    else:
        window = row.auto_window
        is_default = window < whole
    window = min(window, whole)
    # The [1m] variant of a smaller model has no compaction point until a window is set.
    by_default = row.compacts and not (is_marked(model) and whole > row.window)
    compacts = switches.env_window or isinstance(chosen, int) or by_default
    return Limits(source, whole, window, compaction_point(window, switches) if compacts else None, is_default)


def is_raised(limits: Limits, least_tokens: int) -> bool:
    """Say whether Claude Code has raised a default window that cannot hold twice the least context."""
    return limits.is_default and 2 * least_tokens + _COMPACTION_BUFFER > limits.auto_window


def compaction_point(window: int, switches: Switches) -> int | None:
    if switches.auto_compact_off:
        return None
    point = window - _COMPACTION_BUFFER
    if switches.percent:
        point = min(point, int((window - _REPLY_RESERVE) * switches.percent / 100))
    return point if point > 0 else None


def _users_window(model: str, switches: Switches, own_command: WindowCommand | None) -> WindowChoice | None:
    if own_command and own_command.model_name.lower() in (display_name(model).lower(), unmarked(model)):
        return own_command.window
    return switches.flag_window or window_in_settings(model, switches.settings)


def window_in_settings(model: str, files: tuple[WindowSettings, ...]) -> WindowChoice | None:
    aliases = built_in_table().aliases
    for file in files:
        by_id = (window for name, window in file.by_model if same_model(name, model))
        by_alias = (
            window for name, window in file.by_model if same_model(aliases.get(unmarked(name), ""), model)
        )
        if window := next(by_id, None) or next(by_alias, None) or file.for_all:
            return window
    return None
