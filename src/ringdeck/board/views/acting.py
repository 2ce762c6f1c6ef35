"""This decides what a session's menu offers, and what its key says of an act. Times are monotonic seconds."""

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
    Face,
    MenuTitle,
    Notice,
    Option,
    SessionFace,
    SessionPanel,
)
from ringdeck.model.reading import Note
from ringdeck.model.session import Session, SessionKey, State

MENU_LASTS = 10.0
_FEWEST_KEYS = 3
_OUTCOME_SHOWN_FOR = 3.0
# For word of a claim to reach the board, and for the files to show what the mod has done.
_CLAIM_HEARD_WITHIN = 0.5
_FILES_FOLLOW_WITHIN = 5.0
_AT_REST = (State.IDLE, State.ERROR)


class _Words(Struct, frozen=True):
    """These are what a key says of one kind of act."""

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


class _RunningAct(Struct, frozen=True):
    act: Act
    before: Session
    gives_up_at: float
    stage: ActStage | None = None  # until the mod has claimed it


class _Outcome(Struct, frozen=True):
    shown: str | Notice  # a caption, or a face that covers the key
    until: float


class Acting:
    """This follows each session's one act, from its press until the files show it done, or it has failed."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._running: dict[SessionKey, _RunningAct] = {}
        self._outcomes: dict[SessionKey, _Outcome] = {}

    def menu_for(self, session: Session, prompts: tuple[str, ...], mods: Collection[int]) -> Menu | None:
        """Return what can be done in a session now, or None if nothing can."""
        if not session.is_local_claude or session.pid not in mods or session.key in self._running:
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
        self._running[session.key] = _RunningAct(act, session, act.deadline + _CLAIM_HEARD_WITHIN)
        self._outcomes.pop(session.key, None)
        return act

    def note_progress(self, progress: ActProgress, now: float) -> None:
        for key, running in self._running.items():
            if running.act.id == progress.act_id:
                waits = {ActStage.BEGUN: _LONGEST_RUN[running.act.kind], ActStage.ENDED: _FILES_FOLLOW_WITHIN}
                gives_up_at = now + waits.get(progress.stage, 0)
                self._running[key] = replace(running, stage=progress.stage, gives_up_at=gives_up_at)

    def settle(self, shown: Mapping[SessionKey, LineupEntry], mods: Collection[int], now: float) -> None:
        """End each act that the files show done, that has failed, or that nothing more will be heard of."""
        self._outcomes = {key: outcome for key, outcome in self._outcomes.items() if now < outcome.until}
        for key, running in list(self._running.items()):
            if key not in shown:
                del self._running[key]
            elif outcome := _outcome_of(running, shown[key].session, running.act.pid in mods, now):
                del self._running[key]
                self._outcomes[key] = _Outcome(outcome, now + _OUTCOME_SHOWN_FOR)

    def cover(self, key: SessionKey, face: Face) -> Face:
        """Return a session's face with what there is to say of its act."""
        shown: str | Notice
        if running := self._running.get(key):
            shown = _WORDS[running.act.kind].running if running.stage else "asking"
        elif key in self._outcomes:
            shown = self._outcomes[key].shown
        else:
            return face
        if isinstance(shown, Notice):
            return shown
        if isinstance(face, SessionPanel):
            return replace(face, face=self.cover(key, face.face))
        if isinstance(face, SessionFace) and face.state is not DisplayState.WAITING:
            return replace(face, words=shown, age="")
        return face

    def deadlines(self) -> Iterator[float]:
        yield from (running.gives_up_at for running in self._running.values())
        yield from (outcome.until for outcome in self._outcomes.values())


def _outcome_of(
    running: _RunningAct, session: Session, is_connected: bool, now: float
) -> str | Notice | None:
    """Return what the key says of an act that is over, or None while it goes on."""
    words = _WORDS[running.act.kind]
    if _is_shown_done(running, session):
        return words.done
    if running.stage is ActStage.BEGUN and (now >= running.gives_up_at or not is_connected):
        return Notice("outcome unknown", reason="see the terminal")
    if now < running.gives_up_at:
        return None
    if running.stage is ActStage.ENDED:
        return words.unconfirmed
    return Notice(words.refused, alarm=True, reason=_REASONS[running.stage])


def _is_shown_done(running: _RunningAct, session: Session) -> bool:
    """Tell whether the session's files show that an act has worked. The mod's word is no proof."""
    if session.stale or session.reading.session_id != running.act.session_id:
        return False
    if running.act.kind is ActKind.COMPACT:
        return running.stage in (ActStage.BEGUN, ActStage.ENDED) and session.reading.note == Note.COMPACTED
    if running.stage is not ActStage.ENDED:
        return False
    if running.act.kind is ActKind.STOP:
        return session.state in _AT_REST
    return session.state not in _AT_REST or session.since != running.before.since
