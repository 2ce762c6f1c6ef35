"""An open view: its page, its marks, and what a press on each of its slots means.

Only a control decides, only once its page has been in sight, and the last only once all the text has.
Times are monotonic seconds.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.seating.placement import SessionContent
from ringdeck.board.text.describe import detail_of
from ringdeck.board.text.typesetting import LINES_ON_A_KEY, label_of
from ringdeck.board.views.layout import Layout, Page, Room
from ringdeck.board.views.steps import Menu, step_of_menu, steps_of_request
from ringdeck.model.devices import PRESS_DELAY, Device, SlotId, ViewSent
from ringdeck.model.faces import Blank, ChoiceFace, Control, DimControl, Face, LineKind, Title, ViewText
from ringdeck.model.requests import Request
from ringdeck.model.session import Session

_REQUEST_LASTS = 30.0  # from the last press
_MENU_LASTS = 10.0


class Move(Enum):
    TURN_PAGE = auto()
    BACK = auto()
    TO_TERMINAL = auto()  # what a tap on the session's key does
    REFUSE = auto()
    APPROVE = auto()


class Origin(Struct, frozen=True):
    """The hold that opened a view."""

    device: Device
    slot: SlotId
    content: SessionContent
    session: Session
    name: tuple[str, ...]


class View:
    def __init__(
        self, origin: Origin, subject: Request | Menu, room: Room, page_ids: Iterator[int], now: float
    ) -> None:
        self.origin = origin
        self.subject = subject
        self._room = room
        self._metrics = room.metrics_for(room.title)
        self._page_ids = page_ids
        if isinstance(subject, Request):
            self._steps = steps_of_request(subject, origin.session.cwd)
        else:
            self._steps = [step_of_menu(subject, room.has_controls)]
        self.marks: list[set[int]] = [set() for _ in self._steps]
        self._pages: list[Page] = []
        self._page_number = 0
        # A mark on another choice need not wait for the last one's picture, since the choices stay put.
        self._marks_from = math.inf
        self._toggled: int | None = None
        self._begin_step(0)
        self._show(now)

    def note_sent(self, sent: ViewSent) -> None:
        """Note that the page has reached its device, so that presses soon count."""
        if sent.view == self.page_id:
            self._counts_from = sent.at + PRESS_DELAY
            self._marks_from = min(self._marks_from, self._counts_from)

    def press(self, slot: SlotId, since: float, now: float) -> Move | None:
        """Apply a tap that began then. If it ends the view, return how."""
        meaning = self._meanings.get(slot)
        if since >= self._counts_from:
            self._seen.add(self._page)
        elif not isinstance(meaning, int) or meaning == self._toggled or since < self._marks_from:
            return None
        match meaning:
            case int():
                self._toggle(meaning)
            case Move.TURN_PAGE:
                self._page_number = (self._page_number + 1) % len(self._pages)
                self._marks_from = math.inf
            case Move.BACK if self._step_number > 0:
                self._begin_step(self._step_number - 1)
            case Move.APPROVE if self._step_number < len(self._steps) - 1:
                self._begin_step(self._step_number + 1)
            case _:
                return meaning
        self._show(now)
        return None

    @property
    def _page(self) -> Page:
        return self._pages[self._page_number]

    def _begin_step(self, number: int) -> None:
        step = self._steps[number]
        has_subagent = isinstance(self.subject, Request) and bool(self.subject.subagent)
        self._heading, is_whole = label_of(step.heading, self._metrics, LineKind.HEADING)
        if not is_whole or len(self._heading) + len(self.origin.name) + has_subagent > LINES_ON_A_KEY:
            self._heading = ()
            step = replace(step, text=((LineKind.HEADING, step.heading), *step.text))
        self._step_number = number
        self._step = step
        self._marked = self.marks[number]
        self._layout = Layout(step, self._room)
        self._pages = self._layout.pages(self._marked)
        self._page_number = 0
        self._seen: set[Page] = set()
        self._marks_from = math.inf

    def _toggle(self, choice: int) -> None:
        """Mark a choice and turn to its text, or unmark it."""
        if not self._step.takes_several:
            self._marked &= {choice}
        self._marked ^= {choice}
        self._toggled = choice
        in_sight = self._page.choices
        self._pages = self._layout.pages(self._marked)
        added = self._layout.pages_of(choice) if choice in self._marked else []
        target = added[0] if added else next(page for page in self._pages if page.choices == in_sight)
        self._page_number = self._pages.index(target)

    def _show(self, now: float) -> None:
        self.page_id = next(self._page_ids)  # for the surface to confirm
        self.closes_at = now + (_REQUEST_LASTS if isinstance(self.subject, Request) else _MENU_LASTS)
        self._counts_from = math.inf
        self.faces: dict[SlotId, Face] = {slot.id: Blank() for slot in self.origin.device.slots}
        self._meanings: dict[SlotId, Move | int | None] = {}
        for slot, face, meaning in self._keys():
            self.faces[slot] = face
            self._meanings[slot] = meaning

    def _keys(self) -> Iterator[tuple[SlotId, Face, Move | int | None]]:
        """Yield each slot in use with its face, and its move or the number of its choice."""
        room, step, page = self._room, self._step, self._page
        yield room.title.id, self._title(), Move.TO_TERMINAL
        yield from ((slot, text, None) for slot, text in page.texts.items())
        if self._pages[1:]:
            first, *others = self._layout.page_turners
            yield first, replace(page.texts.get(first, ViewText(())), has_arrow=True), Move.TURN_PAGE
            yield from ((slot, page.texts.get(slot, Blank()), Move.TURN_PAGE) for slot in others)
        labels = self._layout.labels
        is_numbered = len(page.choices) < len(labels) or len(set(labels)) < len(labels)
        for slot, number in page.choices.items():
            face = self._choice_face(number, is_numbered)
            yield slot, face, None if face.is_dim else number
        if room.back:
            yield room.back.id, Control.BACK, Move.BACK
        if not room.has_controls:
            yield room.second_last.id, *self._stepping_key()
        elif step.refusal:
            yield room.second_last.id, step.refusal, Move.REFUSE
        if step.approval:
            yield room.last.id, *self._last_key(step.approval)

    def _title(self) -> Face:
        if isinstance(self.subject, Menu):
            detail = detail_of(self.origin.session)
            return Title(self.origin.name, (), (detail.tokens, detail.outlook, detail.model))
        whose = f"from {self.subject.subagent}" if self.subject.subagent else ""
        page = f"page {self._page_number + 1}/{len(self._pages)}" if self._pages[1:] else ""
        return Title(self.origin.name, self._heading, tuple(filter(None, (whose, page))), is_request=True)

    def _choice_face(self, number: int, is_numbered: bool) -> ChoiceFace:
        place = f"{number + 1}/{len(self._step.choices)}" if is_numbered else ""
        is_dim = self._step.choices[number].is_dim
        return ChoiceFace(self._layout.labels[number][0], number in self._marked, is_dim, place)

    def _stepping_key(self) -> tuple[Face, int]:
        """Return the one key for all choices, which shows the marked one, and the choice after that."""
        live = [number for number, choice in enumerate(self._step.choices) if not choice.is_dim]
        for number in self._marked:
            return self._choice_face(number, True), live[(live.index(number) + 1) % len(live)]
        lines, _ = label_of("Press to choose", self._metrics)
        return ChoiceFace(lines), live[0]

    def _last_key(self, unmarked: Control) -> tuple[Face, Move | None]:
        step = self._step
        control = step.choices[min(self._marked)].control if self._marked else unmarked
        to_read = set() if step.may_go_unread else set(self._pages)
        if control is Control.TOO_LONG or any(page.is_cut for page in to_read):
            return Control.TOO_LONG, Move.TO_TERMINAL
        choices = self._page.choices.values() if self._room.has_controls else range(len(step.choices))
        lacks_choice = step.needs_choice and not self._marked
        if lacks_choice and choices:
            return DimControl(control, "mark a choice first"), None
        # Beside another choice, the key would seem to be for that one.
        is_elsewhere = not step.takes_several and not self._marked <= set(choices)
        has_unread = any(page.texts for page in to_read - self._seen - {self._page})
        if lacks_choice or is_elsewhere or has_unread:
            return DimControl(control, "press > to read on"), None
        return control, Move.APPROVE
