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
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.requests import Allow, Answer, Choose, Deny, Json, Question, Request
from ringdeck.sources.answers import wire

log = logging.getLogger(__name__)

MOST_HOOKS = 64
_TRY_AGAIN_AFTER = 1.0
# A hook looks at its prompt after each reply, so this is also how soon an ended prompt is noticed.
_REPLY_AFTER = 0.25


class HookMailbox:
    """A mailbox holds one request, and the replies that its hook is yet to get. None ends the hook."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.replies: SimpleQueue[str | int | None] = SimpleQueue()


class PendingRequests:
    """This holds the open requests. Any thread changes them, under a lock that is never held to wait."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.requests: tuple[Request, ...] = ()
        self._wake = wake
        self._mailboxes: dict[int, HookMailbox] = {}
        self._ids = itertools.count(1)
        self._lock = threading.Lock()

    def add(self, call: wire.ToolCall) -> HookMailbox:
        fields = tuple((name, _argument_as_text(value)) for name, value in call.arguments.items())
        question = Question(*call.question) if call.question else None
        with self._lock:
            request_id = next(self._ids)
            request = Request(id=request_id, pid=call.pid, tool=call.tool, fields=fields, question=question)
            mailbox = HookMailbox(request)
            self._mailboxes[request_id] = mailbox
            self.requests += (request,)
        log.debug("Request %d came from process %d.", request_id, call.pid)
        self._wake()
        return mailbox

    def answer(self, answer: Answer) -> None:
        """Send an answer to its request's hook, if the request is open and the answer fits it."""
        mailbox = self._mailboxes.get(answer.request_id)
        if mailbox and (reply := _reply_for(answer, mailbox.request.question)) is not None:
            self._close_request(answer.request_id, reply)

    def end(self, request_id: int) -> None:
        """Close a request without an answer."""
        self._close_request(request_id, None)

    def end_all(self) -> None:
        for request in self.requests:
            self.end(request.id)

    def _close_request(self, request_id: int, reply: str | int | None) -> None:
        with self._lock:
            mailbox = self._mailboxes.pop(request_id, None)
            if mailbox is None:
                return
            self.requests = tuple(request for request in self.requests if request.id != request_id)
            if reply is not None:
                self._notify_identical_requests(mailbox.request)
        mailbox.replies.put(reply)
        self._wake()

    def _notify_identical_requests(self, answered: Request) -> None:
        """Tell the hooks of identical requests that the next result is not theirs."""
        for mailbox in self._mailboxes.values():
            if replace(mailbox.request, id=answered.id) == answered:
                mailbox.replies.put(wire.IDENTICAL_ANSWERED)


def _argument_as_text(value: object) -> str:
    return value if isinstance(value, str) else Json(wire.to_json(value))


def _reply_for(answer: Answer, question: Question | None) -> str | int | None:
    """Return what to send to the hook for an answer, or None if it does not fit the request."""
    match answer:
        case Deny():
            return wire.DENY
        case Allow() if question is None:
            return wire.ALLOW
        case Choose(option=option) if question and 0 <= option < len(question.options):
            return option
    return None


class RequestListener:
    """This listens for permission requests, and calls `wake` when `requests` or `problems` has changed.

    The loop's thread writes `_wanted`, and the worker `problems` and `_server`. Each hook has a thread.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self.problems: tuple[Problem, ...] = ()
        self._wake = wake
        self._wanted = False
        self._pending = PendingRequests(wake)
        self._free_places = threading.Semaphore(MOST_HOOKS)
        self._server: channel.Server | None = None
        self._server_lock = threading.Lock()
        self._worker = Worker("answers", self._listen_while_wanted)
        self._worker.start()

    @property
    def requests(self) -> tuple[Request, ...]:
        """Return the open requests, oldest first, as the same object while nothing changes."""
        return self._pending.requests

    def listen(self, wanted: bool) -> None:
        """Start or stop listening, by whether a request could be shown. Hooks that wait end in silence."""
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
        """Answer a request, unless it has ended or the answer is of the wrong kind for it."""
        self._pending.answer(answer)

    def close(self) -> None:
        self.listen(False)
        self._worker.stop()

    def _listen_while_wanted(self) -> float:
        if not self._wanted:
            self._report_listen_problem(None)
            return math.inf
        try:
            with closing(channel.Server()) as server:
                self._report_listen_problem(None)
                self._accept_hooks(server)
        except BlockingIOError:
            self._report_listen_problem(None)  # another ringdeck listens, and this one will take over
        except OSError as error:
            self._report_listen_problem(f"{channel.address()}: {reason(error)}")
        return _TRY_AGAIN_AFTER

    def _report_listen_problem(self, cause: str | None) -> None:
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
                    threading.Thread(
                        target=self._serve_hook, args=[connection], name="hook", daemon=True
                    ).start()
                else:
                    connection.close()
        finally:
            with self._server_lock:
                self._server = None
            log.debug("No longer listening for permission requests.")

    def _serve_hook(self, connection: channel.Connection) -> None:
        """Take one hook's request, and keep it open until it is answered or the hook has gone."""
        try:
            mailbox = self._pending.add(wire.parse_call(wire.receive(connection)))
            try:
                self._reply_until_closed(connection, mailbox)
            finally:
                self._pending.end(mailbox.request.id)
        except (OSError, ValueError, RecursionError) as error:
            # The error's message could quote the request.
            log.debug("A hook has gone without an answer: %s.", type(error).__name__)
        finally:
            connection.close()
            self._free_places.release()

    def _reply_until_closed(self, connection: channel.Connection, mailbox: HookMailbox) -> None:
        """Exchange signs of life with a hook until it gets its answer, or its prompt ends."""
        while self._wanted:
            try:
                reply = mailbox.replies.get(timeout=_REPLY_AFTER)
            except Empty:
                reply = wire.WAIT
            if reply is None:
                return
            wire.send(connection, reply)
            if reply not in (wire.WAIT, wire.IDENTICAL_ANSWERED):
                log.debug("Request %d got the answer %r.", mailbox.request.id, reply)
                return
            if wire.receive(connection) != wire.STILL_OPEN:
                return
