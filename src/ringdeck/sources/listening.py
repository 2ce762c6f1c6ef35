"""This listens on one of the private channels while that is wanted, and takes over from another ringdeck."""

import logging
import math
import threading
from collections.abc import Callable
from contextlib import closing

from ringdeck.base import channel
from ringdeck.base.errors import reason
from ringdeck.base.workers import Worker
from ringdeck.model.report import Problem, ProblemKind

log = logging.getLogger(__name__)

_TRY_AGAIN_AFTER = 1.0


class ChannelListener:
    """This calls `serve` for each connection on a thread of its own, and `wake` when `problems` has changed.

    The loop's thread writes `is_wanted`, and the worker `problems` and `_server`.
    """

    def __init__(
        self,
        name: str,
        subject: str,
        serve: Callable[[channel.Connection], None],
        most_connections: int,
        wake: Callable[[], None],
    ) -> None:
        self.problems: tuple[Problem, ...] = ()
        self.is_wanted = False
        self._name = name
        self._subject = subject
        self._serve = serve
        self._wake = wake
        self._free_places = threading.Semaphore(most_connections)
        self._server: channel.Server | None = None
        self._server_lock = threading.Lock()
        self._worker = Worker(name, self._listen_while_wanted)
        self._worker.start()

    def listen(self, wanted: bool) -> None:
        if wanted == self.is_wanted:
            return
        self.is_wanted = wanted
        with self._server_lock:
            if self._server and not wanted:
                self._server.interrupt()
        self._worker.wake()

    def close(self) -> None:
        self.listen(False)
        self._worker.stop()

    def _listen_while_wanted(self) -> float:
        if not self.is_wanted:
            self._report_listen_problem(None)
            return math.inf
        try:
            with closing(channel.Server(self._name)) as server:
                self._report_listen_problem(None)
                self._accept_connections(server)
        except BlockingIOError:
            self._report_listen_problem(None)  # another ringdeck listens, and this one will take over
        except OSError as error:
            self._report_listen_problem(f"{channel.address(self._name)}: {reason(error)}")
        return _TRY_AGAIN_AFTER

    def _report_listen_problem(self, cause: str | None) -> None:
        problems = (Problem(ProblemKind.NOT_LISTENING, self._subject, cause),) if cause else ()
        if problems != self.problems:
            self.problems = problems
            self._wake()

    def _accept_connections(self, server: channel.Server) -> None:
        log.debug("Listening for %s at %s.", self._subject, channel.address(self._name))
        self._server = server
        try:
            while self.is_wanted and (connection := server.accept()):
                if self._free_places.acquire(blocking=False):
                    threading.Thread(
                        target=self._serve_and_close, args=[connection], name=self._name, daemon=True
                    ).start()
                else:
                    connection.close()
        finally:
            with self._server_lock:
                self._server = None
            log.debug("No longer listening for %s.", self._subject)

    def _serve_and_close(self, connection: channel.Connection) -> None:
        try:
            self._serve(connection)
        finally:
            connection.close()
            self._free_places.release()
