"""One open deck. Only the main thread writes to it, since two writers would interleave their images."""

import contextlib
import importlib
import io
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from PIL import Image, ImageOps
from StreamDeck.Devices.StreamDeck import DialEventType
from StreamDeck.Transport.Transport import TransportError

from ringdeck.board.events import Control, DialTurned, KeyMoved
from ringdeck.board.faces import Blank, Face, Picture
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.palette import BLACK, SOFT
from ringdeck.draw.strip import paint_strip
from ringdeck.draw.typeface import Typeface
from ringdeck.surfaces.hid.transport import HidDevice, Plugged


class DeckLost(Exception):
    pass


class Device:
    def __init__(self, plugged: Plugged, on_control: Callable[[Control], None]) -> None:
        self.plugged, model = plugged, plugged.model
        driver_class = getattr(importlib.import_module(f"StreamDeck.Devices.{model.driver}"), model.driver)
        self._driver = driver_class(HidDevice(plugged))
        self._shown: Picture | None = None
        self._typeface: Typeface | None = None
        self._brightness = 0
        # Enough that the slow refresh need not draw again.
        self._key_image = lru_cache(maxsize=2 * model.key_count)(self._encoded_key)

        def on_dial(_: object, dial: int, kind: object, ticks: int) -> None:
            if kind is DialEventType.TURN:
                on_control(DialTurned(dial, ticks))

        self._driver.set_key_callback(lambda _, key, down: on_control(KeyMoved(key, down)))
        self._driver.set_dial_callback(on_dial)
        self._driver.set_poll_frequency(1000)  # the transport's timed read does the waiting
        try:
            self._driver.open()
        except TransportError as error:
            self._driver.close()
            raise DeckLost(str(error)) from None

    def forget(self) -> None:
        """Has the next `show` send everything."""
        self._shown = None

    def show(self, picture: Picture, typeface: Typeface) -> None:
        """Sends what has changed."""
        # On unplug, and on any error, the driver's reader ends without a word.
        if not self._driver.read_thread.is_alive():
            raise DeckLost("it stopped answering")
        before = self._shown if typeface is self._typeface else None
        if picture != before:
            self._typeface, self._brightness = typeface, picture.brightness
            try:
                self._send(picture, before, typeface)
            except TransportError as error:
                raise DeckLost(str(error)) from None
            self._shown = picture

    def close(self) -> None:
        """Clears the keys first, since a frozen ring is a lie."""
        if self._typeface:
            blank = Picture((Blank(),) * self.plugged.model.key_count, brightness=self._brightness)
            with contextlib.suppress(TransportError):
                self._send(blank, None, self._typeface)
        self._driver.close()

    def _encoded_key(self, painter: KeyPainter, face: Face) -> bytes:
        return _encoded(painter.paint(face), self._driver.key_image_format())

    def _send(self, picture: Picture, before: Picture | None, typeface: Typeface) -> None:
        driver, model = self._driver, self.plugged.model
        painter = KeyPainter(model.key_size, typeface)
        if before is None or picture.brightness != before.brightness:
            driver.set_brightness(picture.brightness)
        for key, face in enumerate(picture.keys):
            if before is None or face != before.keys[key]:
                driver.set_key_image(key, self._key_image(painter, face))
        if model.strip_size and (before is None or picture.strip != before.strip):
            strip = paint_strip(picture.strip, model.strip_size, typeface)
            if driver.is_touch():
                driver.set_touchscreen_image(
                    _encoded(strip, driver.touchscreen_image_format()), 0, 0, *strip.size
                )
            else:
                driver.set_screen_image(_encoded(strip, driver.screen_image_format()))
        if before is None or picture.has_pages != before.has_pages:
            for touch_key in range(driver.touch_key_count()):
                driver.set_key_color(model.key_count + touch_key, *(SOFT if picture.has_pages else BLACK))


def _encoded(image: Image.Image, native: Mapping[str, Any]) -> bytes:
    """The driver's own helper would shrink the Studio's keys to the size that it wrongly believes in."""
    image = image.rotate(native["rotation"], expand=True)
    image = ImageOps.mirror(image) if native["flip"][0] else image
    image = ImageOps.flip(image) if native["flip"][1] else image
    encoded = io.BytesIO()
    image.save(encoded, native["format"], quality=95)
    return encoded.getvalue()
