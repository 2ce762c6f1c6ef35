"""A session's menu, and what its key says of an act. Times are monotonic seconds."""

import itertools
from collections.abc import Collection, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.seating.lineup import LineupEntry
from ringdeck.board.text.describe import detail_of
from ringdeck.board.text.typesetting import distinct_labels
from ringdeck.board.views.view import Menu, Move, Offer, Page, Room, ViewKey, key_slots_of
from ringdeck.model.acts import BEGIN_WITHIN, Act, ActKind, ActProgress, ActStage
from ringdeck.model.devices import Device
from ringdeck.model.faces import (
    Blank,
    Choice,
    DisplayState,
    MenuTitle,
    Notice,
    Option,
    SessionFace,
)
from ringdeck.model.reading import Note
from ringdeck.model.session import Session, SessionKey, State

_FEWEST_KEYS = 3
_OUTCOME_SHOWN_FOR = 3.0
# For word of a claim to reach the board, and for the files to show what the mod has done.
_CLAIM_HEARD_WITHIN = 0.5
_FILES_FOLLOW_WITHIN = 5.0
_AT_REST = (State.IDLE, State.ERROR)


class _Words(Struct, frozen=True):
    """What a key says of one kind of act."""

    running: str
    done: str
    refused: str
    unconfirmed: Notice


_WORDS = {
    ActKind.COMPACT: _Words("compacting", "compacted", "can't compact", Notice("not compacted", alarm=True)),
    ActKind.PROMPT: _Words("sending", "sent", "can't send", Notice("no turn began", alarm=True)),
    ActKind.STOP: _Words("stopping", "stopped", "can't stop", Notice("still working", alarm=True)),
}
_LONGEST_RUN = {ActKind.COMPACT: 900.0, ActKind.PROMPT: 60.0, ActKind.STOP: 60.0}
_REASONS = {
    None: "no answer",
    ActStage.FAILED: "see the terminal",
    ActStage.LATE: "too late",
    ActStage.BUSY: "it is working",
    ActStage.DIALOG_OPEN: "a dialog is open",
    ActStage.NO_TURN: "no turn runs",
}
_CHOICES = {ActKind.COMPACT: Choice.COMPACT, ActKind.STOP: Choice.STOP}


def can_show_menu(device: Device) -> bool:
    return device.may_answer and len(key_slots_of(device)) >= _FEWEST_KEYS


def lay_out_menu(menu: Menu, session: Session, name: tuple[str, ...], room: Room) -> Page:
    """Return the menu's keys. Offers that find none are left out."""
    *slots, last = room.keys
    offers = menu.offers[: len(slots)]
    prompts = [offer.text for offer in offers if offer.kind is ActKind.PROMPT]
    metrics = room.metrics_for(room.held)
    numbered = [f"{number}. {prompt}" for number, prompt in enumerate(prompts, 1)]
    labels = iter(distinct_labels(prompts, metrics) or distinct_labels(numbered, metrics) or ())
    page = {slot.id: ViewKey(Blank()) for slot in slots}
    for slot, offer in zip(slots, offers, strict=False):
        page[slot.id] = ViewKey(_CHOICES.get(offer.kind) or Option(next(labels)), offer)
    page[room.held.id] = ViewKey(MenuTitle(name, detail_of(session)), Move.TAP)
    page[last.id] = ViewKey(Choice.BACK, Move.BACK)
    return page


class _Followed(Struct):
    command: Act
    before: Session
    until: float  # when it is given up, or its outcome has been shown for long enough
    stage: ActStage | None = None  # until the mod has claimed it
    outcome: str | Notice | None = None  # a caption, or a face that covers the key


class Acting:
    """Follows each session's one act, from its press until its key has said how it ended."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._acts: dict[SessionKey, _Followed] = {}

    def menu_for(self, session: Session, prompts: tuple[str, ...], mods: Collection[int]) -> Menu | None:
        """Return what can be done in a session now, or None if nothing can."""
        if session.pid not in mods or (session.key in self._acts and not self._acts[session.key].outcome):
            return None
        offers = []
        if session.state is State.WORKING:
            offers.append(Offer(ActKind.STOP))
        elif session.state in _AT_REST:
            if session.reading.tokens_used is not None:
                offers.append(Offer(ActKind.COMPACT))
            offers.extend(Offer(ActKind.PROMPT, prompt) for prompt in prompts)
        turn_began_at = session.since if session.state is State.WORKING else None
        return Menu(session.reading.session_id, tuple(offers), turn_began_at) if offers else None

    def start(self, offer: Offer, menu: Menu, session: Session, pressed_at: float) -> Act:
        assert session.pid is not None
        act = Act(
            id=next(self._ids),
            kind=offer.kind,
            text=offer.text,
            pid=session.pid,
            session_id=menu.session_id,
            deadline=pressed_at + BEGIN_WITHIN,
        )
        self._acts[session.key] = _Followed(act, session, act.deadline + _CLAIM_HEARD_WITHIN)
        return act

    def note_progress(self, progress: ActProgress, now: float) -> None:
        for each in self._acts.values():
            if each.command.id == progress.act_id and not each.outcome:
                each.stage = progress.stage
                each.until = now + (_FILES_FOLLOW_WITHIN if progress.stage is ActStage.ENDED else 0)
                if progress.stage is ActStage.BEGUN:
                    each.until = now + _LONGEST_RUN[each.command.kind]

    def settle(self, shown: Mapping[SessionKey, LineupEntry], mods: Collection[int], now: float) -> None:
        """End each act that the files show done, that has failed, or that nothing more will be heard of."""
        for key, each in list(self._acts.items()):
            if key not in shown or (each.outcome and now >= each.until):
                del self._acts[key]
            elif not each.outcome and (outcome := _outcome_of(each, shown[key].session, mods, now)):
                each.outcome = outcome
                each.until = now + _OUTCOME_SHOWN_FOR

    def cover(self, key: SessionKey, face: SessionFace) -> SessionFace | Notice:
        """Return a session's face with what there is to say of its act."""
        if (followed := self._acts.get(key)) is None:
            return face
        if isinstance(followed.outcome, Notice):
            return followed.outcome
        words = followed.outcome or (_WORDS[followed.command.kind].running if followed.stage else "asking")
        return face if face.state is DisplayState.WAITING else replace(face, words=words, age="")

    def deadlines(self) -> Iterator[float]:
        return (followed.until for followed in self._acts.values())


def _outcome_of(act: _Followed, session: Session, mods: Collection[int], now: float) -> str | Notice | None:
    """Return what the key says of an act that is over, or None while it goes on."""
    words = _WORDS[act.command.kind]
    if _is_shown_done(act, session):
        return words.done
    if act.stage is ActStage.BEGUN and (now >= act.until or session.pid not in mods):
        return Notice("outcome unknown", reason="see the terminal")
    if now < act.until:
        return None
    if act.stage is ActStage.ENDED:
        return words.unconfirmed
    return Notice(words.refused, alarm=True, reason=_REASONS[act.stage])


def _is_shown_done(followed: _Followed, session: Session) -> bool:
    """Tell whether the session's files show that an act has worked. The mod's word is no proof."""
    if session.stale or session.reading.session_id != followed.command.session_id:
        return False
    if followed.command.kind is ActKind.COMPACT:
        return followed.stage in (ActStage.BEGUN, ActStage.ENDED) and session.reading.note == Note.COMPACTED
    if followed.stage is not ActStage.ENDED:
        return False
    if followed.command.kind is ActKind.STOP:
        return session.state in _AT_REST
    return session.state not in _AT_REST or session.since != followed.before.since
