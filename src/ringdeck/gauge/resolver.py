"""The resolver: the one place that picks a context window and computes a percentage."""

import math

from msgspec.structs import replace

from ringdeck.gauge.evidence import Evidence, ModSnapshot, Snapshot, StatusLineSnapshot, Switches
from ringdeck.gauge.limits import Limits, compaction_point, is_raised, limits_of, model_window
from ringdeck.gauge.models import Row, Table, claude_id, hides_its_model, look_up
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.gauge.snapshots import is_newer, status_line_follows
from ringdeck.gauge.startup import awaits_default_again, default_applies, session_model
from ringdeck.model.reading import Note, Reading, Window, WindowSource

DEFAULT_WINDOW = 200_000
# Going a little past the auto-compact window is ordinary just before a compaction.
_ORDINARY_OVERRUN = 1.1
# Codex leaves this many tokens out of both sides of its percentage.
_CODEX_BASELINE = 12_000


def resolve(evidence: Evidence, calibrated: Table | None = None) -> Reading:
    """Return a Claude Code session's reading. An override wins, then a snapshot, calibration and table."""
    line = evidence.status_line
    snapshot = evidence.mod or (line if line and status_line_follows(line, evidence) else None)
    tokens = _tokens_used(evidence, snapshot)
    found: Limits | Note
    if isinstance(snapshot, ModSnapshot):
        found = _limits_from_mod(evidence, snapshot, calibrated)
    elif snapshot and (counted := snapshot.tokens or snapshot.pct_of):
        found = _limits_from_status_line(evidence, snapshot, counted, calibrated)
    else:
        found = _limits_from_table(evidence, calibrated)
    limits = found if isinstance(found, Limits) else None
    doubt = None

    if evidence.switches.override:
        window = Window(evidence.switches.override, WindowSource.ENV_OVERRIDE)
    elif isinstance(found, Limits):
        window = Window(found.auto_window, found.source)
    else:
        window = Window(DEFAULT_WINDOW, WindowSource.DEFAULT)
        doubt = found

    total = window.tokens
    point = limits.compacts_at if limits else None
    # Each reply moves the expiry, and only the mod is sure to tell of it.
    has_cache = isinstance(snapshot, ModSnapshot) or (snapshot and is_newer(snapshot, evidence.history))
    cache = snapshot if has_cache else None
    return Reading(
        session_id=evidence.session_id,
        model=_model_to_show(evidence, snapshot),
        tokens_used=tokens,
        tokens_total=total,
        pct_used=None if tokens is None else percentage(tokens, total),
        window_source=window.source,
        model_window=limits.model_window if limits else None,
        compacts_at=point if point and point <= total else None,
        cache_expires_at=cache.cache_expires_at if cache else None,
        cache_lifetime=cache.cache_lifetime if cache else None,
        note=_why_no_reading(evidence) if tokens is None else doubt,
    )


def resolve_reported(
    session_id: str,
    model: str | None,
    tokens: int | None,
    window: int | None,
    percent: float | None = None,
    compacts_at: int | None = None,
) -> Reading:
    """Return the reading of an agent that tells its own window, and perhaps its own percentage."""
    total = window or DEFAULT_WINDOW
    note = None if window else Note.NO_WINDOW
    if tokens is None:
        pct_used = None
        note = Note.NO_TOKENS
    elif window and percent is not None:
        pct_used = _whole_percent(percent)
    else:
        pct_used = percentage(tokens, total)
    return Reading(
        session_id=session_id,
        model=model,
        tokens_used=tokens,
        tokens_total=total,
        pct_used=pct_used,
        window_source=WindowSource.AGENT if window else WindowSource.DEFAULT,
        compacts_at=compacts_at if window and compacts_at and compacts_at <= window else None,
        note=note,
    )


