"""An open deck has one thread that writes its pictures, and one that reads its keys, dials and strip."""

import contextlib
import importlib
import itertools
import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from StreamDeck.Devices.StreamDeck import DialEventType, TouchscreenEventType
from StreamDeck.Transport.Transport import TransportError

from ringdeck.base.workers import Worker
from ringdeck.model.devices import (
    BrightnessTurned,
    DeviceEvent,
    PageTurned,
    Pressed,
    Released,
    Shape,
    SlotId,
    Tapped,
    ViewSent,
)
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.hid.access import DeckApps
from ringdeck.surfaces.hid.display import Display
from ringdeck.surfaces.hid.transport import HidDevice, PluggedDeck
from ringdeck.surfaces.surface import Frame

# A deck that has been suspended shows its logo, and may give no error.
REPAINT_EVERY = 60.0
_STALLED_AFTER = 3.0
_SILENT = "it stopped answering"

_generations = itertools.count(1)

_PAGE_DIAL = 0
_BRIGHTNESS_DIAL = 1


class DeckInputPoster:
    """Turns the driver's key, dial and touch callbacks into device events, on its reader thread."""

    def __init__(self, plugged: PluggedDeck, post: Callable[[DeviceEvent], None]) -> None:
        self._device = plugged.device_id
        self._model = plugged.model
        self._post = post

    def on_key(self, _driver: object, key: int, is_down: bool) -> None:
        if key < self._model.key_count:
            slot = SlotId(self._device, Shape.KEY, *divmod(key, self._model.columns))
            self._post_press_or_release(slot, is_down)
        elif is_down:
            # A Neo's two touch keys are numbered after its keys, left then right.
            self._turn_page(forwards=key > self._model.key_count)

    def on_dial(self, _driver: object, dial: int, kind: DialEventType, amount: int) -> None:
        if kind is DialEventType.PUSH:
            if dial < self._model.panels:
                self._post_press_or_release(self._slot_of_dial(dial), is_down=bool(amount))
        elif dial == _PAGE_DIAL:
            self._turn_page(forwards=amount > 0)
        elif dial == _BRIGHTNESS_DIAL:
            self._post(BrightnessTurned(self._device, amount, time.monotonic()))

    def on_touch(self, _driver: object, kind: TouchscreenEventType, place: Mapping[str, int]) -> None:
        if kind is not TouchscreenEventType.DRAG:
            panel_width, _ = self._model.dial_panel_size
            column = min(place["x"] // panel_width, self._model.panels - 1)
            is_held = kind is TouchscreenEventType.LONG
            self._post(Tapped(self._slot_of_dial(column), time.monotonic(), is_held))

    def _slot_of_dial(self, column: int) -> SlotId:
        return SlotId(self._device, Shape.PANEL, 0, column)

    def _post_press_or_release(self, slot: SlotId, is_down: bool) -> None:
        event = Pressed if is_down else Released
        self._post(event(slot, time.monotonic()))

    def _turn_page(self, forwards: bool) -> None:
        self._post(PageTurned(self._device, 1 if forwards else -1, time.monotonic()))


class Deck:
    """One open deck on USB. It calls `on_change` when it is lost, and once it is closed.

    The loop replaces `_frame`, and the manager's thread `generation` and `_repaint_at`. Any thread may set
    `_loss`, once. The `writer` owns the rest, and clears and closes the deck when it is stopped.
    """

    def __init__(
        self,
        plugged: PluggedDeck,
        post: Callable[[DeviceEvent], None],
        on_change: Callable[[], None],
        apps: DeckApps,
    ) -> None:
        self.plugged = plugged
        self.generation = next(_generations)
        self.is_closed = False
        self._post = post
        self._on_change = on_change
        self._apps = apps
        self._frame: Frame | None = None
        self._sent_view: int | None = None
        self._repaint_at = time.monotonic() + REPAINT_EVERY
        self._loss: str | None = None
        self._reader: threading.Thread | None = None  # only once it runs: till then it is not alive either

        transport = HidDevice(plugged, on_close=lambda: self._mark_deck_lost(_SILENT))
        self._driver = _driver_for(plugged, transport, DeckInputPoster(plugged, self._post_event))
        self._display = Display(self._driver, plugged)
        self.writer = Worker(str(plugged), self._write_pending, last_step=self._clear_and_close)
        transport.open()
        self.writer.start()

    def show(self, frame: Frame) -> None:
        self._frame = frame
        self.writer.wake()

    def repaint(self) -> None:
        """Send every picture again, since the deck may have lost them."""
        self.generation = next(_generations)
        self._repaint_at = -math.inf
        self.writer.wake()

    def why_lost(self) -> Problem | None:
        """Return why the deck is of no more use, or None."""
        # The driver's reader dies of whatever it does not expect, and tells nobody.
        if self._reader and not self._reader.is_alive():
            self._mark_deck_lost(_SILENT)
        return Problem(ProblemKind.DECK_LOST, str(self.plugged), self._loss) if self._loss else None

    def why_stuck(self, now: float) -> Problem | None:
        """Return what keeps the deck from getting its pictures for now, or None."""
        if self.writer.busy_for(now) > _STALLED_AFTER:
            fix = "If that lasts, plug it in again."
            return Problem(ProblemKind.DECK_STALLED, str(self.plugged), fix=fix)
        if crash := self.writer.crash:
            return Problem(ProblemKind.CRASHED, self.writer.name, crash)
        return None

    def _post_event(self, event: DeviceEvent) -> None:
        frame = self._frame
        if isinstance(event, Released) and frame and frame.view is not None:
            self._apps.look()  # if it finds one, the loop closes the view before it judges the press
        self._post(event)

    def _mark_deck_lost(self, cause: str) -> None:
        if self._loss is None:
            self._loss = cause
            self._on_change()

    def _write_pending(self) -> float:
        if self._loss:
            return math.inf
        try:
            if self._reader is None:
                self._driver.open()  # it writes, and so can stall
                self._reader = self._driver.read_thread
            in_full = time.monotonic() >= self._repaint_at
            if in_full:
                self._repaint_at = time.monotonic() + REPAINT_EVERY
            if frame := self._frame:
                self._send_frame(frame, in_full)
        except TransportError as error:
            self._mark_deck_lost(str(error))
        return self._repaint_at - time.monotonic()

    def _send_frame(self, frame: Frame, in_full: bool) -> None:
        opens_view = frame.view not in (None, self._sent_view)
        if opens_view:
            self._apps.look()
            if not self._apps.are_absent:
                return  # the loop closes the view, and shows another frame
        has_drawn_keys = self._display.show(frame, in_full=in_full)
        if frame.view is not None and (has_drawn_keys or opens_view):
            self._post(ViewSent(self.plugged.device_id, frame.view, time.monotonic()))
        self._sent_view = frame.view

    def _clear_and_close(self) -> None:
        """Blank the keys, since a frozen ring would pass for live, and close the deck."""
        try:
            if self._frame:
                with contextlib.suppress(TransportError):
                    self._display.show(Frame({}, self._frame.brightness))
        finally:
            self._driver.close()
            self.is_closed = True
            self._on_change()


def _driver_for(plugged: PluggedDeck, transport: HidDevice, poster: DeckInputPoster) -> Any:
    name = plugged.model.driver
    driver = getattr(importlib.import_module(f"StreamDeck.Devices.{name}"), name)(transport)
    driver.set_key_callback(poster.on_key)
    driver.set_dial_callback(poster.on_dial)
    driver.set_touchscreen_callback(poster.on_touch)
    driver.set_poll_frequency(1000)  # the transport's timed read does the waiting
    return driver
