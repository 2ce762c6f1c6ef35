"""What a deck shows. Only one thread may use it, since two writers would interleave their images."""

import io
from collections.abc import Mapping
from typing import Any

from PIL import Image, ImageOps

from ringdeck.board.devices import Shape, Slot, SlotId, slots_of
from ringdeck.draw.palette import BLACK, SOFT
from ringdeck.surfaces.hid.transport import Plugged
from ringdeck.surfaces.surface import Frame


class Display:
    """Remembers what it has sent. A slot that a frame leaves out is black."""

    def __init__(self, driver: Any, plugged: Plugged) -> None:
        slots = slots_of(plugged.model, plugged.device_id)
        self._driver = driver
        self._model = plugged.model
        self._keys = [slot for slot in slots if slot.id.shape is Shape.KEY]
        self._panels = [slot for slot in slots if slot.id.shape is Shape.PANEL]
        self._shown: Frame | None = None
        self._encoded_keys: dict[int, bytes] = {}
        self._encoded_strip = b""

    def show(self, frame: Frame) -> bool:
        """Sends what differs from the last frame, and says whether any image did."""
        before = self._shown
        self._shown = None  # after a failure, nothing is known
        changed = {slot.id for slot in (*self._keys, *self._panels) if _differs(slot.id, frame, before)}
        if before is None or frame.brightness != before.brightness:
            self._driver.set_brightness(frame.brightness)
        for key, slot in enumerate(self._keys):
            if slot.id in changed:
                self._encoded_keys[key] = _encoded(_image_of(slot, frame), self._driver.key_image_format())
                self._driver.set_key_image(key, self._encoded_keys[key])
        if any(panel.id in changed for panel in self._panels):
            self._encoded_strip = self._encode_strip(frame)
            self._send_strip()
        if before is None or frame.has_pages != before.has_pages:
            self._light_touch_keys(frame.has_pages)
        self._shown = frame
        return bool(changed)

    def repaint(self) -> None:
        if self._shown is None:
            return
        self._driver.set_brightness(self._shown.brightness)
        for key, encoded in self._encoded_keys.items():
            self._driver.set_key_image(key, encoded)
        if self._panels:
            self._send_strip()
        self._light_touch_keys(self._shown.has_pages)

    def _encode_strip(self, frame: Frame) -> bytes:
        """Whole, because the driver libraries disagree on how to address a part of the Plus XL's."""
        width, height = self._model.panel_size
        strip = Image.new("RGB", (width * len(self._panels), height))
        for column, panel in enumerate(self._panels):
            strip.paste(_image_of(panel, frame), (column * width, 0))
        if self._driver.is_touch():
            return _encoded(strip, self._driver.touchscreen_image_format())
        return _encoded(strip, self._driver.screen_image_format())

    def _send_strip(self) -> None:
        if self._driver.is_touch():
            width, height = self._model.panel_size
            self._driver.set_touchscreen_image(self._encoded_strip, 0, 0, width * len(self._panels), height)
        else:
            self._driver.set_screen_image(self._encoded_strip)

    def _light_touch_keys(self, has_pages: bool) -> None:
        for touch_key in range(self._driver.touch_key_count()):
            self._driver.set_key_color(len(self._keys) + touch_key, *(SOFT if has_pages else BLACK))


def _differs(slot: SlotId, frame: Frame, before: Frame | None) -> bool:
    return before is None or frame.images.get(slot) is not before.images.get(slot)


def _image_of(slot: Slot, frame: Frame) -> Image.Image:
    # The driver's own blank has the wrong size on the Mini, the Studio and the strips.
    return frame.images.get(slot.id) or Image.new("RGB", slot.size, BLACK)


def _encoded(image: Image.Image, native: Mapping[str, Any]) -> bytes:
    """The driver's own helper would shrink the Studio's keys to the size that it wrongly believes in."""
    # This also makes a copy: saving marks an image, and another deck's thread may hold the same one.
    image = image.rotate(native["rotation"], expand=True)
    mirrors, flips = native["flip"]
    if mirrors:
        image = ImageOps.mirror(image)
    if flips:
        image = ImageOps.flip(image)
    encoded = io.BytesIO()
    image.save(encoded, native["format"], quality=95)
    return encoded.getvalue()
