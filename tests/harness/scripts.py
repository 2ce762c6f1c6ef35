"""Each end of the link alone: a stand-in for an agent's script, and the listener with no board before it."""

import itertools
import json
import socket
import threading
import time
from contextlib import closing, suppress

from ringdeck.link import channel
from ringdeck.link.listener import Listener
from ringdeck.link.wire import ask_who_is_linked
from ringdeck.model.acts import BEGIN_WITHIN, Act, ActKind, Answer, Stage
from tests.harness.world import until


def bash(command="touch made"):
    return {"type": "call", "tool": "Bash", "fields": [{"name": "command", "value": command}]}


def question(*labels, text="Which colour?"):
    return {"type": "form", "questions": [{"text": text, "options": [{"label": label} for label in labels]}]}


def start_waiting(session):
    session.register(status="waiting", waitingFor="permission prompt", statusUpdatedAt=time.time() * 1000)


def is_anyone_listening():
    return ask_who_is_linked() is not None


def as_http(message, path="/session"):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return f"POST {path} HTTP/1.1\r\nhost: a\r\ncontent-length: {len(body)}\r\n\r\n".encode() + body


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionError):
        while piece := connection.recv(65536):
            received += piece
    return received


class Script:
    """Speaks for one session over the real socket, and takes every command. Its words are the wire's."""

    def __init__(self, pid, session_id, **fields):
        self.commands = []
        self._message = {"pid": pid, "session_id": session_id, "may_answer": True, "requests": [], **fields}
        self._message["stages"] = {}
        self._ids = itertools.count(1)
        self._connection = None
        self._is_closed = False
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_linked, daemon=True).start()

    def say(self, **fields):
        with self._lock, suppress(OSError):
            self._message |= fields
            if self._connection:
                self._connection.shutdown(socket.SHUT_RD)

    def ask(self, asks=None, **fields):
        request = {"id": f"r{next(self._ids)}", "asks": asks or bash(), **fields}
        self.say(requests=[*self._message["requests"], request])
        return request["id"]

    def command(self):
        """Waits for the next one."""
        return until(lambda: self.commands).pop(0)

    def close(self):
        self._is_closed = True
        self.say()

    def _keep_linked(self):
        while not self._is_closed:
            try:
                self._take(json.loads(self._exchange().partition(b"\r\n\r\n")[2]))
            except (OSError, ValueError):
                time.sleep(0.02)

    def _exchange(self):
        with closing(channel.connect()) as connection:
            try:
                with self._lock:
                    if self._is_closed:
                        return b""
                    connection.sendall(as_http(self._message))
                    connection.settimeout(600)
                    self._connection = connection
                return read_until_closed(connection)
            finally:
                with self._lock:
                    self._connection = None

    def _take(self, command):
        stage = {True: "allowed", False: "denied", None: "ended"}[command.get("allows")]
        requests = [each for each in self._message["requests"] if each["id"] != command.get("request_id")]
        self.say(requests=requests, stages=self._message["stages"] | {command["id"]: stage})
        self.commands.append(command)


class Commander:
    """Sends any command in any state, which the board would not."""

    def __init__(self, can_answer=True):
        self.progress = []
        self.listener = Listener(self.progress.append, lambda: None)
        self.listener.listen(can_answer=can_answer, can_act=True)
        self._ids = itertools.count(1)

    def session(self, pid):
        return until(lambda: self.listener.linked.get(pid), 60)

    def requests(self, pid, count=1):
        """Waits until the session has that many."""
        return until(lambda: [each for each in [self.session(pid).requests] if len(each) == count], 60)[0]

    def answer(self, pid, request_id, allows=True, *choices, **fields):
        return self._send(Answer, pid, request_id=request_id, allows=allows, choices=choices, **fields)

    def act(self, pid, kind, text="", **fields):
        return self._send(
            Act, pid, kind=ActKind(kind), text=text, **{"turn": self.session(pid).turn} | fields
        )

    def _send(self, type, pid, within=BEGIN_WITHIN, **fields):
        fields = {"session_id": self.session(pid).session_id} | fields
        command = type(id=next(self._ids), pid=pid, deadline=time.monotonic() + within, **fields)
        self.listener.send(command)
        return command

    def stages(self, command):
        return [each.stage for each in self.progress if each.command_id == command.id]

    def end_of(self, command):
        return until(lambda: [stage for stage in self.stages(command) if stage is not Stage.BEGUN], 60)[0]

    def close(self):
        self.listener.close()
