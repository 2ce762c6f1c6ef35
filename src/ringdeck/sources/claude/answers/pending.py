"""The requests that wait for an answer, shared by the loop and the threads that serve their hooks."""

import itertools
import logging
import threading
from collections.abc import Callable
from queue import SimpleQueue

from msgspec.structs import replace

from ringdeck.model.requests import Allow, Answer, Choose, Deny, Json, Question, Request
from ringdeck.sources.claude.answers import wire

log = logging.getLogger(__name__)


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
