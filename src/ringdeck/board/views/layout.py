"""The one shape of every view: text from the first key, then the choices, then three controls.

The controls are a device's last three keys, whichever key was held. With fewer than six keys, one key steps
through the choices instead.
"""

import bisect
import functools
import itertools
from collections.abc import Collection, Sequence

from msgspec import Struct

from ringdeck.board.text.typesetting import MOST_LETTERS, Lines, Paragraph, fill_slots, label_of
from ringdeck.board.views.steps import Step
from ringdeck.model.acts import LinkedSession
from ringdeck.model.devices import Device, Shape, Slot, SlotId
from ringdeck.model.faces import LineKind, Notice, TextMetricsFor, ViewText
from ringdeck.model.session import Session, State

_KEYS_FOR_A_REQUEST = 6
_KEYS_FOR_A_MENU = 3
_MOST_PAGES = 8
_MOST_LAST_WORDS = 80
_LOWEST_TEXT_PANEL = 72  # in pixels: text on a Neo's bar would be too small to read
_ROOMY = 4  # keys for text, beside which the choices can stay on every page


class Page(Struct, frozen=True, eq=False):
    texts: dict[SlotId, ViewText]
    choices: dict[SlotId, int]  # their numbers, from 0
    is_cut: bool = False  # its text goes on beyond the last page


class Room(Struct, frozen=True):
    """The slots of one device, by what a view puts on them."""

    title: Slot
    free: Sequence[Slot]  # the keys for text and choices, in reading order
    panels: Sequence[Slot]  # that can hold text
    back: Slot | None
    second_last: Slot
    last: Slot
    has_controls: bool
    metrics_for: TextMetricsFor


def can_show_request(device: Device) -> bool:
    return device.may_answer and len(_keys_of(device)) >= _KEYS_FOR_A_REQUEST


def can_show_menu(device: Device) -> bool:
    return device.may_answer and len(_keys_of(device)) >= _KEYS_FOR_A_MENU


def _keys_of(device: Device) -> list[Slot]:
    return [slot for slot in device.slots if slot.id.shape is Shape.KEY]


def answer_in_terminal(session: Session, link: LinkedSession | None, device: Device) -> Notice | None:
    """Say why a hold on a session that waits opens no request."""
    if session.state is not State.WAITING:
        return None
    if session.host:
        why = "on another machine"
    elif not device.may_answer:
        why = "another app can press keys"
    elif not can_show_request(device):
        why = f"answering takes {_KEYS_FOR_A_REQUEST} keys"
    elif link is None or not link.may_answer:
        why = "answering is off there"
    else:
        why = "the deck can't show this"
    return Notice("answer in terminal", reason=why)


def room_on(device: Device, held: SlotId, metrics_for: TextMetricsFor) -> Room:
    """Return the room for a view. After a hold on a panel, the first key stands in for the held one."""
    keys = _keys_of(device)
    title = next((key for key in keys if key.id == held), keys[0])
    # The key just before the controls stands in for one that is held, so that the others stay.
    others = [key for key in keys if key is not title]
    if title in keys[-3:] and len(keys) > 3:
        others = [*keys[:-4], *(keys[-4] if key is title else key for key in keys[-3:])]
    panels = [slot for slot in device.slots[len(keys) :] if slot.size[1] >= _LOWEST_TEXT_PANEL]
    back = others[-3] if len(others) >= 3 else None
    has_controls = len(keys) >= _KEYS_FOR_A_REQUEST
    return Room(title, others[:-3], panels, back, others[-2], others[-1], has_controls, metrics_for)


