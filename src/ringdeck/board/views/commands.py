"""The commands that views give, each followed until its session's key has said how it ended.

Times are monotonic seconds.
"""

import itertools
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec import Struct

from ringdeck.board.seating.lineup import LineupEntry
from ringdeck.board.views.view import View
from ringdeck.model.acts import BEGIN_WITHIN, Act, ActKind, Answer, Progress, Stage
from ringdeck.model.faces import Notice
from ringdeck.model.reading import Note
from ringdeck.model.requests import Form, Plan, Request
from ringdeck.model.session import Session, SessionKey, State

_OUTCOME_SHOWN_FOR = 3.0
# For a script's first word to reach the board, and for the files to show what it has done.
_HEARD_WITHIN = 0.5
_FILES_FOLLOW_WITHIN = 5.0
_AT_REST = (State.IDLE, State.ERROR)


class _Words(Struct, frozen=True):
    """What a key says of one kind of command."""

    running: str
    done: str
    refused: str
    undone: str  # an act has ended and the files do not show it, or a request was denied
    longest_run: float = 60.0


_ACT_WORDS = {
    ActKind.COMPACT: _Words("compacting", "compacted", "can't compact", "not compacted", longest_run=900.0),
    ActKind.PROMPT: _Words("sending", "sent", "can't send", "no turn began"),
    ActKind.STOP: _Words("stopping", "stopped", "can't stop", "still working"),
}
_CALL_WORDS = _Words("answering", "allowed", "can't answer", "denied")
_ANSWER_WORDS: dict[type, _Words] = {
    Plan: _Words("answering", "approved", "can't answer", "not approved"),
    Form: _Words("answering", "answered", "can't answer", "denied"),
}
_REASONS = {None: "no reply", Stage.FAILED: "see the terminal", Stage.LATE: "it has moved on"}


class _Followed(Struct):
    command: Answer | Act
    words: _Words
    before: Session
    until: float  # when it is given up, or its outcome has been shown for long enough
    stage: Stage | None = None  # until the script has taken it
    outcome: str | Notice | None = None  # a caption, or a face that covers the key


class Commands:
    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._followed: dict[SessionKey, _Followed] = {}

    def start(self, view: View, approves: bool, session: Session, at: float) -> Answer | Act:
        subject, marks = view.subject, tuple(tuple(sorted(each)) for each in view.marks)
        common: dict[str, Any] = {
            "id": next(self._ids),
            "pid": session.pid,
            "session_id": session.reading.session_id,
            "deadline": at + BEGIN_WITHIN,
        }
        command: Answer | Act
        if isinstance(subject, Request):
            command = Answer(
                request_id=subject.id, allows=approves, choices=marks if approves else (), **common
            )
            words = _ANSWER_WORDS.get(type(subject.asks), _CALL_WORDS)
        else:
            kind, text = subject.acts[marks[0][0]] if approves else (ActKind.STOP, "")
            command = Act(kind=kind, text=text, turn=subject.turn, **common)
            words = _ACT_WORDS[kind]
        self._followed[session.key] = _Followed(command, words, session, command.deadline + _HEARD_WITHIN)
        return command

    def is_running(self, key: SessionKey) -> bool:
        return key in self._followed and not self._followed[key].outcome

    def note_progress(self, progress: Progress, now: float) -> None:
        for each in self._followed.values():
            if each.command.id == progress.command_id and not each.outcome:
                waits = {Stage.BEGUN: each.words.longest_run, Stage.ENDED: _FILES_FOLLOW_WITHIN}
                each.stage = progress.stage
                each.until = now + waits.get(progress.stage, 0)

    def settle(self, shown: Mapping[SessionKey, LineupEntry], linked: Collection[int], now: float) -> None:
        """End each command that is shown done, that has failed, or that nothing more will be heard of."""
        for key, each in list(self._followed.items()):
            if key not in shown or (each.outcome and now >= each.until):
                del self._followed[key]
            elif not each.outcome and (outcome := _outcome_of(each, shown[key].session, linked, now)):
                each.outcome = outcome
                each.until = now + _OUTCOME_SHOWN_FOR

    def words_for(self, session: Session) -> str | Notice | None:
        """Return what a session's key says of its command. No act hides that the session waits."""
        if (each := self._followed.get(session.key)) is None:
            return None
        words = each.outcome or (each.words.running if each.stage else "asking")
        is_hidden = (
            isinstance(each.command, Act) and isinstance(words, str) and session.state is State.WAITING
        )
        return None if is_hidden else words

    def deadlines(self) -> Iterator[float]:
        return (each.until for each in self._followed.values())


def _outcome_of(
    each: _Followed, session: Session, linked: Collection[int], now: float
) -> str | Notice | None:
    """Return what the key says of a command that is over, or None while it goes on."""
    words = each.words
    if isinstance(each.command, Act) and _is_shown_done(each.command, each.stage, each.before, session):
        return words.done
    if isinstance(each.command, Answer) and each.stage in (Stage.ALLOWED, Stage.DENIED):
        was_allowed = each.stage is Stage.ALLOWED
        said = words.done if was_allowed else words.undone
        return said if was_allowed == each.command.allows else Notice(said, True, "the terminal was first")
    if each.stage is Stage.BEGUN and (now >= each.until or session.pid not in linked):
        return Notice("outcome unknown", reason="see the terminal")
    if now < each.until:
        return None
    if each.stage is Stage.ENDED:
        return Notice(words.undone, alarm=True)
    return Notice(words.refused, alarm=True, reason=_REASONS.get(each.stage, ""))


def _is_shown_done(act: Act, stage: Stage | None, before: Session, session: Session) -> bool:
    """Tell whether the session's files show that an act has worked. The script's word is no proof."""
    if session.stale or session.reading.session_id != act.session_id:
        return False
    if act.kind is ActKind.COMPACT:
        return stage in (Stage.BEGUN, Stage.ENDED) and session.reading.note == Note.COMPACTED
    if stage is not Stage.ENDED:
        return False
    if act.kind is ActKind.STOP:
        return session.state in _AT_REST
    return session.state not in _AT_REST or session.since != before.since
