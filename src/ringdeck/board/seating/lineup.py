"""The lineup holds the sessions that want a slot, with what the config and the past say of each."""

import heapq
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.text.fitting import Lines, NameFitter
from ringdeck.board.text.names import Name, Namer
from ringdeck.config.values import Config, KeySettings
from ringdeck.model.actions import Notify
from ringdeck.model.faces import TextMetrics
from ringdeck.model.session import NeedReason, Session, SessionKey
from ringdeck.seen.urgency import Rank, Urgency, last_seen_of, rank_of, urgency_of


class LineupEntry(Struct, frozen=True):
    """An entry is one session, with all that the board has worked out about it."""

    session: Session
    model: str | None
    settings: KeySettings
    urgency: Urgency | None
    rank: Rank
    needs: Mapping[NeedReason, float]  # the latest for each reason, since one can go and come back


class Lineup:
    """Keeps each session's name, rules and rank in need, for the board."""

    def __init__(self, config: Config) -> None:
        self.shown: dict[SessionKey, LineupEntry] = {}  # those that no rule hides, oldest first
        self.names: dict[SessionKey, Name] = {}
        self.name_fitters: dict[TextMetrics, NameFitter] = {}
        self._config = config
        self._reported: Sequence[Session] = ()
        self._entries: dict[SessionKey, LineupEntry] = {}
        self._namer = Namer()
        self._untold: dict[SessionKey, NeedReason] = {}

    def update(self, sessions: Sequence[Session], config: Config) -> None:
        before = self._entries
        is_same_config = config is self._config
        self._config = config
        self._reported = sessions
        self._entries = {}
        last_seen = last_seen_of(sessions)
        for session in sessions:
            entry = before.get(session.key)
            urgency = urgency_of(session, last_seen)
            is_unchanged = entry and entry.session is session and entry.urgency is urgency and is_same_config
            if entry is None or not is_unchanged:
                entry = self._make_entry(session, urgency, entry)
            self._entries[session.key] = entry
        self.shown = {key: entry for key, entry in self._entries.items() if not entry.settings.hide}
        self.names = self._namer.name((entry.session, entry.settings.label) for entry in self.shown.values())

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
            if new != old:
                entry = self._entries[new.key]
                entries[new.key] = replace(entry, session=new, rank=rank_of(new, entry.urgency))
        self._reported = sessions
        self._entries |= entries
        shown = {key: entry for key, entry in entries.items() if key in self.shown}
        self.shown |= shown
        return list(shown)

    def take_notifications(self) -> list[Notify]:
        """Return a notification for each shown session that has begun to need you since the last time."""
        untold = self._untold
        self._untold = {}
        return [
            Notify(self.shown[key].session, str(self.names[key]), why)
            for key, why in untold.items()
            if key in self.shown
        ]

    def most_in_need(self, count: int) -> list[SessionKey]:
        """Return the `count` shown sessions that most need you, in that order."""
        entries = heapq.nsmallest(count, self.shown.values(), key=lambda entry: entry.rank)
        return [entry.session.key for entry in entries]

    def fitted_name(self, key: SessionKey, metrics: TextMetrics) -> Lines:
        if metrics not in self.name_fitters:
            self.name_fitters[metrics] = NameFitter(metrics)
        return self.name_fitters[metrics].fit(self.names)[key]

    def _make_entry(
        self, session: Session, urgency: Urgency | None, before: LineupEntry | None
    ) -> LineupEntry:
        # The model is unknown after /clear and /model, and a rule on it should hold until the next reply.
        model = session.reading.model or (before.model if before else None)
        settings = self._config.settings_for(session, model)
        needs = before.needs if before else {}
        if (need := session.need) and needs.get(need.reason) != need.at:
            needs = {**needs, need.reason: need.at}
            if need.is_new:
                self._untold[session.key] = need.reason
        return LineupEntry(session, model, settings, urgency, rank_of(session, urgency), needs)


def _differ_only_in_tokens(old: Session, new: Session) -> bool:
    if (old.reading.session_id, old.reading.model) != (new.reading.session_id, new.reading.model):
        return False
    return replace(old, reading=new.reading) == new


def has_new_need(before: Mapping[SessionKey, LineupEntry], after: Mapping[SessionKey, LineupEntry]) -> bool:
    """Tell whether a session has begun to wait, has failed or has finished."""
    for key, entry in after.items():
        need = entry.session.need
        is_new = key not in before or before[key].needs != entry.needs
        if need and is_new and need.reason is not NeedReason.FULL:
            return True
    return False