class Layout:
    """One step's pages in one room."""

    def __init__(self, step: Step, room: Room) -> None:
        self._step = step
        self._room = room
        self.labels = [label_of(choice.label, room.metrics_for(room.title)) for choice in step.choices]
        self._own_pages = self._lay_out()
        self.pages_of = functools.cache(self._pages_of)
        # Pages are turned without a look, so never by a key that is a choice on another page. Nor by the
        # last free key, which in other views is a choice or a moved control.
        choices = {slot for page in self._own_pages for slot in page.choices}
        self.page_turners = [slot.id for slot in (*room.free[:-1], *room.panels) if slot.id not in choices]

    def pages(self, marks: Collection[int]) -> list[Page]:
        """Return the pages. A marked choice's text follows the step's own, with that choice in sight."""
        pages = []
        for choices, own in itertools.groupby(self._own_pages, lambda page: page.choices):
            added = [page for number in choices.values() if number in marks for page in self.pages_of(number)]
            pages += [page for page in own if page.texts or not added] + added
        return pages

    def _pages_of(self, number: int) -> list[Page]:
        """Return the pages that a choice adds while it is marked."""
        choice = self._step.choices[number]
        _, is_whole = self.labels[number]
        # Whole labels that read alike are told apart by their exact letters.
        label = LineKind.VALUE if is_whole else LineKind.PROSE, choice.label
        says_all = is_whole and self.labels.count(self.labels[number]) == 1
        text = choice.text if says_all else (label, *choice.text)
        for page in self._own_pages:
            if number in page.choices.values():
                return self._share_out(text, self._slots_beside(page.choices, text), page.choices, True)
        return []

    def _lay_out(self) -> list[Page]:
        room, text = self._room, self._step.text
        groups = self._groups() if room.has_controls else []
        if len(groups) == 1:
            slots = self._slots_beside(groups[0], text)
            if len(room.free) - len(groups[0]) >= _ROOMY or self._fits(text, slots):
                return self._share_out(self._text_for(slots), slots, groups[0]) or [Page({}, groups[0])]
        slots = [*room.free, *room.panels]
        pages = self._share_out(self._text_for(slots), slots, {}) if slots else []
        pages += (Page({}, group) for group in groups)
        return pages or [Page({}, {})]

    def _groups(self) -> list[dict[SlotId, int]]:
        """Put the choices just before the controls, as many at a time as leave a slot for text."""
        free, numbers = [key.id for key in self._room.free], range(len(self._step.choices))
        most = len(free) if self._room.panels else len(free) - 1
        groups = (numbers[start : start + most] for start in numbers[::most])
        return [dict(zip(free[-len(group) :], group, strict=True)) for group in groups]

    def _slots_beside(self, choices: Collection[SlotId], text: Sequence[Paragraph]) -> Sequence[Slot]:
        """Return the keys or else the strip: the choices lie between them, and would split a sentence."""
        keys = [key for key in self._room.free if key.id not in choices]
        takes_keys = len(keys) >= _ROOMY or not self._room.panels or (text and self._fits(text, keys))
        return keys if takes_keys else self._room.panels

    def _text_for(self, slots: Sequence[Slot]) -> Sequence[Paragraph]:
        """Return the step's text, or as many of its last words as fit one page."""
        words = self._step.last_words.split()
        starts = range(len(words))[-_MOST_LAST_WORDS:]
        ends = [[(LineKind.PROSE, " ".join(["…", *words[at:]] if at else words))] for at in starts]
        first = bisect.bisect_left(ends[:-1], True, key=lambda end: self._fits(end, slots))
        return ends[first] if ends else self._step.text

    def _share_out(
        self,
        text: Sequence[Paragraph],
        slots: Sequence[Slot],
        choices: dict[SlotId, int],
        is_of_choice: bool = False,
    ) -> list[Page]:
        most = _MOST_PAGES * len(slots)
        shares = self._set(text, slots, most + 1)
        is_cut = len(shares) > most or any(len(words) > MOST_LETTERS for _, words in text)
        total = "…" if is_cut else len(shares)
        faces = [
            ViewText(lines, "" if total == 1 else f"{number}/{total}", is_of_choice)
            for number, lines in enumerate(shares[:most], 1)
        ]
        ids = [slot.id for slot in slots]
        texts = (dict(zip(ids, faces[start:], strict=False)) for start in range(0, len(faces), len(ids)))
        return [Page(each, choices, is_cut) for each in texts]

    def _fits(self, text: Sequence[Paragraph], slots: Sequence[Slot]) -> bool:
        return bool(slots) and len(self._set(text, slots, len(slots) + 1)) <= len(slots)

    def _set(self, text: Sequence[Paragraph], slots: Sequence[Slot], most: int) -> list[Lines]:
        shares = fill_slots(text, itertools.cycle(map(self._room.metrics_for, slots)))
        return list(itertools.islice(shares, most))
