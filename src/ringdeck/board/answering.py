"""The answer view: when it is open, and which presses on it count. Times are monotonic seconds."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from ringdeck.board.actions import Action
from ringdeck.board.devices import Device, Pressed, Shape, Slot, SlotId, ViewSent
from ringdeck.board.faces import Choice
from ringdeck.board.request_keys import FEWEST_KEYS, ViewKey
from ringdeck.model.requests import Request
from ringdeck.model.session import SessionKey

# A finger that comes down sooner after the keys have changed was meant for what they showed before.
SETTLE = 0.4
OPEN_FOR = 30.0


class View(Struct, frozen=True):
    """It never changes, so an answer can only be for the request that is on the keys."""

    id: int
    device: Device
    session: SessionKey
    request_id: int
    keys: Mapping[SlotId, ViewKey]
    closes_at: float


def keys_of(device: Device) -> list[Slot]:
    return [slot for slot in device.slots if slot.id.shape is Shape.KEY]


def can_answer(device: Device) -> bool:
    return device.may_answer and len(keys_of(device)) >= FEWEST_KEYS


class Answering:
    def __init__(self) -> None:
        self.view: View | None = None
        self._ids = itertools.count(1)
        self._counts_from = math.inf
        self._ignored_until: dict[SlotId, float] = {}

    def open(
        self, device: Device, session: SessionKey, request: Request, keys: list[ViewKey], now: float
    ) -> None:
        self._close(now)
        by_slot = {slot.id: key for slot, key in zip(keys_of(device), keys, strict=True)}
        self.view = View(next(self._ids), device, session, request.id, by_slot, now + OPEN_FOR)

    def follow(
        self,
        devices: Sequence[Device],
        sessions: Collection[SessionKey],
        requests: Sequence[Request],
        now: float,
    ) -> None:
        """Closes the view if anything that it rests on has changed."""
        if (view := self.view) is None:
            return
        is_asked = any(request.id == view.request_id for request in requests)
        if not (is_asked and view.device in devices and view.session in sessions):
            self._close(now)

    def expire(self, now: float) -> None:
        if self.view and now >= self.view.closes_at:
            self._close(now)

    def confirm(self, sent: ViewSent) -> None:
        if self.view and (sent.device, sent.view) == (self.view.device.id, self.view.id):
            self._counts_from = sent.at + SETTLE

    def is_open_on(self, device: str) -> bool:
        return self.view is not None and self.view.device.id == device

    def takes(self, slot: SlotId, at: float) -> bool:
        """Whether a press there is the view's, which it is for a moment after it has closed too."""
        return bool(self.view and slot in self.view.keys) or at < self._ignored_until.get(slot, -math.inf)

    def press(self, press: Pressed, now: float) -> Action | None:
        key = self.view.keys.get(press.slot) if self.view else None
        if key is None or press.at < self._counts_from:
            return None
        if key.action or key.face is Choice.BACK:
            self._close(now)
        return key.action

    def timers(self) -> Iterator[float]:
        if self.view:
            yield self.view.closes_at

    def _close(self, now: float) -> None:
        if self.view:
            self._ignored_until |= dict.fromkeys(self.view.keys, now + SETTLE)
        self.view = None
        self._counts_from = math.inf
