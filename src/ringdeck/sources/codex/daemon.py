"""The connection to Codex's daemon, for what its files do not tell: who waits, and in which terminal.

It only reads, and ends the subscriptions that the daemon gives it. It never answers a request of the
daemon's, and never resumes a thread, since either could take an approval away from the user.
"""

import contextlib
import itertools
import json
import logging
import os
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import psutil
from msgspec import Raw, Struct
from msgspec.structs import replace
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, unix_connect

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.jsonl import LONGEST_LINE
from ringdeck.base.processes import process_identity
from ringdeck.base.workers import Worker
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import WaitingFor
from ringdeck.sources.codex.processes import codex_processes

TIMEOUT = 3.0
_PING_EVERY = 5.0
_FIRST_RETRY = 2.0
_SLOWEST_RETRY = 60.0
_FLAGS = {"waitingOnApproval": WaitingFor.PERMISSION, "waitingOnUserInput": WaitingFor.QUESTION}
# The library would log the messages, which hold conversation text.
_NO_LOG = logging.Logger("websockets", logging.CRITICAL + 1)


class DaemonThread(Struct, frozen=True):
    """What the daemon says of one loaded thread."""

    is_root: bool
    waiting_for: WaitingFor | None = None
    waiting_since: float = 0  # as far as this connection has seen, as is the next
    last_wait_ended_at: float = 0
    terminal: int | None = None  # the pid of the one that loaded it: 0 if that has ended, None if unknown


class DaemonState(Struct, frozen=True):
    threads: dict[str, DaemonThread] = {}
    problem: Problem | None = None


class _Status(Struct, rename="camel"):
    type: Literal["notLoaded", "idle", "active", "systemError"]
    active_flags: list[str] = []

    @property
    def waiting_for(self) -> WaitingFor | None:
        return _FLAGS.get(self.active_flags[0], WaitingFor.OTHER) if self.active_flags else None


class _Thread(Struct, rename="camel"):
    status: _Status
    parent_thread_id: str | None = None
    ephemeral: bool = False


class _ThreadResult(Struct):
    thread: _Thread


class _ThreadIds(Struct):
    data: list[str]


class _Server(Struct, rename="camel"):
    http_origin: str | None = None


class _Servers(Struct):
    data: list[_Server]


class _AboutThread(Struct, rename="camel"):
    thread_id: str
    status: _Status | None = None


class _Message(Struct):
    id: int | str | None = None
    method: str | None = None
    params: Raw = Raw(b"null")
    result: Raw = Raw()  # empty in an error


class DaemonLink:
    """Keeps a connection to one daemon process. Its own thread replaces `state`, which is None at first."""

    def __init__(self, home: Path, pid: int, on_change: Callable[[], None]) -> None:
        self.pid = pid
        self.state: DaemonState | None = None
        self._socket = home / "app-server-control/app-server-control.sock"
        self._on_change = on_change
        self._identity = process_identity(pid)
        self._connection: ClientConnection | None = None
        self._retry_after = _FIRST_RETRY
        self._worker = Worker("Codex daemon", self._connect)
        self._worker.start()

    def close(self) -> None:
        self._worker.stop()
        if connection := self._connection:
            with contextlib.suppress(OSError):
                connection.socket.shutdown(2)  # unlike a polite close, this never waits

    def _connect(self) -> float:
        cause = "failed"
        try:
            self._listen()
        except UserError as failure:
            cause = str(failure)
        except TimeoutError:
            cause = f"did not answer within {TIMEOUT:g} s"
        except (OSError, WebSocketException):
            cause = "cannot be reached"
        except ValueError:
            cause = "speaks a version that ringdeck does not know"
        finally:
            self._publish(DaemonState(problem=Problem(ProblemKind.NO_CODEX_DAEMON, cause=cause)))
        pause = self._retry_after
        self._retry_after = min(2 * pause, _SLOWEST_RETRY)
        return pause

    def _listen(self) -> None:
        if sys.platform == "win32":
            raise UserError("has a kind of socket that Python lacks on Windows")
        # A new daemon takes the name of its first client, so it is left alone until it holds a thread.
        if process_identity(self.pid) != self._identity:
            raise UserError("has ended")
        with unix_connect(
            os.path.realpath(self._socket),  # the link's own path may be too long for a socket
            compression=None,
            open_timeout=TIMEOUT,
            ping_interval=_PING_EVERY,
            ping_timeout=TIMEOUT,
            close_timeout=0,
            max_size=LONGEST_LINE,
            logger=_NO_LOG,
        ) as self._connection:
            client = _Client(self._connection)
            while not self._worker.is_stopped:
                client.receive()
                if client.has_listed:
                    self._publish(DaemonState(dict(client.threads)))

    def _publish(self, state: DaemonState) -> None:
        if state != self.state:
            self.state = state
            self._on_change()


