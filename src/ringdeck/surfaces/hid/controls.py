"""What a deck's keys, dials and strip mean. These are the driver's callbacks, run by its reader."""

import time
from collections.abc import Callable, Mapping

from StreamDeck.Devices.StreamDeck import DialEventType, TouchscreenEventType

from ringdeck.board.controls import BrightnessTurned, Control, PageTurned, Pressed, Released, Tapped
from ringdeck.board.slots import Shape, SlotId
from ringdeck.surfaces.hid.transport import Plugged

_PAGE_DIAL = 0
_BRIGHTNESS_DIAL = 1


class Controls:
    def __init__(self, plugged: Plugged, post: Callable[[Control], None]) -> None:
        self._device = plugged.device_id
        self._model = plugged.model
        self._post = post

    def on_key(self, _driver: object, key: int, is_down: bool) -> None:
        if key < self._model.key_count:
            self._move(SlotId(self._device, Shape.KEY, *divmod(key, self._model.columns)), is_down)
        elif is_down:
            # A Neo's two touch keys are numbered after its keys, left then right.
            self._turn_page(forwards=key > self._model.key_count)

    def on_dial(self, _driver: object, dial: int, kind: DialEventType, amount: int) -> None:
        if kind is DialEventType.PUSH:
            if dial < self._model.panels:
                self._move(self._panel(dial), is_down=bool(amount))
        elif dial == _PAGE_DIAL:
            self._turn_page(forwards=amount > 0)
        elif dial == _BRIGHTNESS_DIAL:
            self._post(BrightnessTurned(self._device, amount, time.monotonic()))

    def on_touch(self, _driver: object, kind: TouchscreenEventType, place: Mapping[str, int]) -> None:
        if kind is not TouchscreenEventType.DRAG:
            panel_width, _ = self._model.panel_size
            column = min(place["x"] // panel_width, self._model.panels - 1)
            self._post(Tapped(self._panel(column), time.monotonic(), held=kind is TouchscreenEventType.LONG))

    def _panel(self, column: int) -> SlotId:
        return SlotId(self._device, Shape.PANEL, 0, column)

    def _move(self, slot: SlotId, is_down: bool) -> None:
        control = Pressed if is_down else Released
        self._post(control(slot, time.monotonic()))

    def _turn_page(self, forwards: bool) -> None:
        self._post(PageTurned(self._device, 1 if forwards else -1, time.monotonic()))
