"""An MK.2 on a real USB bus (dummy_hcd and FunctionFS), with the virtual deck's decoder behind it."""

import os
import select
import struct
import threading
import time
from pathlib import Path

from tests.harness.virtual_deck import VirtualDeck
from tests.harness.world import until
from tests.platform.supplies import call

FIRST_MK2 = "0x0080"
SCISSOR_MK2 = "0x00a5"
_GADGET = Path("/sys/kernel/config/usb_gadget/deck")
_ENDPOINTS = Path("/dev/deck")
_BYTES = "15 00 26 ff 00 75 08"
# Consumer control: input report 1 of 512 bytes, output report 2 of 1024, feature reports of 32.
_REPORTS = bytes.fromhex(
    f"05 0c 09 01 a1 01 09 01 05 09 19 01 29 10 {_BYTES} 96 ff 01 85 01 81 02"
    f"0a 00 ff {_BYTES} 96 ff 03 85 02 91 02"
    + "".join(f"0a 00 ff {_BYTES} 95 1f 85 {report:02x} b1 04" for report in range(3, 8))
    + "c0"
)
_SETUP_PACKET = 4
_GET_REPORT_DESCRIPTOR = (0x81, 6, 0x22)
_SET_FEATURE = (0x21, 9, 3)


def _descriptors(in_size, out_size):
    interface = bytes([9, 4, 0, 0, 2, 3, 0, 0, 0])
    hid = struct.pack("<BBHBBBH", 9, 0x21, 0x111, 0, 1, 0x22, len(_REPORTS))
    endpoints = [struct.pack("<BBBBHB", 7, 5, *end, 1) for end in ((0x81, 3, in_size), (2, 3, out_size))]
    return b"".join([interface, hid, *endpoints])


class GadgetDeck(VirtualDeck):
    def __init__(self, scratch):
        self._create()
        control = os.open(_ENDPOINTS / "ep0", os.O_RDWR)
        both_speeds = _descriptors(64, 64) + _descriptors(512, 1024)
        os.write(control, struct.pack("<5I", 3, 20 + len(both_speeds), 3, 4, 4) + both_speeds)
        os.write(control, struct.pack("<4I", 2, 16, 0, 0))  # no strings
        self._to_host = os.open(_ENDPOINTS / "ep1", os.O_RDWR)
        from_host = os.open(_ENDPOINTS / "ep2", os.O_RDWR)
        super().__init__("mk2", scratch)
        for step in (lambda: self._answer(control), lambda: self._output(os.read(from_host, 1024))):
            threading.Thread(target=self._repeat, args=[step], daemon=True).start()
        self.settle()

    @staticmethod
    def _create():
        if not os.path.ismount("/sys/kernel/config"):
            call("mount", "-t", "configfs", "none", "/sys/kernel/config")
        for folder in ("strings/0x409", "configs/c.1", "functions/ffs.deck"):
            (_GADGET / folder).mkdir(parents=True)
        (_GADGET / "idVendor").write_text("0x0fd9")
        (_GADGET / "strings/0x409/serialnumber").write_text("AB12C3D45678")
        (_GADGET / "configs/c.1/ffs.deck").symlink_to(_GADGET / "functions/ffs.deck")
        _ENDPOINTS.mkdir()
        call("mount", "-t", "functionfs", "deck", _ENDPOINTS)

    def plug(self, product=FIRST_MK2):
        self.forget()
        (_GADGET / "idProduct").write_text(product)
        (_GADGET / "UDC").write_text("dummy_udc.0")

    def settle(self):
        until(lambda: list(Path("/dev").glob("hidraw*")), 120)
        call("udevadm", "settle")

    def unplug(self):
        (_GADGET / "UDC").write_text("\n")
        until(lambda: not list(Path("/dev").glob("hidraw*")), 120)

    def replug(self, product):
        self.unplug()
        self.plug(product)
        self.settle()

    def forget(self):
        self.keys = {}
        self._pages = {}

    def _report(self, report):
        os.write(self._to_host, report)

    def _repeat(self, step):
        while True:
            try:
                step()
            except AssertionError as fault:
                self.faults.append(str(fault))
            except OSError:  # unplugged, or a request that was stalled on purpose
                time.sleep(0.05)

    def _answer(self, control):
        select.select([control], [], [])  # a read that waits holds a lock that unplugging needs
        kind, request, value, _, length, event = struct.unpack("<BBHHHB3x", os.read(control, 12))
        if event != _SETUP_PACKET:
            return
        asked = (kind, request, value >> 8)
        if asked == _GET_REPORT_DESCRIPTOR:
            os.write(control, _REPORTS[:length])
        elif kind & 0x80:
            os.read(control, 0)  # reading where the host wants to read stalls the request
        elif (report := os.read(control, length)) and asked == _SET_FEATURE:
            self._feature(report)
