"""The listener knows which processes have a mod connected, and hands each its acts. No call here waits.

A mod holds `/wait` open, and hears `true` when there is an act for it. It must then `/claim` that act, by
the deadline and in the same conversation, so one that was suspended or cleared meanwhile gets nothing.
It tells `/report` how the act ended. The system names the process at the other end, so none can be mistaken.
"""

import logging
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress

from ringdeck.base import channel
from ringdeck.model.acts import Act, ActProgress, ActStage
from ringdeck.model.report import MAX_SESSIONS, Problem
from ringdeck.sources.listening import ChannelListener

log = logging.getLogger(__name__)

# Claude Code ends a mod's request after ten minutes.
_RENEW_AFTER = 540.0
# A mod that has had its reply counts as connected for this long, in which it asks again.
_RETURNS_WITHIN = 2.0


class ModListener:
    """This posts each act's progress, and calls `wake` when `connected` or `problems` has changed.

    Each connection has a thread. They and the loop's share the rest, under a lock that is never held to wait.
    """

    def __init__(self, post: Callable[[ActProgress], None], wake: Callable[[], None]) -> None:
        self.connected: frozenset[int] = frozenset()  # pids
        self._post = post
        self._wake = wake
        self._waiting: dict[socket.socket, int] = {}  # each with its pid
        self._unclaimed: dict[int, Act] = {}  # by pid
        self._lock = threading.Lock()
        self._listener = ChannelListener(channel.ACTS, "mods", self._serve_mod, 2 * MAX_SESSIONS, wake)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._listener.problems

    def listen(self, wanted: bool) -> None:
        """Start or stop listening, by whether a menu could be shown. Mods then seek another ringdeck."""
        if wanted == self._listener.is_wanted or sys.platform == "win32":
            return
        self._listener.listen(wanted)
        with self._lock:
            self._unclaimed.clear()
            for connection in self._waiting:
                _end_wait(connection)

    def offer(self, act: Act) -> None:
        """Call the mod of an act's process, which may claim it once."""
        with self._lock:
            self._unclaimed[act.pid] = act
            for connection, pid in self._waiting.items():
                if pid == act.pid:
                    _end_wait(connection)

    def close(self) -> None:
        self.listen(False)
        self._listener.close()

    def _serve_mod(self, connection: channel.Connection) -> None:
        from ringdeck.sources.mods import http  # with no mod installed, nobody pays for it

        assert isinstance(connection, socket.socket)
        try:
            pid = _peer_pid(connection)
            connection.settimeout(channel.TIMEOUT)
            match http.receive_request(connection):
                case "/wait", _:
                    self._hold_until_called(connection, pid, http.send_reply)
                case "/claim", {"session": str(session_id)}:
                    http.send_reply(connection, self._claim(pid, session_id))
                case "/report", {"id": int(act_id), "stage": str(stage)}:
                    self._post(ActProgress(act_id, ActStage(stage)))
                    http.send_reply(connection, None)
                case "/connected", _:
                    http.send_reply(connection, sorted(self.connected))
        except (OSError, ValueError, RecursionError) as error:
            log.debug("A mod has gone: %s.", type(error).__name__)

    def _hold_until_called(
        self, connection: socket.socket, pid: int, reply: Callable[[socket.socket, bool], None]
    ) -> None:
        """Count a process as connected, and reply when it has an act. Raise OSError if it hangs up."""
        with self._lock:
            self._waiting[connection] = pid
            self._publish_connected()
        try:
            if self._listener.is_wanted and not self._has_act(pid):
                connection.settimeout(_RENEW_AFTER)
                with suppress(TimeoutError):
                    connection.recv(1)
            if self._listener.is_wanted:
                reply(connection, self._has_act(pid))
                time.sleep(_RETURNS_WITHIN)
        finally:
            with self._lock:
                del self._waiting[connection]
                self._publish_connected()

    def _has_act(self, pid: int) -> bool:
        act = self._unclaimed.get(pid)
        return act is not None and time.monotonic() < act.deadline

    def _claim(self, pid: int, session_id: str) -> dict[str, object] | None:
        """Return a process's act as its mod takes it, or None if none is due in that conversation."""
        with self._lock:
            act = self._unclaimed.pop(pid, None)
        if act is None:
            return None
        seconds_left = act.deadline - time.monotonic()
        if seconds_left <= 0 or act.session_id != session_id:
            self._post(ActProgress(act.id, ActStage.LATE))
            return None
        self._post(ActProgress(act.id, ActStage.BEGUN))
        return {"id": act.id, "kind": act.kind, "text": act.text, "msLeft": 1000 * seconds_left}

    def _publish_connected(self) -> None:
        connected = frozenset(self._waiting.values())
        if connected != self.connected:
            log.debug("Mods are connected in the processes %s.", sorted(connected))
            self.connected = connected
            self._wake()


def _end_wait(connection: socket.socket) -> None:
    """Wake the thread that reads from a connection. It can still reply."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RD)


def _peer_pid(connection: socket.socket) -> int:
    """Return the process at the other end of a Unix socket."""
    if sys.platform == "linux":
        level, option = socket.SOL_SOCKET, socket.SO_PEERCRED  # whose first field is the pid
    else:
        level, option = 0, 2  # macOS's SOL_LOCAL and LOCAL_PEERPID
    return connection.getsockopt(level, option)


def ask_who_is_connected() -> frozenset[int] | None:
    """Return the processes whose mod is connected to the ringdeck that listens, or None if none does."""
    from ringdeck.sources.mods import http

    with suppress(OSError, ValueError), closing(channel.connect(channel.ACTS)) as connection:
        match http.post(connection, "/connected"):
            case list(pids):
                return frozenset(pids)
    return None
