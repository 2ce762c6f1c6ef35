"""The socket's keeper. It listens while that is of use, and takes over from a ringdeck that can do less."""

import itertools
import logging
import math
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from ringdeck.base.errors import reason
from ringdeck.base.workers import Worker
from ringdeck.link import channel, http, wire
from ringdeck.model.report import MAX_SESSIONS, Problem, ProblemKind

log = logging.getLogger(__name__)

_TRY_AGAIN_AFTER = 1.0


class Server:
    """Calls `serve` on a new thread with each connection and its number.

    It calls `on_change` when it has stopped listening, or `problems` has changed.
    The loop's thread writes `is_wanted` and `can_answer`, and the worker all else.
    """

    def __init__(self, serve: Callable[[channel.Connection, int], None], on_change: Callable[[], None]):
        self.problems: tuple[Problem, ...] = ()
        self.is_wanted = False
        self.can_answer = False
        self.socket: channel.Acceptor | None = None
        self._serve = serve
        self._on_change = on_change
        self._numbers = itertools.count()
        self._free_places = threading.Semaphore(2 * MAX_SESSIONS)
        self._socket_lock = threading.Lock()
        self._worker = Worker("link", self._listen_while_wanted)
        self._worker.start()

    def listen(self, wanted: bool) -> None:
        if wanted != self.is_wanted:
            self.is_wanted = wanted
            self.pause()
            self._worker.wake()

    def pause(self) -> None:
        """Give up the socket, for long enough that another ringdeck can take it."""
        with self._socket_lock:
            if self.socket:
                self.socket.interrupt()

    def close(self) -> None:
        self.listen(False)
        self._worker.stop()

    def _listen_while_wanted(self) -> float:
        try:
            if not self.is_wanted:
                self._report()
                return math.inf
            with closing(channel.Acceptor()) as socket:
                self._accept_connections(socket)
        except BlockingIOError:  # another ringdeck listens
            self._report()
            if self.can_answer:
                with suppress(OSError, ValueError):
                    http.post(wire.MAKE_WAY)
        except OSError as error:
            cause = f"{channel.address()}: {reason(error)}"
            self._report(Problem(ProblemKind.NOT_LISTENING, "agents", cause))
        # One that can answer tries more often, and so is first at a socket that has been given up.
        return _TRY_AGAIN_AFTER if self.can_answer else 4 * _TRY_AGAIN_AFTER

    def _report(self, *problems: Problem) -> None:
        if problems != self.problems:
            self.problems = problems
            self._on_change()

    def _accept_connections(self, socket: channel.Acceptor) -> None:
        log.debug("Listening for agents at %s.", channel.address())
        self._report()
        self.socket = socket
        try:
            while self.is_wanted and (connection := socket.accept()):
                if self._free_places.acquire(blocking=False):
                    arguments = connection, next(self._numbers)
                    threading.Thread(target=self._serve_one, args=arguments, name="link", daemon=True).start()
                else:
                    connection.close()
        finally:
            with self._socket_lock:
                self.socket = None
            self._on_change()

    def _serve_one(self, connection: channel.Connection, number: int) -> None:
        try:
            self._serve(connection, number)
        finally:
            self._free_places.release()
