"""Which finished turns you have not seen yet."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.session import Session, SessionKey, State

# A session can finish its first turn before it is listed. An older turn came with a resume.
_JUST_NOW = 15.0


class _Memory(Struct, frozen=True):
    session_id: str
    state: State
    finished_at: float | None
    seen: float | None  # the `finished_at` that is no news


class Turns:
    """Times are the wall clock's, as the sessions' are."""

    def __init__(self, started_at: float) -> None:
        self._started_at = started_at
        self._memories: dict[SessionKey, _Memory] = {}

    def follow(self, sessions: Iterable[Session], wall: float) -> list[Session]:
        """The same sessions, with a `finished_at` only where it is news."""
        before = self._memories
        self._memories = {}
        followed = []
        for session in sessions:
            memory = before.get(session.key)
            if not session.stale:
                memory = self._remember(session, memory, wall)
            news = None
            if memory:
                self._memories[session.key] = memory
                news = memory.finished_at if memory.finished_at != memory.seen else None
            followed.append(session if news == session.finished_at else replace(session, finished_at=news))
        return followed

    def acknowledge(self, key: SessionKey) -> None:
        if memory := self._memories.get(key):
            self._memories[key] = replace(memory, seen=memory.finished_at or memory.seen)

    def _remember(self, session: Session, before: _Memory | None, wall: float) -> _Memory:
        session_id = session.reading.session_id
        finished_at = session.finished_at
        if before is None or before.session_id != session_id:
            is_news = finished_at and finished_at > self._started_at and abs(wall - finished_at) < _JUST_NOW
            return _Memory(session_id, session.state, finished_at, None if is_news else finished_at)
        if session.since is None and finished_at is None and session.state is State.IDLE:
            # An older remote tells no times, which leaves only its change of state to go by.
            finished_at = wall if before.state is State.WORKING else before.finished_at
        return _Memory(session_id, session.state, finished_at, before.seen)
