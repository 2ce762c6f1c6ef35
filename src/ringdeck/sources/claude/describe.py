"""This works out who a session is and what it is doing, from its registry entry and its transcript."""

import os
import time
from pathlib import Path

from ringdeck.model.reading import Note, Reading
from ringdeck.model.session import Background, Job, Kind, Session, State, WaitingFor
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.transcript.activity import Activity

_STATES = {"busy": State.WORKING, "idle": State.IDLE, "shell": State.IDLE, "waiting": State.WAITING}
_GIVEN_NAMES = ("user", "hook", "collision")
_LONGEST_NAME = 200
# A wake-up that is this late has been called off, which leaves no record.
WAKEUP_OVERDUE = 60


def describe_session(claude_dir: Path, entry: Entry, activity: Activity, reading: Reading) -> Session:
    state = _session_state(entry, activity)
    job_id = entry.job_id or entry.id
    waiting_for = _waiting_for(entry, activity) if state is State.WAITING else None
    has_failed = state is State.ERROR
    background = _background(entry, activity) if state is State.IDLE else None
    return Session(
        pid=entry.pid,
        name=_session_name(entry),
        title=activity.title and activity.title[:_LONGEST_NAME],
        cwd=entry.cwd,
        branch=activity.branch,
        entrypoint=entry.entrypoint,
        kind=Kind.BACKGROUND if entry.is_background else Kind.INTERACTIVE if entry.kind else None,
        job=Job(job_id, claude_dir) if job_id and entry.is_background else None,
        state=state,
        waiting_for=waiting_for,
        asks_for=activity.asks_for if waiting_for is WaitingFor.PERMISSION else None,
        error=activity.error if has_failed else None,
        failed_at=activity.failed_at if has_failed else None,
        resets_at=activity.resets_at if has_failed else None,
        since=None if state is State.UNKNOWN else to_seconds(entry.status_updated_at),
        finished_at=_finished_at(entry, activity, state),
        subagents=_subagents(entry, activity, reading),
        background=background,
        wakes_at=activity.tasks.wakes_at if background is Background.WAKEUP else None,
        reading=reading,
    )


def to_seconds(milliseconds: float | None) -> float | None:
    return milliseconds / 1000 if milliseconds else None


def _session_name(entry: Entry) -> str:
    """Return the name that a session was given, else its folder's. One that Claude Code makes up is none."""
    folder = os.path.basename((entry.cwd or "").rstrip("/\\")) or entry.cwd
    name = (entry.name if entry.name_source in _GIVEN_NAMES else None) or folder or entry.session_id[:8]
    return name[:_LONGEST_NAME]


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


def _background(entry: Entry, activity: Activity) -> Background | None:
    """Return what goes on while a session is idle. Only the registry knows whether any command still runs."""
    tasks = activity.tasks
    if entry.status == "shell" and tasks.monitors:
        return Background.MONITOR
    is_this_process = (tasks.wakeup_set_at or 0) >= (to_seconds(entry.started_at) or 0)
    if tasks.wakes_at and is_this_process and time.time() < tasks.wakes_at + WAKEUP_OVERDUE:
        return Background.WAKEUP
    return Background.SHELL if entry.status == "shell" else None


def _finished_at(entry: Entry, activity: Activity, state: State) -> float | None:
    """Return when the last turn finished, unless another has begun."""
    # The registry hears of a prompt before the transcript does. A local command is busy with no prompt.
    is_prompted = (to_seconds(entry.prompted_at) or 0) > (activity.finished_at or 0)
    return None if is_prompted and state in (State.WORKING, State.WAITING) else activity.finished_at
