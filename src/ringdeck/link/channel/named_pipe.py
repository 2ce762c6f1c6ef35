"""On Windows, the channel is a named pipe that the user owns, and that nobody else can open."""

# ruff: noqa: E402 (mypy reads no further than the assert on other systems)
import sys

assert sys.platform == "win32"

import _winapi
import ctypes
import errno
import os
import time
import zlib
from contextlib import suppress
from ctypes import byref, wintypes
from functools import cache

from ringdeck.link.channel import TIMEOUT, Connection

_BUFFER_BYTES = 65536
_REJECT_REMOTE_CLIENTS = 0x8
# Whoever made the pipe may learn who connects, but not act as them.
_IDENTIFICATION_ONLY = 0x0011_0000
_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
_KERNEL_OBJECT = 6
_OWNER_INFORMATION = 1
_SDDL_REVISION = 1

_security = ctypes.WinDLL("advapi32", use_last_error=True)
_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateEventW.restype = wintypes.HANDLE


def address() -> str:
    """Return the pipe's name. All users' pipes share one folder, and each home folder gets its own pipe."""
    home = os.path.normcase(os.path.expanduser("~"))
    return rf"\\.\pipe\ringdeck-link-{_current_user_sid()}-{zlib.crc32(os.fsencode(home)):08x}"


def connect() -> Connection:
    """Connect to the listener, or raise OSError if there is none or it is another user's."""
    pipe = _PipeConnection(_open_pipe_when_free(address()))
    try:
        if _owner_of(pipe.handle) != _current_user_sid():
            raise PermissionError(errno.EACCES, "The pipe is another user's")
    except OSError:
        pipe.close()
        raise
    return pipe


def _open_pipe_when_free(path: str) -> int:
    deadline = time.monotonic() + TIMEOUT
    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags = _winapi.FILE_FLAG_OVERLAPPED | _IDENTIFICATION_ONLY
    while True:
        try:
            return _winapi.CreateFile(path, access, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_BUSY or time.monotonic() > deadline:
                raise
        _winapi.WaitNamedPipe(path, round(TIMEOUT * 1000))


class Acceptor:
    """Accepts connections, or raises BlockingIOError while another process listens."""

    def __init__(self) -> None:
        self._name = address()
        try:
            self._next = _create_private_pipe(self._name, _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)
        except PermissionError:
            raise BlockingIOError from None
        self._interrupted: int = _kernel.CreateEventW(None, True, False, None)

    def accept(self) -> Connection | None:
        """Wait until a client connects, or return None once this server is of no more use."""
        # A client that has come and gone already is an error here, and again at the first read.
        with suppress(BrokenPipeError):
            connecting = _winapi.ConnectNamedPipe(self._next, overlapped=True)
            events = [self._interrupted, connecting.event]
            first = _winapi.WaitForMultipleObjects(events, False, _winapi.INFINITE)
            connecting.cancel()
            connecting.GetOverlappedResult(True)
            if first == _winapi.WAIT_OBJECT_0:
                return None
        connected = self._next
        self._next = _create_private_pipe(self._name)
        return _PipeConnection(connected)

    def interrupt(self) -> None:
        """Make `accept` return None. This is the only method that another thread may call."""
        _kernel.SetEvent(wintypes.HANDLE(self._interrupted))

    def close(self) -> None:
        _winapi.CloseHandle(self._next)
        _winapi.CloseHandle(self._interrupted)


class _PipeConnection:
    def __init__(self, handle: int) -> None:
        self.handle = handle
        self._seconds = TIMEOUT
        self._is_shut: int = _kernel.CreateEventW(None, True, False, None)

    def settimeout(self, seconds: float) -> None:
        self._seconds = seconds

    def recv(self, most_bytes: int) -> bytes:
        reading, _ = _winapi.ReadFile(self.handle, most_bytes, overlapped=True)
        self._wait_for_transfer(reading, self._is_shut)
        return reading.getbuffer() or b""

    def sendall(self, content: bytes) -> None:
        writing, _ = _winapi.WriteFile(self.handle, content, overlapped=True)
        self._wait_for_transfer(writing)

    def shutdown(self, how: int) -> None:
        """End all reading, also on another thread. Writing goes on."""
        _kernel.SetEvent(wintypes.HANDLE(self._is_shut))

    def close(self) -> None:
        _winapi.CloseHandle(self.handle)
        _winapi.CloseHandle(self._is_shut)

    def _wait_for_transfer(self, transfer: "_winapi.Overlapped", *events: int) -> None:
        waited = _winapi.WaitForMultipleObjects([transfer.event, *events], False, round(self._seconds * 1000))
        if waited != _winapi.WAIT_OBJECT_0:
            transfer.cancel()
        _, error = transfer.GetOverlappedResult(True)
        if error:
            raise TimeoutError


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (("size", wintypes.DWORD), ("descriptor", wintypes.LPVOID), ("inherit", wintypes.BOOL))


def _create_private_pipe(name: str, flags: int = 0) -> int:
    """Create an instance of the pipe. By default everyone may read one, and it may be the administrators'."""
    descriptor = wintypes.LPVOID()
    mine_alone = f"O:{_current_user_sid()}D:P(A;;GA;;;{_current_user_sid()})"
    convert = _security.ConvertStringSecurityDescriptorToSecurityDescriptorW
    _raise_unless_succeeded(convert(mine_alone, _SDDL_REVISION, byref(descriptor), None))
    attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), descriptor, False)
    try:
        return _winapi.CreateNamedPipe(
            name,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _REJECT_REMOTE_CLIENTS,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            0,
            ctypes.addressof(attributes),
        )
    finally:
        _kernel.LocalFree(descriptor)


@cache
def _current_user_sid() -> str:
    token = wintypes.HANDLE()
    this_process = wintypes.HANDLE(_winapi.GetCurrentProcess())
    _raise_unless_succeeded(_security.OpenProcessToken(this_process, _TOKEN_QUERY, byref(token)))
    try:
        record = ctypes.create_string_buffer(256)
        used = wintypes.DWORD()
        _raise_unless_succeeded(
            _security.GetTokenInformation(token, _TOKEN_USER, record, len(record), byref(used))
        )
        return _sid_text(wintypes.LPVOID.from_buffer(record))
    finally:
        _kernel.CloseHandle(token)


def _owner_of(handle: int) -> str:
    """Return the SID of the user who owns a pipe."""
    owner = wintypes.LPVOID()
    descriptor = wintypes.LPVOID()
    parts = (byref(owner), None, None, None, byref(descriptor))
    error = _security.GetSecurityInfo(wintypes.HANDLE(handle), _KERNEL_OBJECT, _OWNER_INFORMATION, *parts)
    if error:
        raise ctypes.WinError(error)
    try:
        return _sid_text(owner)
    finally:
        _kernel.LocalFree(descriptor)


def _sid_text(sid: wintypes.LPVOID) -> str:
    text = wintypes.LPWSTR()
    _raise_unless_succeeded(_security.ConvertSidToStringSidW(sid, byref(text)))
    try:
        return str(text.value)
    finally:
        _kernel.LocalFree(text)


def _raise_unless_succeeded(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())
