"""Who needs you: a session with a wait, a failure, a finished turn or a red ring that you have not seen."""

from collections.abc import Callable, Collection, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.config.values import Config
from ringdeck.model.session import Need, NeedReason, Session, SessionKey, State
from ringdeck.seen.marks import Mark, mark_id
from ringdeck.seen.urgency import is_red

# A session can wait or finish before it is listed. What is older came with a resume, or a new connection.
_JUST_NOW = 15.0
_NO_MARK = Mark()


class _Past(Struct, frozen=True):
    """What is remembered of a session from the last time that it could be read."""

    session_id: str
    state: State
    has_background: bool
    needs: tuple[Need, ...]  # seen or not, the most urgent first
    old: tuple[Need, ...]  # those that it had before this ringdeck knew it


class NeedFinder:
    """Gives each session its `need` and `seen`. It belongs to one thread. Times are Unix seconds."""

    def __init__(self, started_at: float, add_marks: Callable[[Mapping[str, Mark]], None]) -> None:
        """`add_marks` gets what it learns by itself, for other ringdecks to know too."""
        self._started_at = started_at
        self._add_marks = add_marks
        self._pasts: dict[SessionKey, _Past] = {}

    def judge(
        self, session: Session, config: Config, marks: Mapping[str, Mark], has_terminal: bool, wall: float
    ) -> Session:
        """Return a session with its need. `has_terminal` says that input to it would be noticed."""
        if session.stale:
            return session
        mark = marks.get(mark_id(session), _NO_MARK)
        before = self._pasts.get(session.key)
        if before and before.session_id != session.reading.session_id:
            before = None
        needs = _present_needs(session, config, before, wall)
        old = before.old if before else tuple(need for need in needs if not self._has_just_begun(need, wall))
        past = _Past(session.reading.session_id, session.state, session.background is not None, needs, old)
        self._pasts[session.key] = past
        if before and (change := _mark_of_change(before, past, mark, wall)):
            self._add_marks({mark_id(session): change})
            mark = mark.joined_with(change)
        # A remote has its own terminals to go by, and says what they tell.
        can_tell = has_terminal or session.seen is False
        unseen = []
        for each in needs:
            is_old_turn = each.reason is NeedReason.FINISHED and each in old
            if is_old_turn and not can_tell and each.at != mark.noticed_turn:
                continue
            missed_at = mark.missed_at.get(each.reason, 0)
            if _is_seen(each, mark) and missed_at > mark.seen_at:
                unseen.append(replace(each, missed_at=missed_at))
            elif not (session.seen or _is_seen(each, mark)):
                unseen.append(replace(each, is_new=each not in old))
        need = next(iter(unseen), None)
        seen = need is None if needs else None
        return replace(session, need=need, seen=seen, seen_at=mark.seen_at or None)

    def keep_only(self, keys: Collection[SessionKey]) -> None:
        self._pasts = {key: past for key, past in self._pasts.items() if key in keys}

    def _has_just_begun(self, need: Need, wall: float) -> bool:
        return need.is_dated and need.at > self._started_at and abs(wall - need.at) < _JUST_NOW


def _mark_of_change(before: _Past, after: _Past, mark: Mark, wall: float) -> Mark | None:
    """Return a mark for the end of an undated need that was seen, or for a prompt under a red ring."""
    gone = (need for need in before.needs if not need.is_dated and need not in after.needs)
    ended = {need.reason.value: wall for need in gone if _is_seen(need, mark)}
    was_at_rest = before.state in (State.IDLE, State.ERROR) and not before.has_background
    is_prompted = was_at_rest and after.state is State.WORKING
    is_still_red = any(need.reason is NeedReason.FULL and need in after.needs for need in before.needs)
    seen = {NeedReason.FULL.value: wall} if is_prompted and is_still_red else {}
    return Mark(undated_seen_at=seen, undated_ended_at=ended) if ended or seen else None


def mark_of_look(session: Session, config: Config, wall: float) -> Mark:
    """Return the mark which says that all of a session's present needs have been seen."""
    needs = [*_present_needs(session, config, None, wall), *filter(None, [session.need])]
    return Mark(
        seen_at=wall,
        seen_needs=tuple({need.at for need in needs if need.is_dated}),
        undated_seen_at={need.reason.value: wall for need in needs if not need.is_dated},
    )


def _is_seen(need: Need, mark: Mark) -> bool:
    if need.is_dated:
        return need.at in mark.seen_needs  # only by equality, since the session's clock may be another
    return mark.undated_seen_at.get(need.reason, 0) > mark.undated_ended_at.get(need.reason, 0)


def _present_needs(session: Session, config: Config, before: _Past | None, wall: float) -> tuple[Need, ...]:
    """Return a session's needs, seen or not. One with no time of its own gets that of its first sight."""
    undated = {need.reason: need for need in before.needs if not need.is_dated} if before else {}

    def need_for(reason: NeedReason, at: float | None) -> Need:
        return undated.get(reason, Need(reason, wall, is_dated=False)) if at is None else Need(reason, at)

    needs = []
    if session.state is State.WAITING:
        needs.append(need_for(NeedReason.WAITING, session.since))
    elif session.state is State.ERROR:
        needs.append(need_for(NeedReason.ERROR, session.failed_at or session.since))
    elif session.state is State.IDLE and session.finished_at is not None:
        needs.append(Need(NeedReason.FINISHED, session.finished_at))
    if is_red(session, config):
        # One that is at rest at first sight has been red since it came to rest, if not longer.
        is_at_rest = before is None and session.state is not State.WORKING
        red_at = (session.finished_at or session.since or wall) if is_at_rest else wall
        needs.append(undated.get(NeedReason.FULL, Need(NeedReason.FULL, red_at, is_dated=False)))
    return tuple(needs)
