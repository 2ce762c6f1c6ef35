"""A request's pages. It can be allowed, or an option chosen, only if they hold all of it."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from ringdeck.board.text.typesetting import (
    LINES_ON_A_KEY,
    Lines,
    Paragraph,
    distinct_labels,
    fill_slots,
    first_lines,
    paragraph_of,
)
from ringdeck.board.views.request_text import Block, blocks_of
from ringdeck.board.views.view import Move, Page, Room, ViewKey, key_slots_of
from ringdeck.model.actions import Focus
from ringdeck.model.devices import Device, Slot
from ringdeck.model.faces import (
    Blank,
    Choice,
    LineKind,
    Notice,
    Option,
    RequestText,
    RequestTitle,
    TextMetrics,
)
from ringdeck.model.requests import Allow, Choose, Deny, Request
from ringdeck.model.session import Session, State, WaitingFor

_FEWEST_KEYS = 6
_MOST_PAGES = 8
# No deck's pages hold more, so a megabyte costs no more time than this does.
_MOST_LETTERS = 30_000
_BACK = ViewKey(Choice.BACK, Move.BACK)


def can_show_answer_view(device: Device) -> bool:
    return device.may_answer and len(key_slots_of(device)) >= _FEWEST_KEYS


def answer_in_terminal(session: Session, device: Device) -> Notice | None:
    """Say why a hold on a session that waits opens no request."""
    if session.state is not State.WAITING:
        return None
    if session.host:
        why = "on another machine"
    elif not session.is_local_claude:
        why = "not Claude Code"
    elif session.waiting_for is WaitingFor.PLAN:
        why = "it is a plan"
    elif session.waiting_for not in (WaitingFor.PERMISSION, WaitingFor.QUESTION):
        why = "it is a dialog"
    elif session.entrypoint not in (None, "cli"):
        why = "an editor or SDK asks"
    elif not device.may_answer:
        why = "OpenDeck or another app"
    elif not can_show_answer_view(device):
        why = f"needs {_FEWEST_KEYS} keys"
    elif session.waiting_for is WaitingFor.QUESTION:
        why = "multi-part, or no hook"
    else:
        why = "subagent, or no hook"
    return Notice("answer in terminal", reason=why)


def lay_out_request(request: Request, session: Session, name: tuple[str, ...], room: Room) -> list[Page]:
    """Return the answer view's pages."""
    metrics = room.metrics_for(room.held)
    body, is_whole = _typeset(blocks_of(request, session.cwd), metrics)
    # The first block is the tool's name or the question, which may begin under the session's name.
    beginning, rest = first_lines(body[0][0], LINES_ON_A_KEY - len(name), metrics)
    title = RequestTitle(name, ())
    if not request.question and not rest.glyphs:
        title = RequestTitle(name, beginning)
        body = body[1:]
    deny = ViewKey(Choice.DENY, Deny(request.id))
    for ending in _endings(request, session, deny, room) if is_whole else ():
        slots = _text_slots(room, ending)
        texts = _share_out(body, slots, room) if slots else None
        if request.question and (texts is None or len(texts) > len(slots)):
            shorter = list(itertools.islice(_fill([[rest]], slots or [room.held], room), len(slots) + 1))
            if len(shorter) <= len(slots):
                return _pages(RequestTitle(name, beginning), shorter, ending, room)
        if texts:
            return _pages(title, texts, ending, room)
    ending = [_BACK, deny, ViewKey(Choice.TOO_LONG, Focus(session))]
    slots = _text_slots(room, ending)
    texts = list(itertools.islice(_fill(body, slots, room), len(slots) + 1))
    return _pages(title, texts[: len(slots)], ending, room, is_cut=len(texts) > len(slots) or not is_whole)


def _endings(request: Request, session: Session, deny: ViewKey, room: Room) -> Iterator[list[ViewKey]]:
    """Yield each row of last keys by which the request could be answered, best first."""
    if request.question is None:
        yield [_BACK, deny, ViewKey(Choice.ALLOW, Allow(request.id), Choice.READ_ON)]
        return
    if len(request.question.options) >= len(room.keys):
        return
    labels = distinct_labels(request.question.options, room.metrics_for(room.held))
    if labels is None:
        return
    options = [
        ViewKey(Option(lines), Choose(request.id, number), Option(lines, is_dim=True))
        for number, lines in enumerate(labels)
    ]
    controls = [_BACK, deny, ViewKey(Choice.TERMINAL, Focus(session))]
    if len(options) + len(controls) < len(room.keys):
        yield [*options, *controls]
    yield [*options, _BACK]


def _typeset(blocks: Iterable[Block], metrics: TextMetrics) -> tuple[list[list[Paragraph]], bool]:
    """Turn the texts into paragraphs, and tell whether that is all of them."""
    body: list[list[Paragraph]] = []
    letters_left = _MOST_LETTERS
    for block in blocks:
        body.append([])
        for kind, text in block:
            if len(text) >= letters_left:
                body[-1].append(paragraph_of(text[: letters_left + 1], kind, metrics))
                return body, False
            body[-1].append(paragraph_of(text, kind, metrics))
            letters_left -= len(text) + 1
    return body, True


def _text_slots(room: Room, ending: Sequence[ViewKey]) -> list[Slot]:
    return [*room.keys[: -len(ending)], *room.panels]


def _fill(
    body: list[list[Paragraph]], slots: list[Slot], room: Room, keep_together: bool = False
) -> Iterable[Lines]:
    return fill_slots(body, itertools.cycle(map(room.metrics_for, slots)), keep_together)


def _share_out(body: list[list[Paragraph]], slots: list[Slot], room: Room) -> list[Lines] | None:
    """Return each slot's lines, page after page, or None if there would be too many pages."""
    most = _MOST_PAGES * len(slots)
    tight = list(itertools.islice(_fill(body, slots, room), most + 1))
    if len(tight) > most:
        return None
    # Whole fields are easier to read, but only an edit's whole lines are worth another page.
    if not any(block[0].kind in (LineKind.REMOVED, LineKind.ADDED) for block in body):
        most = math.ceil(len(tight) / len(slots)) * len(slots)
    roomy = list(itertools.islice(_fill(body, slots, room, keep_together=True), most + 1))
    return (roomy if len(roomy) <= most else tight) or [()]


def _pages(
    title: RequestTitle, texts: list[Lines], ending: list[ViewKey], room: Room, is_cut: bool = False
) -> list[Page]:
    """Put the title on each page's held key, the texts on its first slots, and the ending on its last."""
    slots = _text_slots(room, ending)
    page_count = math.ceil(len(texts) / len(slots)) if texts else 1
    turn = Move.TURN_PAGE if page_count > 1 else None
    total = "…" if is_cut else len(texts)
    text_keys = (
        ViewKey(RequestText(lines, "" if total == 1 else f"{number}/{total}"), turn)
        for number, lines in enumerate(texts, 1)
    )
    # A strip that the text does not reach goes on showing sessions.
    if len(texts) <= len(slots) - len(room.panels):
        slots = [slot for slot in slots if slot in room.keys]
    pages: list[Page] = []
    for number in range(1, page_count + 1):
        page_label = f"page {number}/{page_count}" if turn else ""
        page = {room.held.id: ViewKey(RequestTitle(title.name, title.lines, page_label), Move.TAP)}
        page |= {slot.id: next(text_keys, ViewKey(Blank(), turn)) for slot in slots}
        page |= {slot.id: key for slot, key in zip(room.keys[-len(ending) :], ending, strict=True)}
        pages.append(page)
    return pages
