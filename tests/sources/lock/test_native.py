"""macOS and Windows, against what their documentation and public programs say that they return."""

import ctypes
import plistlib
import struct
import sys
from types import SimpleNamespace

import pytest

from ringdeck.sources.lock import native
from tests.harness.system import WINE

AT_THE_MAC = {"kCGSSessionOnConsoleKey": True, "kCGSSessionUserIDKey": 501, "kCGSessionLoginDoneKey": True}


@pytest.mark.parametrize(
    ("login", "is_locked"),
    [
        (AT_THE_MAC, False),
        (AT_THE_MAC | {"CGSSessionScreenIsLocked": True, "CGSSessionScreenLockedTime": 1795124185}, True),
        (AT_THE_MAC | {"kCGSSessionOnConsoleKey": False}, True),
        (None, None),
    ],
    ids=["in use", "locked", "another user's", "over ssh"],
)
def test_macos(monkeypatch, login, is_locked):
    content = ctypes.create_string_buffer(plistlib.dumps(login or {}))
    record, plist = 2**40, 2**41  # which would not survive as a C int
    released = []
    library = SimpleNamespace(
        CGSessionCopyCurrentDictionary=lambda: record if login else None,
        CFPropertyListCreateData=lambda _, given, *rest: plist if given.value == record else None,
        CFDataGetBytePtr=lambda given: ctypes.addressof(content),
        CFDataGetLength=lambda given: len(content.value),
        CFRelease=lambda given: released.append(given.value),
    )
    monkeypatch.setattr(ctypes, "CDLL", lambda _: library)
    assert next(native.macos(), None) is is_locked
    assert released == ([record, plist] if login else [])


@pytest.mark.parametrize(
    ("session_id", "state", "flags", "is_locked"),
    [(1, 0, 1, False), (1, 0, 0, True), (1, 4, 1, True), (1, 0, -1, False), (0, 4, -1, None)],
    ids=["in use", "locked", "another user's", "flags unknown", "a service's"],
)
def test_windows(monkeypatch, session_id, state, flags, is_locked):
    content = ctypes.create_string_buffer(struct.pack("<I4xIii", 1, session_id, state, flags), 232)
    freed = []

    def query(server, session, info_class, info, size):
        assert (server, session, info_class) == (None, -1, 25)
        info._obj.value = ctypes.addressof(content)
        return 1

    library = SimpleNamespace(WTSQuerySessionInformationW=query, WTSFreeMemory=freed.append)
    monkeypatch.setattr(ctypes, "WinDLL", lambda _: library, raising=False)
    assert next(native.windows(), None) is is_locked
    assert len(freed) == 1


@pytest.mark.skipif(sys.platform != "win32", reason="it calls Windows itself")
def test_windows_itself_answers():
    answer = next(native.windows(), None)
    assert answer is (None if WINE else False)  # Wine has the call, but not this class of information
