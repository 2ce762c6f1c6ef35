"""The resolver: the one place that picks a context window and computes a percentage."""

import math

from msgspec.structs import replace

from ringdeck.gauge.evidence import Evidence, History, Snapshot, Switches
from ringdeck.gauge.limits import Limits, compaction_point, is_raised, limits_of, model_window
from ringdeck.gauge.models import Row, Table, claude_id, hides_its_model, is_marked, look_up, same_model
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.gauge.startup import awaits_default_again, default_applies, session_model
from ringdeck.model.reading import Note, Reading, Window, WindowSource

DEFAULT_WINDOW = 200_000
# Going a little past the auto-compact window is ordinary just before a compaction.
_ORDINARY_OVERRUN = 1.1
# Codex leaves this many tokens out of both sides of its percentage.
_CODEX_BASELINE = 12_000


def resolve(evidence: Evidence, calibrated: Table | None = None) -> Reading:
    """Return a Claude Code session's reading. An override wins, then status line, calibration and table."""
    snapshot = _current_snapshot(evidence)
    tokens = _tokens_used(evidence, snapshot)
    found = (
        _limits_from_snapshot(evidence, snapshot, calibrated)
        if snapshot
        else _limits_from_table(evidence, calibrated)
    )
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
    return Reading(
        session_id=evidence.session_id,
        model=_model_to_show(evidence, snapshot),
        tokens_used=tokens,
        tokens_total=total,
        pct_used=None if tokens is None else percentage(tokens, total),
        window_source=window.source,
        model_window=limits.model_window if limits else None,
        compacts_at=point if point and point <= total else None,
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


def _current_snapshot(evidence: Evidence) -> Snapshot | None:
    """Return the snapshot, unless the transcript shows that the model or the window has changed since."""
    snapshot = evidence.snapshot
    history = evidence.history
    if snapshot is None or snapshot.tokens > snapshot.model_window:
        return None
    if evidence.shared:
        # The transcript mixes two processes, and the snapshot is this one's alone.
        return snapshot
    if history.clock_set_back and snapshot.saved_at >= history.latest_at:
        return None  # dated by the clock as it was, and so older than it looks
    command = history.window_command
    changes = (history.model_set_at, command.at if command else None, evidence.process.default_since)
    if any(changed_at and changed_at > snapshot.saved_at for changed_at in changes):
        return None
    if history.model is None or _snapshot_is_newer(snapshot, history):
        return snapshot
    same_marker = not history.marker_recorded or is_marked(history.model) == is_marked(snapshot.model)
    fits = (history.tokens or 0) <= snapshot.model_window
    return snapshot if same_model(history.model, snapshot.model) and same_marker and fits else None


def _snapshot_is_newer(snapshot: Snapshot, history: History) -> bool:
    """Say whether a snapshot is newer than the newest reply. A reply with no time counts as the newer."""
    return history.model is None or (
        history.replied_at is not None and snapshot.saved_at > history.replied_at
    )


def _tokens_used(evidence: Evidence, snapshot: Snapshot | None) -> int | None:
    history = evidence.history
    if evidence.unreadable_reason is Note.UNREADABLE:
        return None
    if snapshot is None or (history.compacted_at or 0) > snapshot.saved_at:
        return history.tokens
    # While a session works, a payload can arrive after a newer record.
    newer = _snapshot_is_newer(snapshot, history) and not (evidence.working and history.model)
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


def _limits_from_snapshot(evidence: Evidence, snapshot: Snapshot, calibrated: Table | None) -> Limits | Note:
    """Return the limits that give the status line's percentage, whose denominator it does not tell."""
    model = snapshot.model
    switches = evidence.switches
    found = _table_row_for(model, switches, calibrated)
    expected = limits_of(model, found, switches, evidence.own_command, evidence.version) if found else None
    candidates = [min(expected.auto_window, snapshot.model_window)] if expected else []
    # At a low percentage both may fit, so the likelier goes first.
    candidates.insert(
        0 if expected and _divides_by_whole_window(evidence, expected) else 1, snapshot.model_window
    )
    if 1 <= snapshot.pct <= 99:
        candidates.append(round(100 * snapshot.tokens / snapshot.pct))
    window = next((size for size in candidates if percentage(snapshot.tokens, size) == snapshot.pct), None)
    if window is None:
        return Note.OFF_THE_SCALE
    if expected and _divides_by_whole_window(evidence, expected) and window == snapshot.model_window:
        return Limits(WindowSource.STATUSLINE, window, window, expected.compacts_at)
    compacts = window < snapshot.model_window or (expected and expected.compacts_at)
    point = compaction_point(window, switches) if compacts else None
    return Limits(WindowSource.STATUSLINE, snapshot.model_window, window, point)
