"""This ranks who most needs you, for the Next key, the strip, the pager and `ringdeck focus`."""

import math
from collections.abc import Iterable
from enum import IntEnum

from ringdeck.config.values import Config
from ringdeck.model.reading import Reading, WindowSource
from ringdeck.model.session import Session, State

NeedRank = tuple[float, float, bool, float]


class Alert(IntEnum):
    """An alert is a reason why a session needs you. The most urgent comes first."""

    WAITING = 0
    FAILED = 1
    FINISHED = 2
    NEAR_FULL = 3


def percent_to_compaction(reading: Reading) -> float:
    """Return how far a reading is to its compaction point, or to its window where it has none."""
    if reading.tokens_used is None or reading.window_source is WindowSource.DEFAULT:
        return 0
    return 100 * reading.tokens_used / (reading.compacts_at or reading.tokens_total)


def alert_of(session: Session, config: Config) -> Alert | None:
    if session.stale:
        return None
    if session.state is State.WAITING:
        return Alert.WAITING
    if session.state is State.ERROR:
        return Alert.FAILED
    if session.state is State.IDLE and session.finished_at is not None:
        return Alert.FINISHED
    _, red_from = config.warn_at
    way = percent_to_compaction(session.reading)
    return Alert.NEAR_FULL if way and way >= red_from else None


def need_rank(session: Session, config: Config) -> NeedRank:
    """Return a sort key: the longest wait, the latest failure, the latest to finish, then the fullest."""
    alert = alert_of(session, config)
    moments: dict[Alert | None, float] = {
        Alert.WAITING: session.since or math.inf,
        Alert.FAILED: -(session.since or 0),
        Alert.FINISHED: -(session.finished_at or 0),
    }
    urgency = math.inf if alert is None else alert
    return urgency, moments.get(alert, 0), session.stale, -percent_to_compaction(session.reading)


def most_in_need(sessions: Iterable[Session], config: Config) -> Session | None:
    """Return the session that most needs you, of those that are not hidden, or None if none does."""
    shown = (session for session in sessions if not config.settings_for(session).hide)
    alerting = (session for session in shown if alert_of(session, config) is not None)
    return min(alerting, key=lambda session: need_rank(session, config), default=None)