class _Client:
    """Speaks JSON-RPC on one connection, and keeps `threads` current. It raises ValueError at a new form."""

    def __init__(self, connection: ClientConnection) -> None:
        self.threads: dict[str, DaemonThread] = {}
        self.has_listed = False
        self._connection = connection
        self._ids = itertools.count(1)
        self._asked: dict[int | str | None, tuple[str, str]] = {}  # the method and thread of each open call
        self._call("initialize", clientInfo={"name": "ringdeck", "version": version("ringdeck")})

    def receive(self) -> None:
        content = self._connection.recv(TIMEOUT if self._asked else None, decode=False)
        message = decode(content, _Message)
        if message.method == "thread/status/changed":
            change = decode(bytes(message.params), _AboutThread)
            self._take_status_line(change.thread_id, change.status)
        elif message.method == "turn/started":
            # The daemon subscribes every client to each new subagent, which would keep that loaded.
            self._call("thread/unsubscribe", threadId=decode(bytes(message.params), _AboutThread).thread_id)
        elif message.method is None and message.id in self._asked:
            self._take_result(*self._asked.pop(message.id), bytes(message.result))
        self.has_listed |= not self._asked

    def _call(self, method: str, **params: object) -> None:
        number = next(self._ids)
        self._asked[number] = (method, str(params.get("threadId")))
        self._connection.send(json.dumps({"id": number, "method": method, "params": params}))

    def _take_result(self, method: str, thread_id: str, result: bytes) -> None:
        """Take the result of one of our calls. It is empty if that failed, as for a thread that has gone."""
        if method == "initialize":
            if not result:
                raise ValueError("it refuses the handshake")
            self._connection.send(json.dumps({"method": "initialized"}))
            self._call("thread/loaded/list")
        elif method == "thread/loaded/list":
            for loaded in decode(result, _ThreadIds).data:
                self._call("thread/read", threadId=loaded)
        elif method == "thread/read" and result:
            self._take_thread(thread_id, decode(result, _ThreadResult).thread)
        elif method == "mcpServerStatus/list" and result and thread_id in self.threads:
            origin = next((server.http_origin for server in decode(result, _Servers).data), None)
            if origin and (port := urlsplit(origin).port):
                self.threads[thread_id] = replace(self.threads[thread_id], terminal=_listener_on(port))

    def _take_thread(self, thread_id: str, thread: _Thread) -> None:
        if thread.status.type != "notLoaded" and thread_id not in self.threads:
            is_root = not (thread.parent_thread_id or thread.ephemeral)
            self.threads[thread_id] = DaemonThread(is_root, thread.status.waiting_for)
            self._ask_for_terminal(thread_id)

    def _take_status_line(self, thread_id: str, status: _Status | None) -> None:
        if status is None:
            raise ValueError("a change of status has none")
        thread = self.threads.get(thread_id)
        if status.type == "notLoaded":
            self.threads.pop(thread_id, None)  # another terminal may load it next
        elif thread is None:
            self._call("thread/read", threadId=thread_id)
        else:
            if status.waiting_for is not thread.waiting_for:
                now = time.time()
                ended_at = now if thread.waiting_for else thread.last_wait_ended_at
                self.threads[thread_id] = replace(
                    thread, waiting_for=status.waiting_for, waiting_since=now, last_wait_ended_at=ended_at
                )
            self._ask_for_terminal(thread_id)

    def _ask_for_terminal(self, thread_id: str) -> None:
        """Ask which port a root thread's terminal serves. For any other thread that would start a server."""
        thread = self.threads[thread_id]
        if thread.is_root and thread.terminal is None:
            self._call(
                "mcpServerStatus/list", threadId=thread_id, serverName="codex_tui", detail="toolsAndAuthOnly"
            )


def _listener_on(port: int) -> int:
    """Return the pid of the Codex that listens on a port, or 0. Nothing connects to that port."""
    for process in codex_processes():
        with contextlib.suppress(psutil.Error):
            for link in process.net_connections("tcp"):
                if link.status == psutil.CONN_LISTEN and link.laddr.port == port:
                    return process.pid
    return 0
