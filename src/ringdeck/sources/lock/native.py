"""The lock on macOS and on Windows. Each system has one call that tells, without starting a program."""

import ctypes
import plistlib
import struct
from collections.abc import Iterator
from ctypes import byref, c_long, c_void_p

_FRAMEWORK = "/System/Library/Frameworks/{0}.framework/{0}"
_XML_FORMAT = c_long(100)
_THIS_SESSION = -1
_INFO_EX = 25
_INFO = struct.Struct("8xIii")  # of a WTSINFOEXW: its level, and the session's id, state and flags
_ACTIVE = _LOCKED = 0


def macos() -> Iterator[bool]:
    graphics = ctypes.CDLL(_FRAMEWORK.format("CoreGraphics"))
    core = ctypes.CDLL(_FRAMEWORK.format("CoreFoundation"))
    graphics.CGSessionCopyCurrentDictionary.restype = c_void_p
    core.CFPropertyListCreateData.restype = core.CFDataGetBytePtr.restype = c_void_p
    record = c_void_p(graphics.CGSessionCopyCurrentDictionary())  # null over ssh
    if record and (plist := c_void_p(core.CFPropertyListCreateData(None, record, _XML_FORMAT, None, None))):
        login = plistlib.loads(ctypes.string_at(core.CFDataGetBytePtr(plist), core.CFDataGetLength(plist)))
        core.CFRelease(record)
        core.CFRelease(plist)
        yield bool(login.get("CGSSessionScreenIsLocked")) or not login.get("kCGSSessionOnConsoleKey")


def windows() -> Iterator[bool]:
    library = ctypes.WinDLL("wtsapi32")  # type: ignore[attr-defined, unused-ignore]
    info, size = c_void_p(), c_long()
    if library.WTSQuerySessionInformationW(None, _THIS_SESSION, _INFO_EX, byref(info), byref(size)):
        session_id, state, flags = _INFO.unpack(ctypes.string_at(info, _INFO.size))
        library.WTSFreeMemory(info)
        if session_id != 0:  # that of services and of ssh, which has no screen
            yield state != _ACTIVE or flags == _LOCKED
