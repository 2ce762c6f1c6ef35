"""A Stream Deck without the hardware: it turns HID reports back into upright pictures.

Its table is independent of ringdeck's and of the driver's, so a wrong flip or size shows.
"""

import contextlib
import io
import socket
import struct
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

T = Image.Transpose


@dataclass(frozen=True)
class Model:
    product_id: int
    protocol: str
    rows: int
    columns: int
    key_size: tuple[int, int]
    upright: Image.Transpose | None = None
    screen: tuple[int, int] | None = None
    dials: int = 0
    touch_keys: int = 0


MODELS = {
    "original": Model(0x60, "original", 3, 5, (72, 72), T.ROTATE_180),
    "mini": Model(0x63, "mini", 2, 3, (80, 80), T.TRANSPOSE),
    "mk2": Model(0x80, "main", 3, 5, (72, 72), T.ROTATE_180),
    "xl": Model(0x6C, "main", 4, 8, (96, 96), T.ROTATE_180),
    "neo": Model(0x9A, "main", 2, 4, (96, 96), T.ROTATE_180, (248, 58), touch_keys=2),
    "plus": Model(0x84, "main", 2, 4, (120, 120), None, (800, 100), dials=4),
    "plus-xl": Model(0xC6, "main", 4, 9, (112, 112), T.ROTATE_270, (1200, 100), dials=6),
    "studio": Model(0xAA, "main", 2, 16, (144, 112), dials=2),
}


