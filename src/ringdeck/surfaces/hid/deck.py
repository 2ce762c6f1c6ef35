"""One open deck, and the thread that writes to it."""

import contextlib
import importlib
import itertools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from StreamDeck.Transport.Transport import TransportError

from ringdeck.base.workers import Worker
from ringdeck.board.controls import Control, ViewSent
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.surfaces.hid.controls import Controls
from ringdeck.surfaces.hid.display import Display
from ringdeck.surfaces.hid.transport import HidDevice, Plugged
from ringdeck.surfaces.surface import Frame

# A deck that has been suspended shows its logo, and may give no error.
REPAINT_EVERY = 60.0
_STALLED_AFTER = 3.0
_SILENT = "it stopped answering"

_generations = itertools.count(1)


class Deck:
    """Raises TransportError if it cannot be opened. It calls `on_change` when lost, and once closed."""

    def __init__(self, plugged: Plugged, post: Callable[[Control], None], on_change: Callable[[], None]):
        self.plugged = plugged
        self.generation = next(_generations)
        self.is_closed = False
        self._post = post
        self._on_change = on_change
        self._frame: Frame | None = None
        self._sent_view: int | None = None
        self._repaint_at = time.monotonic() + REPAINT_EVERY
        self._loss: str | None = None
        self._reader: threading.Thread | None = None  # only once it runs: till then it is not alive either

        transport = HidDevice(plugged, on_close=lambda: self._lose(_SILENT))
        self._driver = _driver_for(plugged, transport, Controls(plugged, post))
        self._display = Display(self._driver, plugged)
        self._writer = Worker(str(plugged), self._write, last_step=self._clear_and_close)
        transport.open()
        self._writer.start()

    def show(self, frame: Frame) -> None:
        self._frame = frame
        self._writer.wake()

    def invalidate(self) -> None:
        """For when the deck may have lost its pictures."""
        self.generation = next(_generations)
        self._repaint_at = -math.inf
        self._writer.wake()

    def loss(self) -> Problem | None:
        """Why it is of no more use, if so."""
        # The driver's reader dies of whatever it does not expect, and tells nobody.
        if self._reader and not self._reader.is_alive():
            self._lose(_SILENT)
        return Problem(ProblemKind.DECK_LOST, str(self.plugged), self._loss) if self._loss else None

    def trouble(self, now: float) -> Problem | None:
        """What keeps its pictures from it for now."""
        if self._writer.busy_for(now) > _STALLED_AFTER:
            return Problem(
                ProblemKind.DECK_STALLED, str(self.plugged), fix="If that lasts, plug it in again."
            )
        if crash := self._writer.crash:
            return Problem(ProblemKind.CRASHED, self._writer.name, crash)
        return None

    def stop(self) -> None:
        """Has it cleared and closed, without waiting for that."""
        self._writer.stop()

    def join(self, seconds: float) -> None:
        self._writer.join(seconds)

    def _lose(self, cause: str) -> None:
        if self._loss is None:
            self._loss = cause
            self._on_change()

    def _write(self) -> float:
        if self._loss:
            return math.inf
        try:
            if self._reader is None:
                self._driver.open()  # it writes, and so can stall
                self._reader = self._driver.read_thread
            if frame := self._frame:
                self._send(frame)
            if time.monotonic() >= self._repaint_at:
                self._repaint_at = time.monotonic() + REPAINT_EVERY
                self._display.repaint()
        except TransportError as error:
            self._lose(str(error))
        return self._repaint_at - time.monotonic()

    def _send(self, frame: Frame) -> None:
        has_changed = self._display.show(frame)
        if frame.view is not None and (has_changed or frame.view != self._sent_view):
            self._post(ViewSent(self.plugged.device_id, frame.view, time.monotonic()))
        self._sent_view = frame.view

    def _clear_and_close(self) -> None:
        """A frozen ring is a lie."""
        try:
            if self._frame:
                with contextlib.suppress(TransportError):
                    self._display.show(Frame({}, self._frame.brightness))
        finally:
            self._driver.close()
            self.is_closed = True
            self._on_change()


def _driver_for(plugged: Plugged, transport: HidDevice, controls: Controls) -> Any:
    name = plugged.model.driver
    driver = getattr(importlib.import_module(f"StreamDeck.Devices.{name}"), name)(transport)
    driver.set_key_callback(controls.on_key)
    driver.set_dial_callback(controls.on_dial)
    driver.set_touchscreen_callback(controls.on_touch)
    driver.set_poll_frequency(1000)  # the transport's timed read does the waiting
    return driver
