"""Who needs you most: one order for the Next key, the strip, the pager and `ringdeck focus`."""

import math
from collections.abc import Iterable
from enum import IntEnum

from ringdeck.config.values import Config
from ringdeck.model.reading import WindowSource
from ringdeck.model.session import CLAUDE, NeedReason, Session, SessionKey, State

Rank = tuple[float, float, float, bool, float]

# Where it has no compaction point, Claude Code's footer says 100% this far before the end of the window.
_FOOTER_RESERVE = 20_000


class Urgency(IntEnum):
    """How much a session needs you. The most urgent comes first."""

    WAITING = 0
    FAILED = 1
    FINISHED = 2
    STILL_WAITING = 3  # you have seen it and put it off, or it may only be running a tool
    NEAR_FULL = 4
    JUST_PUT_OFF = 5  # the same, but you have been nowhere since, and a press should move on


_URGENCIES = {
    NeedReason.WAITING: Urgency.WAITING,
    NeedReason.ERROR: Urgency.FAILED,
    NeedReason.FINISHED: Urgency.FINISHED,
    NeedReason.FULL: Urgency.NEAR_FULL,
}


def percent_to_compaction(session: Session) -> float:
    """Return how far a session is to its compaction point, or with none to the end of what it can use."""
    reading = session.reading
    if reading.tokens_used is None or reading.window_source is WindowSource.DEFAULT:
        return 0
    usable = reading.tokens_total
    if session.agent == CLAUDE and usable == reading.model_window and usable > 2 * _FOOTER_RESERVE:
        usable -= _FOOTER_RESERVE
    return 100 * reading.tokens_used / (reading.compacts_at or usable)


def is_red(session: Session, config: Config) -> bool:
    _, red_from = config.warn_at
    return percent_to_compaction(session) >= red_from


def last_seen_of(sessions: Iterable[Session]) -> SessionKey | None:
    """Return the session that you have been to last."""
    seen = (session for session in sessions if session.seen_at)
    last = max(seen, key=lambda session: session.seen_at or 0, default=None)
    return last.key if last else None


def urgency_of(session: Session, last_seen: SessionKey | None) -> Urgency | None:
    need = session.need
    may_wait = session.state is State.WAITING or session.may_be_asking
    if may_wait and not (need and need.reason is NeedReason.WAITING):
        return Urgency.JUST_PUT_OFF if session.key == last_seen else Urgency.STILL_WAITING
    return _URGENCIES[need.reason] if need else None


def rank_of(session: Session, urgency: Urgency | None) -> Rank:
    """Return a sort key: the longest wait, the latest to fail or finish, the longest put off, the fullest."""
    if session.need and session.need.missed_at:  # or Next would never get past it
        return len(Urgency), session.need.missed_at, 0, False, 0
    moment = 0.0
    if urgency is Urgency.WAITING:
        moment = session.since or math.inf
    elif session.need and urgency in (Urgency.FAILED, Urgency.FINISHED):
        moment = -session.need.at
    seen_at = (session.seen_at or 0) if session.state is State.WAITING or session.may_be_asking else 0
    level = math.inf if urgency is None else urgency
    return level, moment, seen_at, session.stale, -percent_to_compaction(session)


def most_in_need(sessions: Iterable[Session], config: Config) -> Session | None:
    """Return the session that most needs you, of those that are not hidden, or None if none does."""
    shown = [session for session in sessions if not config.settings_for(session).hide]
    last_seen = last_seen_of(shown)
    in_need = (session for session in shown if urgency_of(session, last_seen) is not None)
    return min(in_need, key=lambda session: rank_of(session, urgency_of(session, last_seen)), default=None)
