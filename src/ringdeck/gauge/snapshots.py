"""Which snapshot still follows its session. One that has missed a change is never used."""

from ringdeck.gauge.evidence import Evidence, History, ModSnapshot, Snapshot, StatusLineSnapshot
from ringdeck.gauge.models import is_marked, same_model

# The mod saves within this many seconds of a change, before or after the files have it.
_MOD_LAG = 1.0


def mod_follows(snapshot: ModSnapshot, evidence: Evidence, now: float) -> bool:
    """Say whether the mod still runs. One that is deleted or stopped by a policy leaves its last snapshot."""
    # A shared transcript has another process's records too.
    history = History() if evidence.shared else evidence.history
    changes = [history.replied_at, history.compacted_at, *_commands_at(history)]
    prompted_at = evidence.process.prompted_at or 0
    # It saves nothing for a prompt that is queued in a turn, until the next reply.
    if not evidence.working or prompted_at < (history.replied_at or 0):
        changes.append(prompted_at)
    has_missed = any(snapshot.saved_at + _MOD_LAG < at < now - _MOD_LAG for at in changes if at)
    return not (has_missed or _predates_clock(snapshot, history))


def status_line_follows(snapshot: StatusLineSnapshot, evidence: Evidence) -> bool:
    """Say whether the model and the window are still the snapshot's, as far as the transcript shows."""
    history = evidence.history
    if (snapshot.tokens or 0) > snapshot.model_window:
        return False
    if evidence.shared:
        return True  # the transcript mixes two processes, and the snapshot is this one's alone
    changes = (*_commands_at(history), evidence.process.default_since)
    if any(at > snapshot.saved_at for at in changes if at) or _predates_clock(snapshot, history):
        return False
    if history.model is None or is_newer(snapshot, history):
        return True
    same_marker = not history.marker_recorded or is_marked(history.model) == is_marked(snapshot.model)
    fits = (history.tokens or 0) <= snapshot.model_window
    is_sized = bool(snapshot.tokens or snapshot.pct_of)
    return is_sized and same_model(history.model, snapshot.model) and same_marker and fits


def is_newer(snapshot: Snapshot, history: History) -> bool:
    """Say whether a snapshot is newer than the newest reply. A reply with no time counts as the newer."""
    return history.model is None or (
        history.replied_at is not None and snapshot.saved_at > history.replied_at
    )


def _commands_at(history: History) -> tuple[float | None, float | None]:
    """Return the times of the last `/model` and `/autocompact`."""
    return history.model_set_at, history.window_command.at if history.window_command else None


def _predates_clock(snapshot: Snapshot, history: History) -> bool:
    """Say whether a snapshot is dated by the clock before it was set back, and so is older than it looks."""
    return history.clock_set_back and snapshot.saved_at >= history.latest_at
