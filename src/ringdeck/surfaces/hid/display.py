"""A deck's keys and strip. Each image goes out in the form that its model wants."""

import io
from collections.abc import Mapping
from typing import Any

from PIL import Image, ImageOps

from ringdeck.draw.palette import BLACK, SOFT
from ringdeck.model.devices import Shape, Slot, SlotId, slots_of
from ringdeck.surfaces.hid.transport import PluggedDeck
from ringdeck.surfaces.surface import Frame


class Display:
    """Sends a deck the images that have changed. One thread owns it, or images would interleave."""

    def __init__(self, driver: Any, plugged: PluggedDeck) -> None:
        slots = slots_of(plugged.model, plugged.device_id)
        self._driver = driver
        self._model = plugged.model
        self._keys = [slot for slot in slots if slot.id.shape is Shape.KEY]
        self._panels = [slot for slot in slots if slot.id.shape is Shape.PANEL]
        self._shown: Frame | None = None

    def show(self, frame: Frame, *, in_full: bool = False) -> bool:
        """Send what differs from the last frame, and tell whether a key did. A slot left out is black."""
        before = None if in_full else self._shown
        self._shown = None  # after a failure, nothing is known
        if before is None or frame.brightness != before.brightness:
            self._driver.set_brightness(frame.brightness)
        keys = {
            key: slot for key, slot in enumerate(self._keys) if _image_has_changed(slot.id, frame, before)
        }
        for key, slot in keys.items():
            image = _image_or_black(slot, frame)
            self._driver.set_key_image(key, _encode_for_deck(image, self._driver.key_image_format()))
        if any(_image_has_changed(panel.id, frame, before) for panel in self._panels):
            self._send_strip(frame)
        if before is None or frame.has_pages != before.has_pages:
            self._light_paging_keys(frame.has_pages)
        self._shown = frame
        return bool(keys)

    def _send_strip(self, frame: Frame) -> None:
        """Send the whole strip, since the drivers disagree on how to address a part of the Plus XL's."""
        width, height = self._model.dial_panel_size
        strip = Image.new("RGB", (width * len(self._panels), height))
        for column, panel in enumerate(self._panels):
            strip.paste(_image_or_black(panel, frame), (column * width, 0))
        if self._driver.is_touch():
            encoded = _encode_for_deck(strip, self._driver.touchscreen_image_format())
            self._driver.set_touchscreen_image(encoded, 0, 0, *strip.size)
        else:
            self._driver.set_screen_image(_encode_for_deck(strip, self._driver.screen_image_format()))

    def _light_paging_keys(self, has_pages: bool) -> None:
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
