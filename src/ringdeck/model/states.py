"""What each state means, for every agent. A reader passes on all that its agent tells, and `settle` decides.

A turn has finished when it ended by itself, and nothing of it runs on. So an interrupt, a failure and a
compaction finish none, nor does a turn that a subagent outlasts or that another follows at once.
"""

from typing import Any

from msgspec.structs import replace

from ringdeck.model.session import Background, ErrorKind, Session, State, WaitingFor

# Agents back off for up to a minute. A longer wait is the server's order, and as good as a failure.
LONGEST_RETRY = 120.0
_LONGEST_NAME = 200
_ONLY_IN_STATE = {
    State.WAITING: ("waiting_for", "asks_for"),
    State.ERROR: ("error", "failed_at", "resets_at"),
    State.IDLE: ("background", "wakes_at"),
}


def settle(told: Session) -> Session:
    """Return a session in its true state, with only the fields that hold in that state."""
    state = _true_state(told)
    session = replace(
        told,
        name=told.name[:_LONGEST_NAME],
        title=told.title and told.title[:_LONGEST_NAME],
        state=state,
        waiting_for=told.waiting_for or WaitingFor.OTHER,
        asks_for=told.asks_for if told.waiting_for is WaitingFor.PERMISSION else None,
        error=told.error or ErrorKind.OTHER,
        resets_at=told.resets_at or (told.retries_at if told.error is ErrorKind.RATE_LIMIT else None),
        retrying=state is State.WORKING and (told.retrying or told.retries_at is not None),
        finished_at=None if state is State.ERROR or told.subagents else told.finished_at,
        wakes_at=told.wakes_at if told.background is Background.WAKEUP else None,
    )
    untrue: dict[str, Any] = {
        name: None for other, names in _ONLY_IN_STATE.items() if other is not state for name in names
    }
    return replace(session, **untrue)


def _true_state(told: Session) -> State:
    if told.state in (State.IDLE, State.ERROR) and told.subagents:
        return State.WORKING
    if told.state is State.WORKING and told.retries_at is not None:
        wait = told.retries_at - (told.failed_at or told.since or told.retries_at)
        return State.ERROR if wait > LONGEST_RETRY else State.WORKING
    return told.state
