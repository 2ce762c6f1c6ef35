"""Who a Claude Code session is and what it is doing, from its registry entry and its transcript."""

import os
import time
from pathlib import Path

from ringdeck.model.reading import Note, Reading
from ringdeck.model.session import Background, Job, Kind, Session, State, WaitingFor
from ringdeck.model.states import settle
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.transcript.activity import Activity
from ringdeck.sources.claude.transcript.facts import WakeupSet

_STATES = {"busy": State.WORKING, "idle": State.IDLE, "shell": State.IDLE, "waiting": State.WAITING}
_GIVEN_NAMES = ("user", "hook", "collision")
# A wake-up that is this late has been called off, which leaves no record.
WAKEUP_OVERDUE = 60


def describe_session(claude_dir: Path, entry: Entry, activity: Activity, reading: Reading) -> Session:
    state = _session_state(entry, activity)
    job_id = entry.job_id or entry.id
    wakeups = _pending_wakeups(entry, activity)
    told = Session(
        pid=entry.pid,
        name=_session_name(entry),
        title=activity.title,
        cwd=entry.cwd,
        branch=activity.branch,
        entrypoint=entry.entrypoint,
        kind=Kind.BACKGROUND if entry.is_background else Kind.INTERACTIVE if entry.kind else None,
        job=Job(job_id, claude_dir) if job_id and entry.is_background else None,
        state=state,
        waiting_for=_waiting_for(entry, activity),
        asks_for=activity.asks_for,
        error=activity.error,
        failed_at=activity.failed_at,
        resets_at=activity.resets_at,
        since=None if state is State.UNKNOWN else to_seconds(entry.status_updated_at),
        finished_at=_finished_at(entry, activity, state),
        subagents=_subagents(entry, activity, reading),
        background=_background(entry, activity, bool(wakeups)),
        wakes_at=_next_time(wakeups),
        reading=reading,
    )
    return settle(told)


def to_seconds(milliseconds: float | None) -> float | None:
    return milliseconds / 1000 if milliseconds else None


def _session_name(entry: Entry) -> str:
    """Return the name that a session was given, else its folder's. One that Claude Code makes up is none."""
    folder = os.path.basename((entry.cwd or "").rstrip("/\\")) or entry.cwd
    return (entry.name if entry.name_source in _GIVEN_NAMES else None) or folder or entry.session_id[:8]


def _session_state(entry: Entry, activity: Activity) -> State:
    state = _STATES.get(entry.status or "", State.UNKNOWN)
    if state is State.WAITING and entry.waiting_for == "dialog open":
        # The user's own /model or /config, unless Claude Code has paused its turn with a dialog of its own.
        is_paused = (activity.unfinished_at or 0) > (to_seconds(entry.started_at) or 0)
        state = State.WAITING if is_paused else State.IDLE
    return State.ERROR if state is State.IDLE and activity.error else state


def _waiting_for(entry: Entry, activity: Activity) -> WaitingFor:
    if entry.waiting_for == "permission prompt":
        return WaitingFor.PLAN if activity.proposes_plan else WaitingFor.PERMISSION
    return WaitingFor.QUESTION if entry.waiting_for == "input needed" else WaitingFor.OTHER


def _subagents(entry: Entry, activity: Activity, reading: Reading) -> int | None:
    """Return how many subagents run. The registry is never idle while one does."""
    if entry.status in ("idle", "shell"):
        return 0
    is_known = entry.status in _STATES and reading.note is not Note.UNREADABLE
    return activity.subagents if is_known else None


def _background(entry: Entry, activity: Activity, will_wake: bool) -> Background | None:
    """Return what goes on while a session is idle. Only the registry knows whether any command still runs."""
    if entry.status == "shell" and activity.tasks.monitors:
        return Background.MONITOR
    if will_wake:
        return Background.WAKEUP
    return Background.SHELL if entry.status == "shell" else None


def _pending_wakeups(entry: Entry, activity: Activity) -> list[WakeupSet]:
    started_at = to_seconds(entry.started_at) or 0
    own = (wakeup for wakeup in activity.tasks.wakeups if wakeup.set_at >= started_at)
    return [wakeup for wakeup in own if wakeup.at is None or time.time() < wakeup.at + WAKEUP_OVERDUE]


def _next_time(wakeups: list[WakeupSet]) -> float | None:
    times = [wakeup.at for wakeup in wakeups if wakeup.at]
    return min(times, default=None) if len(times) == len(wakeups) else None


def _finished_at(entry: Entry, activity: Activity, state: State) -> float | None:
    """Return when the last turn finished, unless another has begun."""
    # The registry hears of a prompt before the transcript does. A local command is busy with no prompt.
    is_prompted = (to_seconds(entry.prompted_at) or 0) > (activity.finished_at or 0)
    return None if is_prompted and state in (State.WORKING, State.WAITING) else activity.finished_at
