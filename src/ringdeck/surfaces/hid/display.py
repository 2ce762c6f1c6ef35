"""This encodes frames, and sends them to a deck."""

import io
from collections.abc import Mapping
from typing import Any

from PIL import Image, ImageOps

from ringdeck.board.devices import Shape, Slot, SlotId, slots_of
from ringdeck.draw.palette import BLACK, SOFT
from ringdeck.surfaces.hid.transport import PluggedDeck
from ringdeck.surfaces.surface import Frame


class Display:
    """This sends a deck the images that have changed. One thread owns it, or images would interleave."""

    def __init__(self, driver: Any, plugged: PluggedDeck) -> None:
        slots = slots_of(plugged.model, plugged.device_id)
        self._driver = driver
        self._model = plugged.model
        self._keys = [slot for slot in slots if slot.id.shape is Shape.KEY]
        self._panels = [slot for slot in slots if slot.id.shape is Shape.PANEL]
        self._shown: Frame | None = None
        self._encoded_keys: dict[int, bytes] = {}
        self._encoded_strip = b""

    def show(self, frame: Frame) -> bool:
        """Send what differs from the last frame. A slot that the frame leaves out is black."""
        before = self._shown
        self._shown = None  # after a failure, nothing is known
        changed = {
            slot.id for slot in (*self._keys, *self._panels) if _image_has_changed(slot.id, frame, before)
        }
        if before is None or frame.brightness != before.brightness:
            self._driver.set_brightness(frame.brightness)
        for key, slot in enumerate(self._keys):
            if slot.id in changed:
                self._encoded_keys[key] = _encode_for_deck(
                    _image_or_black(slot, frame), self._driver.key_image_format()
                )
                self._driver.set_key_image(key, self._encoded_keys[key])
        if any(panel.id in changed for panel in self._panels):
            self._encoded_strip = self._encode_strip(frame)
            self._send_strip()
        if before is None or frame.has_pages != before.has_pages:
            self._light_touch_keys(frame.has_pages)
        self._shown = frame
        return bool(changed)

    def repaint(self) -> None:
        """Send the last frame again, all of it."""
        if self._shown is None:
            return
        self._driver.set_brightness(self._shown.brightness)
        for key, encoded in self._encoded_keys.items():
            self._driver.set_key_image(key, encoded)
        if self._panels:
            self._send_strip()
        self._light_touch_keys(self._shown.has_pages)

    def _encode_strip(self, frame: Frame) -> bytes:
        """Encode the whole strip, since the drivers disagree on how to address a part of the Plus XL's."""
        width, height = self._model.panel_size
        strip = Image.new("RGB", (width * len(self._panels), height))
        for column, panel in enumerate(self._panels):
            strip.paste(_image_or_black(panel, frame), (column * width, 0))
        if self._driver.is_touch():
            return _encode_for_deck(strip, self._driver.touchscreen_image_format())
        return _encode_for_deck(strip, self._driver.screen_image_format())

    def _send_strip(self) -> None:
        if self._driver.is_touch():
            width, height = self._model.panel_size
            self._driver.set_touchscreen_image(self._encoded_strip, 0, 0, width * len(self._panels), height)
        else:
            self._driver.set_screen_image(self._encoded_strip)

    def _light_touch_keys(self, has_pages: bool) -> None:
        for touch_key in range(self._driver.touch_key_count()):
            self._driver.set_key_color(len(self._keys) + touch_key, *(SOFT if has_pages else BLACK))


def _image_has_changed(slot: SlotId, frame: Frame, before: Frame | None) -> bool:
    return before is None or frame.images.get(slot) is not before.images.get(slot)


def _image_or_black(slot: Slot, frame: Frame) -> Image.Image:
    # The driver's own blank has the wrong size on the Mini, the Studio and the strips.
    return frame.images.get(slot.id) or Image.new("RGB", slot.size, BLACK)


def _encode_for_deck(image: Image.Image, native: Mapping[str, Any]) -> bytes:
    """Turn and encode an image as the deck wants it. The driver's helper would shrink the Studio's keys."""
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
