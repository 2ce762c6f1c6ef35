"""The lineup holds the sessions that want a slot, with what the config and the past say of each."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.attention import Alert, alert_of, sorted_by_need
from ringdeck.board.faces import TextMetrics
from ringdeck.board.fitting import Lines, fit_names
from ringdeck.board.names import Name, Namer
from ringdeck.config.values import Config, KeySettings
from ringdeck.model.session import Kind, Session, SessionKey, State

# A session can finish its first turn before it is listed. An older turn came with a resume.
_JUST_NOW = 15.0


class ShownSession(Struct, frozen=True):
    """This is a session that wants a slot, with its settings and its alert."""

    session: Session  # with a `finished_at` only until you have seen it
    settings: KeySettings
    alert: Alert | None


class Lineup:
    """The lineup holds the sessions that are not hidden, with their names and their order of need."""

    def __init__(self, wall: float) -> None:
        self.shown: dict[SessionKey, ShownSession] = {}  # oldest first
        self.by_need: list[SessionKey] = []
        self.turns = FinishedTurns(wall)
        self.names = FittedNames()
        self._models: dict[SessionKey, str | None] = {}

    def update(self, sessions: Iterable[Session], config: Config, wall: float) -> None:
        followed = self.turns.follow(sessions, wall)
        # The model is unknown after /clear and /model, and a rule on it should hold until the next reply.
        self._models = {
            session.key: session.reading.model or self._models.get(session.key) for session in followed
        }
        self.shown = {}
        for session in followed:
            settings = config.settings_for(session, self._models[session.key])
            if not settings.hide:
                self.shown[session.key] = ShownSession(session, settings, alert_of(session, config))
        shown = self.shown.values()
        self.by_need = [session.key for session in sorted_by_need((each.session for each in shown), config)]
        self.names.update(shown)


class FittedNames:
    """This keeps the sessions' names, cut for each size of slot when it first asks."""

    def __init__(self) -> None:
        self._namer = Namer()
        self._names: dict[SessionKey, Name] = {}
        self._fitted: dict[TextMetrics, dict[SessionKey, Lines]] = {}

    def update(self, shown: Iterable[ShownSession]) -> None:
        names = self._namer.name((entry.session, entry.settings.label) for entry in shown)
        if names != self._names:
            self._names = names
            self.forget_cuts()

    def forget_cuts(self) -> None:
        self._fitted = {}

    def of(self, key: SessionKey, metrics: TextMetrics) -> Lines:
        if metrics not in self._fitted:
            self._fitted[metrics] = fit_names(self._names, metrics)
        return self._fitted[metrics][key]


ShownSessions = Mapping[SessionKey, ShownSession]


def needs_attention(before: ShownSessions, after: ShownSessions) -> bool:
    """Tell whether a session has begun to wait, has failed or has finished."""

    def calls(shown: ShownSessions) -> set[object]:
        calling = (item for item in shown.items() if item[1].alert not in (None, Alert.NEAR_FULL))
        return {(key, entry.alert, entry.session.finished_at) for key, entry in calling}

    return bool(calls(after) - calls(before))


def successions(before: ShownSessions, after: ShownSessions) -> dict[SessionKey, SessionKey]:
    """From each session that has moved to the background to its job, which is another process."""
    ended = {(key.host, gone.session.cwd): key for key, gone in before.items() if key not in after}
    jobs = (new.session for key, new in after.items() if key not in before)
    return {
        ended.pop((job.host, job.cwd)): job.key
        for job in jobs
        if job.kind is Kind.BACKGROUND and (job.host, job.cwd) in ended
    }


class _TurnState(Struct, frozen=True):
    session_id: str
    state: State
    finished_at: float | None
    seen: float | None  # the `finished_at` that is no news


class FinishedTurns:
    """This remembers which finished turns you have seen. Times are Unix seconds."""

    def __init__(self, started_at: float) -> None:
        self._started_at = started_at
        self._memories: dict[SessionKey, _TurnState] = {}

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

    def _remember(self, session: Session, before: _TurnState | None, wall: float) -> _TurnState:
        session_id = session.reading.session_id
        finished_at = session.finished_at
        if before is None or before.session_id != session_id:
            is_news = finished_at and finished_at > self._started_at and abs(wall - finished_at) < _JUST_NOW
            return _TurnState(session_id, session.state, finished_at, None if is_news else finished_at)
        if session.since is None and finished_at is None and session.state is State.IDLE:
            # An older remote tells no times, which leaves only its change of state to go by.
            finished_at = wall if before.state is State.WORKING else before.finished_at
        return _TurnState(session_id, session.state, finished_at, before.seen)
