"""Stands in for the `hidapi` wheel. Each socket in $VIRTUAL_USB is one plugged deck.

The wheel's habits are kept: a failed write returns -1, a failed read raises OSError, a timeout gives [].
Files beside the sockets inject faults: `fail-write` fails one write, `fail-read` breaks one read.
"""

import os
import select
import socket
from pathlib import Path


def enumerate(vendor_id=0, product_id=0):
    found = []
    for path in sorted(Path(os.environ["VIRTUAL_USB"]).glob("*.sock")):
        product, serial = path.stem.split("-")
        found.append({"path": bytes(path), "product_id": int(product, 16), "serial_number": serial})
    return found


def _fault(name):
    try:
        os.unlink(os.path.join(os.environ["VIRTUAL_USB"], name))
    except FileNotFoundError:
        return False
    return True


class device:
    _link = None
    _error = ""

    def open_path(self, path):
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            link.connect(path)
        except OSError as error:
            link.close()
            self._error = error.strerror
            raise OSError("open failed") from None
        self._link = link

    def close(self):
        self._link.close()

    def error(self):
        return self._error

    def write(self, report):
        return -1 if _fault("fail-write") else self._send(b"O", report)

    def send_feature_report(self, report):
        return self._send(b"F", report)

    def read(self, length, timeout_ms):
        if not select.select([self._link], [], [], timeout_ms / 1000)[0]:
            return []
        if _fault("fail-read"):
            raise RuntimeError("an error that the driver does not expect")
        if not (report := self._link.recv(1024)):
            raise OSError("read error")
        return list(report[:length])

    def _send(self, kind, report):
        try:
            return self._link.send(kind + bytes(report)) - 1
        except OSError as error:
            self._error = error.strerror
            return -1
