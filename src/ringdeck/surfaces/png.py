"""A deck's picture, kept current in a PNG file. Nobody reads half of one."""

import io
import math
import time
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import write_atomically
from ringdeck.base.workers import Wakeup, Worker
from ringdeck.draw.sheet import draw_sheet
from ringdeck.model.decks import DeckModel
from ringdeck.model.devices import Device, SlotId, slots_of
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.surface import Frame, Surface

_DEVICE_ID = "png"
# Encoding a sheet costs as much as drawing a dozen keys, so busy sessions share a write.
_WRITE_EVERY = 0.5
_RETRY_AFTER = 1.0
_CLOSE_TIMEOUT = 1.5

Images = Mapping[SlotId, Image.Image]


class PngSurface(Surface):
    """Writes a PNG that looks like `model`, and posts no events.

    The writer's thread owns `_written`, `_write_at` and `problems`. Other threads replace the rest.
    """

    devices: tuple[Device, ...] = ()
    problems: tuple[Problem, ...] = ()

    def __init__(self, inbox: Wakeup, path: Path, model: DeckModel, *, is_asked_for: bool = True) -> None:
        """A file that nobody has asked for is private, and has no device until `add_device`."""
        self.path = path
        self._inbox = inbox
        self._is_asked_for = is_asked_for
        self._model = model
        self._wanted: Images = {}
        self._written: Images = {}
        self._write_at = -math.inf
        self._writer = Worker("PNG", self._write_when_due, last_step=self._write_if_changed)
        self._writer.start()
        if is_asked_for:
            self.add_device()

    def add_device(self) -> None:
        self._wanted = {}
        self.devices = (
            Device(_DEVICE_ID, slots_of(self._model, _DEVICE_ID), is_stored=not self._is_asked_for),
        )

    def remove_device(self, next_model: DeckModel) -> None:
        """Take the device away, and blank the file if anything was drawn there."""
        self._model = next_model
        if self.devices:
            self.devices = ()
            self._writer.wake()

    def show(self, frames: Mapping[str, Frame]) -> None:
        frame = frames.get(_DEVICE_ID)
        if frame and frame.images != self._wanted:
            self._wanted = frame.images
            self._writer.wake()

    def close(self) -> None:
        """Stop writing. The last picture stays only in a file that was asked for."""
        if not self._is_asked_for:
            self._wanted = {}
        self._writer.stop()
        self._writer.join(_CLOSE_TIMEOUT)

    def _write_when_due(self) -> float:
        wait = self._write_at - time.monotonic()
        if wait > 0:
            return wait
        problems = self._write_if_changed()
        if problems != self.problems:
            self.problems = problems
            self._inbox.wake()
        return _RETRY_AFTER if problems else math.inf

    def _write_if_changed(self) -> tuple[Problem, ...]:
        images = self._wanted if self.devices else {}
        if images == self._written:
            return ()
        self._write_at = time.monotonic() + _WRITE_EVERY
        try:
            sheet = draw_sheet(self._model, images or _blank_images(self._model))
            _write_png(sheet, self.path, 0o644 if self._is_asked_for else 0o600)
        except OSError as error:
            return (Problem(ProblemKind.UNWRITABLE, str(self.path), reason(error)),)
        self._written = images
        return ()


def save_png(image: Image.Image, path: Path) -> None:
    try:
        _write_png(image, path, 0o644)
    except OSError as error:
        raise UserError(f"cannot write {path}: {reason(error)}.") from error


def _write_png(image: Image.Image, path: Path, mode: int) -> None:
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    if path.exists() and not path.is_file():
        path.write_bytes(encoded.getvalue())  # a rename would replace a pipe or /dev/null itself
    else:
        write_atomically(path, encoded.getvalue(), mode)


def _blank_images(model: DeckModel) -> Images:
    return {slot.id: Image.new("RGB", slot.size) for slot in slots_of(model, _DEVICE_ID)}