def resolve_codex(
    session_id: str, model: str | None, tokens: int | None, window: int | None, limit: int | None = None
) -> Reading:
    """Return a Codex thread's reading. Codex rounds what is left half up, and so what is used half down."""
    if tokens == 0:  # this stands for a request that was too long for the window
        return replace(resolve_reported(session_id, model, None, window), note=Note.TOO_LONG)
    if tokens is None or window is None:
        return resolve_reported(session_id, model, tokens, window)
    room = window - _CODEX_BASELINE
    left = percentage(room - max(0, tokens - _CODEX_BASELINE), room) if room > 0 else 0
    # Its window is 95% of the model's, and it compacts at 90% of that, or at a configured limit below it.
    point = min(window * 90 // 95, limit or window)
    return resolve_reported(session_id, model, tokens, window, 100 - left, point)


def with_configured_window(reading: Reading, configured: int | None, against_model: bool) -> Reading:
    """Measure any agent's reading against a rule's window, or the model's. Only an override outranks them."""
    if reading.window_source is WindowSource.ENV_OVERRIDE:
        return reading
    if configured:
        note = reading.note if reading.tokens_used is None else None
        reading = replace(reading, tokens_total=configured, window_source=WindowSource.CONFIG, note=note)
    elif against_model and reading.model_window:
        reading = replace(reading, tokens_total=reading.model_window)
    else:
        return reading
    tokens, total, point = reading.tokens_used, reading.tokens_total, reading.compacts_at
    return replace(
        reading,
        pct_used=None if tokens is None else percentage(tokens, total),
        compacts_at=point if point and point <= total else None,
    )


def whole_window(model: str | None, calibrated: Table | None, override: int | None) -> Window:
    """Return a model's whole context window, with where that came from."""
    if override:
        return Window(override, WindowSource.ENV_OVERRIDE)
    if model and (found := look_up(model, calibrated)):
        return Window(model_window(model, found[0], Switches()), found[1])
    return Window(DEFAULT_WINDOW, WindowSource.DEFAULT)


def percentage(tokens: int, window: int) -> int:
    """Return a share of a window as Claude Code rounds it: 58k of 400k is 14.4999…, and reads 14."""
    return _whole_percent(tokens / window * 100)


def _whole_percent(percent: float) -> int:
    return min(100, max(0, math.floor(percent + 0.5)))


def _model_to_show(evidence: Evidence, snapshot: Snapshot | None) -> str | None:
    if snapshot:
        return snapshot.model
    model = session_model(evidence)
    if model is Note.RESUMED:
        return evidence.history.model
    return None if isinstance(model, Note) else model


def _why_no_reading(evidence: Evidence) -> Note:
    return evidence.unreadable_reason or (
        Note.NO_REPLY if evidence.history.compacted_at is None else Note.COMPACTED
    )


def _tokens_used(evidence: Evidence, snapshot: Snapshot | None) -> int | None:
    history = evidence.history
    if evidence.unreadable_reason is Note.UNREADABLE:
        return None
    if snapshot is None or (history.compacted_at or 0) > snapshot.saved_at:
        return history.tokens
    # While a session works, the status line's payload can arrive after a newer record.
    may_be_late = isinstance(snapshot, StatusLineSnapshot) and evidence.working and history.model
    newer = is_newer(snapshot, history) and not may_be_late
    return snapshot.tokens if newer or evidence.shared else history.tokens


def _table_row_for(
    model: str, switches: Switches, calibrated: Table | None
) -> tuple[Row, WindowSource] | None:
    found = look_up(model, calibrated)
    # Claude Code knows no other vendor's model, so for those the session's variable is its window.
    if found is None and switches.max_context and _why_model_is_unknown(model) is Note.OTHER_VENDOR:
        return Row(model, switches.max_context, "whole", compacts=True), WindowSource.MODEL_TABLE
    return found


def _limits_from_table(evidence: Evidence, calibrated: Table | None) -> Limits | Note:
    """Return the limits that the model table gives, or a note on why they are in doubt."""
    history = evidence.history
    switches = evidence.switches
    tokens = history.tokens or 0
    model = session_model(evidence)
    if isinstance(model, Note):
        return model
    if (found := _table_row_for(model, switches, calibrated)) is None:
        return _why_model_is_unknown(model)
    if (limits := limits_of(model, found, switches, evidence.own_command, evidence.version)) is None:
        return Note.NO_DEFAULT
    if found[0].has_1m and not history.marker_recorded and not switches.no_1m:
        return Note.MARKER_UNRECORDED
    if evidence.shared:
        return Note.SHARED
    if _settings_changed(evidence, model, found):
        return Note.SETTINGS_CHANGED
    if tokens > limits.model_window:
        return Note.OVER_MODEL_WINDOW
    if _divides_by_whole_window(evidence, limits):
        # It still compacts at the default's point, which the first request brings in.
        return replace(limits, auto_window=limits.model_window)
    if limits.is_default and default_applies(evidence) is None:
        return Note.RESUMED
    if limits.is_default and awaits_default_again(evidence):
        return Note.WINDOW_RESET
    least_tokens = tokens if history.least_tokens == MAX_TOKENS else history.least_tokens or 0
    if tokens > limits.auto_window * _ORDINARY_OVERRUN or is_raised(limits, least_tokens):
        return Note.WINDOW_RAISED
    return limits


def _why_model_is_unknown(model: str) -> Note:
    if hides_its_model(model):
        return Note.HIDDEN_MODEL
    return Note.NEW_MODEL if claude_id(model) else Note.OTHER_VENDOR


def _divides_by_whole_window(evidence: Evidence, limits: Limits) -> bool:
    return limits.is_default and default_applies(evidence) is False


def _settings_changed(evidence: Evidence, model: str, found: tuple[Row, WindowSource]) -> bool:
    """Say whether another has changed the settings' window, which a running session does not adopt."""
    if evidence.earlier_switches is None:
        return False
    flag = None if evidence.own_command else evidence.switches.flag_window
    before, after = (
        limits_of(model, found, replace(switches, flag_window=flag), None, evidence.version)
        for switches in (evidence.earlier_switches, evidence.switches)
    )
    if before is None or after is None:
        return before != after
    return before.auto_window != after.auto_window


def _expected_limits(evidence: Evidence, model: str, calibrated: Table | None) -> Limits | None:
    found = _table_row_for(model, evidence.switches, calibrated)
    return found and limits_of(model, found, evidence.switches, evidence.own_command, evidence.version)


def _limits_from_mod(evidence: Evidence, snapshot: ModSnapshot, calibrated: Table | None) -> Limits:
    """Return the limits that the mod tells. Its compaction point leaves out two things that lower it."""
    point = snapshot.compacts_at
    expected = _expected_limits(evidence, snapshot.model, calibrated)
    if point and evidence.switches.percent:
        point = compaction_point(snapshot.window, evidence.switches)
    elif point and expected and _divides_by_whole_window(evidence, expected):
        point = min(point, expected.compacts_at or point)  # the first request brings in the default's
    whole = snapshot.model_window or max(snapshot.window, expected.model_window if expected else 0)
    return Limits(WindowSource.AGENT, whole, snapshot.window, point)


def _limits_from_status_line(
    evidence: Evidence, snapshot: StatusLineSnapshot, tokens: int, calibrated: Table | None
) -> Limits | Note:
    """Return the limits that give the status line's percentage, whose denominator it does not tell."""
    expected = _expected_limits(evidence, snapshot.model, calibrated)
    candidates = [min(expected.auto_window, snapshot.model_window)] if expected else []
    # At a low percentage both may fit, so the likelier goes first.
    candidates.insert(
        0 if expected and _divides_by_whole_window(evidence, expected) else 1, snapshot.model_window
    )
    if 1 <= snapshot.pct <= 99:
        candidates.append(round(100 * tokens / snapshot.pct))
    window = next((size for size in candidates if percentage(tokens, size) == snapshot.pct), None)
    if window is None:
        return Note.OFF_THE_SCALE
    if expected and _divides_by_whole_window(evidence, expected) and window == snapshot.model_window:
        return Limits(WindowSource.STATUSLINE, window, window, expected.compacts_at)
    compacts = window < snapshot.model_window or (expected and expected.compacts_at)
    point = compaction_point(window, evidence.switches) if compacts else None
    return Limits(WindowSource.STATUSLINE, snapshot.model_window, window, point)
