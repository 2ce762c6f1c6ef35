"""The listener takes permission requests from hooks, and gives them their answers. No call here waits."""

import itertools
import logging
import math
import threading
from collections.abc import Callable
from contextlib import closing
from queue import Empty, SimpleQueue

from msgspec.structs import replace

from ringdeck.base import channel
from ringdeck.base.errors import reason
from ringdeck.base.workers import Worker
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.requests import Allow, Answer, Choose, Deny, Json, Question, Request
from ringdeck.sources.answers import wire

log = logging.getLogger(__name__)

MOST_HOOKS = 64
_TRY_AGAIN_AFTER = 1.0
# A hook looks at its prompt after each reply, so this is also how soon an ended prompt is noticed.
_REPLY_AFTER = 0.25


class Ticket:
    """One request, and the replies that its hook is yet to get. None tells it nothing, which ends it."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.replies: SimpleQueue[str | int | None] = SimpleQueue()


class Pending:
    """Its lock is never held while anything waits."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.requests: tuple[Request, ...] = ()
        self._wake = wake
        self._tickets: dict[int, Ticket] = {}
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def add(self, call: wire.Call) -> Ticket:
        fields = tuple((name, _as_text(value)) for name, value in call.arguments.items())
        question = Question(*call.question) if call.question else None
        with self._lock:
            request_id = next(self._ids)
            request = Request(id=request_id, pid=call.pid, tool=call.tool, fields=fields, question=question)
            ticket = Ticket(request)
            self._tickets[request_id] = ticket
            self.requests += (request,)
        log.debug("Request %d came from process %d.", request_id, call.pid)
        self._wake()
        return ticket

    def answer(self, answer: Answer) -> None:
        ticket = self._tickets.get(answer.request_id)
        reply = _reply_for(answer, ticket.request.question) if ticket else None
        if reply is not None:
            self._settle(answer.request_id, reply)

    def end(self, request_id: int) -> None:
        self._settle(request_id, None)

    def end_all(self) -> None:
        for request in self.requests:
            self.end(request.id)

    def _settle(self, request_id: int, reply: str | int | None) -> None:
        with self._lock:
            ticket = self._tickets.pop(request_id, None)
            if ticket is None:
                return
            self.requests = tuple(request for request in self.requests if request.id != request_id)
            if reply is not None:
                self._tell_twins_of(ticket.request)
        ticket.replies.put(reply)
        self._wake()

    def _tell_twins_of(self, answered: Request) -> None:
        for ticket in self._tickets.values():
            if replace(ticket.request, id=answered.id) == answered:
                ticket.replies.put(wire.TWIN_ANSWERED)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else Json(wire.to_json(value))


def _reply_for(answer: Answer, question: Question | None) -> str | int | None:
    """None if the answer does not fit the request."""
    match answer:
        case Deny():
            return wire.DENY
        case Allow() if question is None:
            return wire.ALLOW
        case Choose(option=option) if question and 0 <= option < len(question.options):
            return option
    return None


class RequestListener:
    """`wake` is called, from any thread, when `requests` or `problems` has changed."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.problems: tuple[Problem, ...] = ()
        self._wake = wake
        self._wanted = False
        self._pending = Pending(wake)
        self._free_places = threading.Semaphore(MOST_HOOKS)
        self._server: channel.Server | None = None
        self._server_lock = threading.Lock()
        self._worker = Worker("answers", self._listen_while_wanted)
        self._worker.start()

    @property
    def requests(self) -> tuple[Request, ...]:
        """Oldest first, and the same object while nothing changes."""
        return self._pending.requests

    def listen(self, wanted: bool) -> None:
        """Says whether a request could be shown. If not, the hooks that wait end in silence."""
        if wanted == self._wanted:
            return
        self._wanted = wanted
        if not wanted:
            self._pending.end_all()
            with self._server_lock:
                if self._server:
                    self._server.interrupt()
        self._worker.wake()

    def answer(self, answer: Answer) -> None:
        """Does nothing if the request has ended, or if the answer is of the wrong kind for it."""
        self._pending.answer(answer)

    def close(self) -> None:
        self.listen(False)
        self._worker.stop()

    def _listen_while_wanted(self) -> float:
        if not self._wanted:
            self._report(None)
            return math.inf
        try:
            with closing(channel.Server()) as server:
                self._report(None)
                self._accept_hooks(server)
        except BlockingIOError:
            self._report(None)  # another ringdeck listens, and this one will take over
        except OSError as error:
            self._report(f"{channel.address()}: {reason(error)}")
        return _TRY_AGAIN_AFTER

    def _report(self, cause: str | None) -> None:
        problems = (Problem(ProblemKind.NOT_LISTENING, cause=cause),) if cause else ()
        if problems != self.problems:
            self.problems = problems
            self._wake()

    def _accept_hooks(self, server: channel.Server) -> None:
        log.debug("Listening for permission requests at %s.", channel.address())
        self._server = server
        try:
            while self._wanted and (connection := server.accept()):
                if self._free_places.acquire(blocking=False):
                    threading.Thread(target=self._serve, args=[connection], name="hook", daemon=True).start()
                else:
                    connection.close()
        finally:
            with self._server_lock:
                self._server = None
            log.debug("No longer listening for permission requests.")

    def _serve(self, connection: channel.Connection) -> None:
        try:
            ticket = self._pending.add(wire.call_in(wire.receive(connection)))
            try:
                self._reply_until_settled(connection, ticket)
            finally:
                self._pending.end(ticket.request.id)
        except (OSError, ValueError, RecursionError) as error:
            # The error's message could quote the request.
            log.debug("A hook has gone without an answer: %s.", type(error).__name__)
        finally:
            connection.close()
            self._free_places.release()

    def _reply_until_settled(self, connection: channel.Connection, ticket: Ticket) -> None:
        while self._wanted:
            try:
                reply = ticket.replies.get(timeout=_REPLY_AFTER)
            except Empty:
                reply = wire.WAIT
            if reply is None:
                return
            wire.send(connection, reply)
            if reply not in (wire.WAIT, wire.TWIN_ANSWERED):
                log.debug("Request %d got the answer %r.", ticket.request.id, reply)
                return
            if wire.receive(connection) != wire.STILL_OPEN:
                return
