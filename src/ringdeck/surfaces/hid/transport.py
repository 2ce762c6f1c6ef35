"""The `streamdeck` driver's transport, on the `hidapi` wheel, which needs no system library."""

import contextlib
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any

from msgspec import Struct
from StreamDeck.Transport.Transport import TransportError

from ringdeck.model.decks import ELGATO, MODELS, DeckModel

# A press ends a read at once. This is how often an idle reader wakes, and how long `close` can linger.
_READ_TIMEOUT_MS = 4000
# Not on first use: on macOS it crashes at the exit unless the main thread has imported it.
_hidapi = importlib.import_module("hidraw" if sys.platform == "linux" else "hid")
_BY_PRODUCT = {product: model for model in MODELS.values() for product in model.product_ids}


class PluggedDeck(Struct, frozen=True):
    model: DeckModel
    serial: str
    path: bytes

    @property
    def device_id(self) -> str:
        return f"deck-{self.serial}"

    def __str__(self) -> str:
        return f"Stream Deck {self.model.title} {self.serial}".strip()


def plugged_decks() -> list[PluggedDeck]:
    return [
        # The driver's own reading of the serial loses three characters on some models.
        PluggedDeck(_BY_PRODUCT[found["product_id"]], found["serial_number"] or "", found["path"])
        for found in _hidapi.enumerate(ELGATO, 0)
        if found["product_id"] in _BY_PRODUCT
    ]


class HidDevice:
    """Reads and writes one deck for the driver, which needs no more of its `Transport.Device` than this."""

    def __init__(self, plugged: PluggedDeck, on_close: Callable[[], None] = lambda: None) -> None:
        self._plugged = plugged
        self._on_close = on_close
        self._handle: Any = None
        # Separate, so that a waiting read never holds up an image. Closing takes both.
        self._reading = threading.Lock()
        self._writing = threading.Lock()

    def open(self) -> None:
        if self.is_open():
            return
        handle = _hidapi.device()
        try:
            handle.open_path(self._plugged.path)
        except OSError as error:
            raise TransportError(handle.error() or str(error)) from error
        self._handle = handle

    def close(self) -> None:
        with self._writing:
            handle = self._handle
            self._handle = None
        if handle is not None:
            self._on_close()
            if self._reading.locked():
                threading.Thread(target=self._close_after_read, args=[handle], daemon=True).start()
            else:
                self._close_after_read(handle)

    def _close_after_read(self, handle: Any) -> None:
        """Close the handle once no read is under way, since hidapi can end none early."""
        with self._reading:
            handle.close()

    def read(self, length: int) -> bytes | None:
        with self._reading:
            # A signal fails a read just as unplugging does, but only once.
            for _ in range(2):
                with contextlib.suppress(OSError):
                    report = bytes(self._handle_or_raise().read(length, _READ_TIMEOUT_MS))
                    return report if report and self.is_open() else None
        raise TransportError("the deck stopped answering")

    def write(self, payload: bytes) -> int:
        return self._send("write", payload)

    def write_feature(self, payload: bytes) -> int:
        return self._send("send_feature_report", payload)

    def _send(self, call: str, payload: bytes) -> int:
        with self._writing:
            handle = self._handle_or_raise()
            written: int = getattr(handle, call)(bytes(payload))
            if written < 0:
                raise TransportError(handle.error() or "a write failed")
            return written

    def _handle_or_raise(self) -> Any:
        if (handle := self._handle) is None:
            raise TransportError("the deck stopped answering")
        return handle

    def is_open(self) -> bool:
        return self._handle is not None