class VirtualDeck:
    def __init__(self, model: str, folder: Path, serial: str = "AB12C3D45678") -> None:
        self.model = MODELS[model]
        self._name = folder / f"{self.model.product_id:04x}-{serial}"
        self.unplug_at_page: int | None = None  # to pull the plug in the middle of an image
        self.drawn: list[tuple[float, int]] = []  # (time.monotonic(), key) for every whole key image
        self.faults: list[str] = []  # reports that a deck would not expect
        self.brightness: int | None = None
        self.plug()

    def plug(self) -> None:
        self.keys: dict[int, Image.Image] = {}
        self.screen = Image.new("RGB", self.model.screen) if self.model.screen else None
        self._pages: dict[object, list[bytes]] = {}
        self._link: socket.socket | None = None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.path = self._name.with_suffix(f".{self._listener.getsockname()[1]}.sock")
        self.path.touch()
        threading.Thread(target=self._serve, args=[self._listener], daemon=True).start()

    def unplug(self) -> None:
        self.path.unlink(missing_ok=True)
        for end in filter(None, (self._listener, self._link)):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        self._listener.close()  # outside Linux, only this ends an accept
        self.resume()
        self.keys = {}

    def stall(self) -> None:
        """Writes to it wait until `resume`, or until it is unplugged."""
        self.path.with_suffix(".stall").touch()

    def resume(self) -> None:
        self.path.with_suffix(".stall").unlink(missing_ok=True)

    def move(self, key: int, down: bool) -> None:
        count = self.model.rows * self.model.columns + self.model.touch_keys
        states = bytes(down and index == self._wire_key(key) for index in range(count))
        if self.model.protocol == "main":
            self._event(0, states)
        else:
            self._report((b"\x01" + states).ljust(17, b"\0"))

    def press(self, key: int) -> None:
        self.move(key, True)
        self.move(key, False)

    def turn(self, dial: int, ticks: int) -> None:
        steps = [ticks if index == dial else 0 for index in range(self.model.dials)]
        self._event(3, struct.pack(f"<B{len(steps)}b", 1, *steps))

    def move_dial(self, dial: int, down: bool) -> None:
        self._event(3, b"\0" + bytes(down and index == dial for index in range(self.model.dials)))

    def push(self, dial: int) -> None:
        self.move_dial(dial, True)
        self.move_dial(dial, False)

    def tap(self, x: int, y: int = 50, held: bool = False) -> None:
        self._event(2, struct.pack("<BBHH", 2 if held else 1, 0, x, y))

    def _event(self, kind: int, body: bytes) -> None:
        self._report((struct.pack("<BBH", 1, kind, len(body)) + body).ljust(512, b"\0"))

    def _report(self, report: bytes) -> None:
        self._link.sendall(len(report).to_bytes(2) + report)

    def _wire_key(self, key: int) -> int:
        """The first model numbers each row from the right."""
        return key // 5 * 5 + 4 - key % 5 if self.model.protocol == "original" else key

    def _serve(self, listener: socket.socket) -> None:
        with listener, contextlib.suppress(OSError):
            while True:
                self._link, _ = listener.accept()
                with self._link as link, contextlib.suppress(OSError):
                    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._pages.clear()
                    for packet in self._packets(link):
                        try:
                            (self._feature if packet[:1] == b"F" else self._output)(packet[1:])
                        except (AssertionError, OSError) as fault:
                            self.faults.append(str(fault))

    def _packets(self, link: socket.socket) -> Iterator[bytes]:
        """Until the host hangs up. What was still on its way when the plug was pulled is lost."""
        listener = self._listener
        with link.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(2)):
                packet = stream.read(size)
                if len(packet) < size or listener.fileno() < 0:
                    return
                yield packet

    def _feature(self, report: bytes) -> None:
        dim, reset = (
            (b"\x03\x08", b"\x03\x02")
            if self.model.protocol == "main"
            else (b"\x05\x55\xaa\xd1\x01", b"\x0b\x63")
        )
        if report.startswith(dim):
            self.brightness = report[len(dim)]
        elif report.startswith(reset):
            self.keys = {}
        else:
            assert report.startswith(b"\x03\x06"), f"unknown feature report {report[:6].hex(' ')}"

    def _output(self, report: bytes) -> None:
        protocol = self.model.protocol
        command = report[1]
        assert len(report) == (8191 if protocol == "original" else 1024), f"a report of {len(report)} bytes"
        if not any(report[1:]):
            self._pages.clear()
        elif protocol == "original":
            page, last, key = struct.unpack_from("<BxBB", report, 2)
            self._key_page(self._wire_key(key - 1), page - 1, last, report[16 : 16 + 7803])
        elif protocol == "mini":
            page, last, key = struct.unpack_from("<BxBB", report, 2)
            self._key_page(key - 1, page, last, report[16:])
        elif command == 0x07:
            key, last, size, page = struct.unpack_from("<BBHH", report, 2)
            self._key_page(key, page, last, report[8 : 8 + size])
        elif command == 0x0B:
            last, size, page = struct.unpack_from("<BHH", report, 3)
            self._screen_page((0, 0), page, last, report[8 : 8 + size])
        else:
            assert command == 0x0C, f"unknown command {command:#x}"
            x, y, last, page, size = struct.unpack_from("<HH4xBHH", report, 2)
            self._screen_page((x, y), page, last, report[16 : 16 + size])

    def _key_page(self, key: int, page: int, last: int, chunk: bytes) -> None:
        assert 0 <= key < self.model.rows * self.model.columns, f"no key {key}"
        if image := self._collect(key, page, last, chunk):
            assert image.size == self.model.key_size, (
                f"a key image of {image.size}, not {self.model.key_size}"
            )
            self.keys[key] = image
            self.drawn.append((time.monotonic(), key))

    def _screen_page(self, corner: tuple[int, int], page: int, last: int, chunk: bytes) -> None:
        assert self.screen, "this model has no screen"
        if image := self._collect("screen", page, last, chunk):
            self.screen.paste(image, corner)

    def _collect(self, target: object, page: int, last: int, chunk: bytes) -> Image.Image | None:
        assert self._pages.keys() <= {target}, "pages of two images are interleaved"
        pages = self._pages.setdefault(target, [])
        assert page == len(pages), f"page {page} where {len(pages)} was due"
        pages.append(chunk)
        if page == self.unplug_at_page and not last:
            self.unplug_at_page = None
            self.unplug()
        if not last:
            return None
        kind = "JPEG" if self.model.protocol == "main" else "BMP"
        image = Image.open(io.BytesIO(b"".join(self._pages.pop(target))), formats=[kind]).convert("RGB")
        return image if self.model.upright is None else image.transpose(self.model.upright)
