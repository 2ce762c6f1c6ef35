"""The lineup holds the sessions that want a slot, with what the config and the past say of each."""

import heapq
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.attention import Alert, NeedRank, alert_of, need_rank
from ringdeck.board.faces import TextMetrics
from ringdeck.board.fitting import Lines, NameFitter
from ringdeck.board.names import Name, Namer
from ringdeck.config.values import Config, KeySettings
from ringdeck.model.session import Session, SessionKey, State

# A session can finish its first turn before it is listed. An older turn came with a resume.
_JUST_NOW = 15.0


class _TurnState(Struct, frozen=True):
    session_id: str
    state: State
    finished_at: float | None
    seen: float | None  # the `finished_at` that is no news


class LineupEntry(Struct, frozen=True):
    """An entry is one session, with all that the board has worked out about it."""

    reported: Session
    session: Session  # with a `finished_at` only until you have seen it
    turn: _TurnState | None  # None while it has only ever been stale
    model: str | None
    settings: KeySettings
    alert: Alert | None
    rank: NeedRank


class Lineup:
    """This keeps each session's name, rules and rank in need, for the board. Times are Unix seconds."""

    def __init__(self, config: Config, wall: float) -> None:
        self.shown: dict[SessionKey, LineupEntry] = {}  # those that no rule hides, oldest first
        self.name_fitters: dict[TextMetrics, NameFitter] = {}
        self._config = config
        self._started_at = wall
        self._reported: Sequence[Session] = ()
        self._entries: dict[SessionKey, LineupEntry] = {}
        self._namer = Namer()
        self._names: dict[SessionKey, Name] = {}

    def update(self, sessions: Sequence[Session], config: Config, wall: float) -> None:
        before = self._entries
        is_same_config = config is self._config
        self._config = config
        self._reported = sessions
        self._entries = {}
        for session in sessions:
            entry = before.get(session.key)
            if entry is None or entry.reported is not session or not is_same_config:
                entry = self._make_entry(session, entry, wall)
            self._entries[session.key] = entry
        self.shown = {key: entry for key, entry in self._entries.items() if not entry.settings.hide}
        names = self._namer.name((entry.session, entry.settings.label) for entry in self.shown.values())
        if names != self._names:
            self._names = names

    def update_readings(self, sessions: Sequence[Session]) -> list[SessionKey] | None:
        """Take in new token counts, and return the shown sessions that have one.

        Return None if more has changed, which takes an `update`.
        """
        if len(sessions) != len(self._reported):
            return None
        changed = [(old, new) for old, new in zip(self._reported, sessions, strict=True) if old is not new]
        entries = {}
        for old, new in changed:
            if not _differ_only_in_tokens(old, new):
                return None
            entry = self._entries[new.key]
            session = replace(entry.session, reading=new.reading)
            if alert_of(session, self._config) is not entry.alert:
                return None
            if new != old:
                entries[new.key] = replace(
                    entry, reported=new, session=session, rank=need_rank(session, self._config)
                )
        self._reported = sessions
        self._entries |= entries
        shown = {key: entry for key, entry in entries.items() if key in self.shown}
        self.shown |= shown
        return list(shown)

    def mark_turn_seen(self, key: SessionKey, wall: float) -> None:
        entry = self._entries[key]
        if turn := entry.turn:
            seen = replace(turn, seen=turn.finished_at or turn.seen)
            self._entries[key] = self._make_entry(entry.reported, replace(entry, turn=seen), wall)

    def most_in_need(self, count: int) -> list[SessionKey]:
        """Return the `count` shown sessions that most need you, in that order."""
        entries = heapq.nsmallest(count, self.shown.values(), key=lambda entry: entry.rank)
        return [entry.session.key for entry in entries]

    def fitted_name(self, key: SessionKey, metrics: TextMetrics) -> Lines:
        if metrics not in self.name_fitters:
            self.name_fitters[metrics] = NameFitter(metrics)
        return self.name_fitters[metrics].fit(self._names)[key]

    def _make_entry(self, reported: Session, before: LineupEntry | None, wall: float) -> LineupEntry:
        turn = before.turn if before else None
        if not reported.stale:
            turn = self._next_turn_state(reported, turn, wall)
        unseen = turn.finished_at if turn and turn.finished_at != turn.seen else None
        session = replace(reported, finished_at=unseen)
        # The model is unknown after /clear and /model, and a rule on it should hold until the next reply.
        model = session.reading.model or (before.model if before else None)
        settings = self._config.settings_for(session, model)
        alert = alert_of(session, self._config)
        return LineupEntry(reported, session, turn, model, settings, alert, need_rank(session, self._config))

    def _next_turn_state(self, session: Session, before: _TurnState | None, wall: float) -> _TurnState:
        session_id = session.reading.session_id
        finished_at = session.finished_at
        if before is None or before.session_id != session_id:
            is_news = finished_at and finished_at > self._started_at and abs(wall - finished_at) < _JUST_NOW
            return _TurnState(session_id, session.state, finished_at, None if is_news else finished_at)
        if session.since is None and finished_at is None and session.state is State.IDLE:
            # An older remote tells no times, which leaves only its change of state to go by.
            finished_at = wall if before.state is State.WORKING else before.finished_at
        return _TurnState(session_id, session.state, finished_at, before.seen)


def _differ_only_in_tokens(old: Session, new: Session) -> bool:
    if (old.reading.session_id, old.reading.model) != (new.reading.session_id, new.reading.model):
        return False
    return replace(old, reading=new.reading) == new


def has_new_alert(before: Mapping[SessionKey, LineupEntry], after: Mapping[SessionKey, LineupEntry]) -> bool:
    """Tell whether a session has begun to wait, has failed or has finished."""
    for key, new in after.items():
        if new.alert not in (None, Alert.NEAR_FULL):
            old = before.get(key)
            if old is None or (old.alert, old.session.finished_at) != (new.alert, new.session.finished_at):
                return True
    return False
