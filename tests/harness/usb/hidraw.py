"""Stands in for the `hidapi` wheel. Each PRODUCT-SERIAL.PORT.sock in $VIRTUAL_USB is one plugged deck.

Reports cross loopback TCP, each after its length. A deck with no port cannot be opened.
The wheel's habits are kept: a failed write returns -1, a failed read raises OSError, a timeout gives [].
Files beside the decks inject faults: `fail-write` fails one write, `fail-read` breaks one read, and
writes to a deck wait for as long as it has a `.stall` file.
"""

import os
import select
import socket
import time
from pathlib import Path


def enumerate(vendor_id=0, product_id=0):
    found = []
    for path in sorted(Path(os.environ["VIRTUAL_USB"]).glob("*.sock")):
        product, serial = path.name.partition(".")[0].split("-")
        found.append({"path": bytes(path), "product_id": int(product, 16), "serial_number": serial})
    return found


class device:
    _link = None
    _error = ""

    def open_path(self, path):
        self._path = Path(os.fsdecode(path))
        self._stall = self._path.with_suffix(".stall")
        port = self._path.stem.partition(".")[2]
        if not port:
            self._error = "Permission denied"
            raise OSError("open failed")
        try:
            self._link = socket.create_connection(("127.0.0.1", int(port)))
        except OSError as error:
            self._error = error.strerror
            raise OSError("open failed") from None
        self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def close(self):
        self._link.close()

    def error(self):
        return self._error

    def write(self, report):
        return -1 if self._fault("fail-write") else self._send(b"O", report)

    def send_feature_report(self, report):
        return self._send(b"F", report)

    def read(self, length, timeout_ms):
        if not select.select([self._link], [], [], timeout_ms / 1000)[0]:
            return []
        if self._fault("fail-read"):
            raise RuntimeError("an error that the driver does not expect")
        size = int.from_bytes(self._receive(2))
        return list(self._receive(size)[:length])

    def _receive(self, size):
        received = b""
        while len(received) < size:
            if not (more := self._link.recv(size - len(received))):
                raise OSError("read error")
            received += more
        return received

    def _send(self, kind, report):
        while os.path.exists(self._stall):
            time.sleep(0.02)
        try:
            self._link.sendall((len(report) + 1).to_bytes(2) + kind + bytes(report))
        except OSError as error:
            self._error = error.strerror
            return -1
        return len(report)

    def _fault(self, name):
        try:
            os.unlink(os.path.join(self._path.parent, name))
        except FileNotFoundError:
            return False
        return True
