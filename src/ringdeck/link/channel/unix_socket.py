"""On Linux and macOS, the channel is a socket in a folder that only the user can enter."""

# ruff: noqa: E402 (mypy reads no further than the assert on other systems)
import sys

assert sys.platform != "win32"

import errno
import fcntl
import os
import selectors
import socket
import stat
from contextlib import ExitStack, suppress

from ringdeck.link.channel import TIMEOUT, Connection

# How often an idle server makes sure that nobody has deleted its socket.
_CHECK_EVERY = 10.0


def address() -> str:
    """Return the socket's path. No XDG variable counts: a service, a plugin and an agent inherit others.

    It is the same on macOS, where the usual folder would use up more of a socket path's 104 bytes.
    """
    return os.path.expanduser("~/.local/state/ringdeck/link/socket")


def connect() -> Connection:
    """Connect to the listener, or raise OSError if there is none or it could be another user's."""
    _require_private_folder(os.path.dirname(address()))
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(TIMEOUT)
        connection.connect(address())
    except OSError:
        connection.close()
        raise
    return connection


def _require_private_folder(folder: str) -> None:
    status = os.lstat(folder)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(errno.EACCES, "Its folder must be your own, with mode 700")


class Acceptor:
    """Accepts connections, or raises BlockingIOError while another process listens."""

    def __init__(self) -> None:
        self._path = address()
        folder = os.path.dirname(self._path)
        os.makedirs(folder, mode=0o700, exist_ok=True)
        _require_private_folder(folder)
        with ExitStack() as stack:
            # The lock ends with its process, however that dies. A socket's file does not.
            lock = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with suppress(FileNotFoundError):
                os.unlink(self._path)
            self._socket = stack.enter_context(socket.socket(socket.AF_UNIX))
            self._socket.bind(self._path)
            os.chmod(self._path, 0o600)
            self._file = os.stat(self._path)
            stack.callback(self._remove_socket_file)
            self._socket.listen()
            self._socket.setblocking(False)
            self._interrupted, self._interrupter = socket.socketpair()
            stack.enter_context(self._interrupted)
            stack.enter_context(self._interrupter)
            self._selector = stack.enter_context(selectors.DefaultSelector())
            self._selector.register(self._socket, selectors.EVENT_READ)
            self._selector.register(self._interrupted, selectors.EVENT_READ)
            self._resources = stack.pop_all()

    def accept(self) -> Connection | None:
        """Wait until a client connects, or return None once this server is of no more use."""
        while self._is_socket_file_ours():
            if any(key.fileobj is self._interrupted for key, _ in self._selector.select(_CHECK_EVERY)):
                break
            with suppress(BlockingIOError, ConnectionAbortedError):
                return self._socket.accept()[0]
        return None

    def interrupt(self) -> None:
        """Make `accept` return None. This is the only method that another thread may call."""
        self._interrupter.close()

    def close(self) -> None:
        self._resources.close()

    def _is_socket_file_ours(self) -> bool:
        try:
            return os.path.samestat(os.stat(self._path), self._file)
        except OSError:
            return False

    def _remove_socket_file(self) -> None:
        if self._is_socket_file_ours():
            with suppress(OSError):
                os.unlink(self._path)
