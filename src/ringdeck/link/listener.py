"""The listener knows what each script last said, and hands it its commands. No public call waits."""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass

from ringdeck.link import channel, http, wire
from ringdeck.link.server import Server
from ringdeck.model.acts import Command, LinkedSession, Progress, Stage
from ringdeck.model.report import Problem

log = logging.getLogger(__name__)

# A session stays linked for this long after its message has ended, in which the next one comes.
_RETURNS_WITHIN = 1.5


@dataclass
class _Message:
    number: int  # of its connection, which tells the newer of two that are read at once
    session: LinkedSession
    stages: Mapping[str, Stage]
    connection: channel.Connection | None  # while it waits for a reply


class Listener:
    """Posts each command's progress, and calls `wake` when `linked` or `problems` has changed.

    Each connection has a thread. They and the loop's share the rest, under a lock that is never held to wait.
    """

    def __init__(self, post: Callable[[Progress], None], wake: Callable[[], None]) -> None:
        self.linked: Mapping[int, LinkedSession] = {}  # by pid
        self._post = post
        self._wake = wake
        self._messages: dict[int, _Message] = {}  # the newest of each pid
        self._commands: dict[str, Command] = {}  # by their id on the wire
        self._id_prefix = f"{os.urandom(6).hex()}-"  # a script outlives many ringdecks
        self._lock = threading.Lock()
        self._server = Server(self._serve, self._end_all_waits)

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._server.problems

    def listen(self, *, can_answer: bool, can_act: bool) -> None:
        """Listen only while a view could open. Otherwise the scripts seek another ringdeck."""
        self._server.can_answer = can_answer
        self._server.listen(can_answer or can_act)

    def send(self, command: Command) -> None:
        with self._lock:
            self._commands = {id: each for id, each in self._commands.items() if _is_in_time(each)}
            self._commands[f"{self._id_prefix}{command.id}"] = command
            _end_wait(self._messages.get(command.pid))

    def close(self) -> None:
        self._server.close()

    def _end_all_waits(self) -> None:
        with self._lock:
            for message in self._messages.values():
                _end_wait(message)
        self._wake()

    def _serve(self, connection: channel.Connection, number: int) -> None:
        message = None
        try:
            with closing(connection):
                match http.receive_request(connection):
                    case wire.SESSION, body:
                        message = _Message(number, *wire.parse_message(body), connection)
                        self._hold(message, connection)
                    case wire.WHO_IS_LINKED, _:
                        http.send_reply(connection, json.dumps(list(self.linked)).encode())
                    case wire.RENEW, _:
                        self._end_all_waits()
                        http.send_reply(connection, b"true")
                    case wire.MAKE_WAY, _ if not self._server.can_answer:
                        self._server.pause()
                        http.send_reply(connection, b"true")
        except (OSError, ValueError, RecursionError) as error:
            log.debug("A connection has ended with %s.", type(error).__name__)  # whose text could be private
        if message:
            time.sleep(_RETURNS_WITHIN)
            self._forget(message)

    def _hold(self, message: _Message, connection: channel.Connection) -> None:
        """Take a message, and wait until its script hangs up or there is a command for it."""
        try:
            if not self._take(message):
                return
            if self._server.socket and not self._reply_to(message):
                connection.settimeout(wire.LONGEST_HOLD)
                with suppress(TimeoutError):
                    connection.recv(1)
            if reply := self._reply_to(message):
                http.send_reply(connection, reply)
        finally:
            with self._lock:
                message.connection = None

    def _take(self, message: _Message) -> bool:
        with self._lock:
            older = self._messages.get(message.session.pid)
            if older and older.number > message.number:
                return False
            self._messages[message.session.pid] = message
            _end_wait(older)
            self._publish()
            for id, stage in message.stages.items():
                if id.startswith(self._id_prefix) and not (older and older.stages.get(id) is stage):
                    self._post(Progress(int(id.removeprefix(self._id_prefix)), stage))
        return True

    def _reply_to(self, message: _Message) -> bytes | None:
        with self._lock:
            for id, command in self._commands.items():
                if command.pid == message.session.pid and id not in message.stages and _is_in_time(command):
                    return wire.encode_command(command, id)
        return None

    def _forget(self, message: _Message) -> None:
        with self._lock:
            if self._messages.get(message.session.pid) is message:
                del self._messages[message.session.pid]
                self._publish()

    def _publish(self) -> None:
        linked = {pid: message.session for pid, message in self._messages.items()}
        if linked != self.linked:
            requests = sum(len(session.requests) for session in linked.values())
            log.debug("%d sessions are linked, with %d requests.", len(linked), requests)
            self.linked = linked
            self._wake()


def _is_in_time(command: Command) -> bool:
    return time.monotonic() < command.deadline


def _end_wait(message: _Message | None) -> None:
    """Wake the thread that holds a message. It can still reply."""
    if message and message.connection:
        with suppress(OSError):
            message.connection.shutdown(socket.SHUT_RD)
