"""This decides when the answer view is open, and which presses count. Times are monotonic seconds."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from ringdeck.board.actions import Action
from ringdeck.board.devices import Device, Pressed, Shape, Slot, SlotId, ViewSent
from ringdeck.board.faces import Choice
from ringdeck.board.request_keys import FEWEST_KEYS, ViewKey
from ringdeck.model.requests import Request
from ringdeck.model.session import SessionKey

# A finger that comes down sooner after the keys have changed was meant for what they showed before.
PRESS_DELAY = 0.4
VIEW_TIMEOUT = 30.0


class AnswerView(Struct, frozen=True):
    """An answer view shows one request. It never changes, so an answer is for what the keys show."""

    id: int
    device: Device
    session: SessionKey
    request_id: int
    keys: Mapping[SlotId, ViewKey]
    closes_at: float


def key_slots_of(device: Device) -> list[Slot]:
    return [slot for slot in device.slots if slot.id.shape is Shape.KEY]


def can_show_answer_view(device: Device) -> bool:
    return device.may_answer and len(key_slots_of(device)) >= FEWEST_KEYS


class Answering:
    """This opens and closes the answer view, and turns presses on it into actions."""

    def __init__(self) -> None:
        self.view: AnswerView | None = None
        self._ids = itertools.count(1)
        self._counts_from = math.inf
        self._ignored_until: dict[SlotId, float] = {}

    def open(
        self, device: Device, session: SessionKey, request: Request, keys: list[ViewKey], now: float
    ) -> None:
        self._close(now)
        by_slot = {slot.id: key for slot, key in zip(key_slots_of(device), keys, strict=True)}
        self.view = AnswerView(next(self._ids), device, session, request.id, by_slot, now + VIEW_TIMEOUT)

    def close_if_outdated(
        self,
        devices: Sequence[Device],
        sessions: Collection[SessionKey],
        requests: Sequence[Request],
        now: float,
    ) -> None:
        """Close the view if its request or session has gone, or its device has changed."""
        if (view := self.view) is None:
            return
        is_asked = any(request.id == view.request_id for request in requests)
        if not (is_asked and view.device in devices and view.session in sessions):
            self._close(now)

    def close_if_timed_out(self, now: float) -> None:
        if self.view and now >= self.view.closes_at:
            self._close(now)

    def note_sent(self, sent: ViewSent) -> None:
        """Note that the view has reached its device, so that presses soon count."""
        if self.view and (sent.device, sent.view) == (self.view.device.id, self.view.id):
            self._counts_from = sent.at + PRESS_DELAY

    def is_open_on(self, device: str) -> bool:
        return self.view is not None and self.view.device.id == device

    def takes_press(self, slot: SlotId, at: float) -> bool:
        """Tell whether a press belongs to the view, as it also does just after the view has closed."""
        return bool(self.view and slot in self.view.keys) or at < self._ignored_until.get(slot, -math.inf)

    def press(self, press: Pressed, now: float) -> Action | None:
        """Return the action of the pressed key, unless the press came too soon to count."""
        key = self.view.keys.get(press.slot) if self.view else None
        if key is None or press.at < self._counts_from:
            return None
        if key.action or key.face is Choice.BACK:
            self._close(now)
        return key.action

    def _close(self, now: float) -> None:
        if self.view:
            self._ignored_until |= dict.fromkeys(self.view.keys, now + PRESS_DELAY)
        self.view = None
        self._counts_from = math.inf
