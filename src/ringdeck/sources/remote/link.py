"""The source for another machine: the `ringdeck status --json --watch` that runs there."""

import contextlib
import logging
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from ringdeck.base.errors import UserError
from ringdeck.base.processes import start_time_of
from ringdeck.base.programs import kill, started
from ringdeck.base.workers import Worker
from ringdeck.config.ssh import NO_DIALOGS, command_for
from ringdeck.config.values import Remote
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.reading import Note
from ringdeck.model.report import Report
from ringdeck.sources.remote.output import Output
from ringdeck.sources.remote.wire import decode_from
from ringdeck.sources.source import wait_until

log = logging.getLogger(__name__)

HEARTBEAT = 5.0
SILENCE = 12.0
_LOOK_EVERY = 1.0
_FIRST_RETRY = 1.0
_SLOWEST_RETRY = 30.0
_COMMAND_NOT_FOUND = 127
_SILENT = f"no answer for {SILENCE:g} s"


class Link:
    """One connection, kept up by a thread of its own."""

    def __init__(self, remote: Remote, wake: Callable[[], None] | None) -> None:
        self.remote = remote
        self._wake = wake
        self._report = Report()
        self._has_answered = False
        self._is_closed = False
        self._heard_at = time.monotonic()
        self._retry_after = _FIRST_RETRY
        self._worker = Worker(f"link to {remote.host}", self._connect)
        self._worker.start()

    def report(self, now: float) -> Report:
        # Its thread sees to a silent link. This is for when the thread itself is stuck.
        if min(self._worker.busy_for(now), now - self._heard_at) > SILENCE + _LOOK_EVERY:
            self._fail(_SILENT)
        return self._report

    def settle(self) -> None:
        def has_answered() -> bool:
            self.report(time.monotonic())
            return self._has_answered

        wait_until(has_answered)

    def close(self) -> None:
        self._is_closed = True
        self._worker.stop()

    def _connect(self) -> float:
        connected_at = self._heard_at = time.monotonic()
        log.debug("Connecting to %s", self.remote.host)
        try:
            self._listen()
        except (UserError, OSError) as failure:
            self._fail(str(failure).rstrip("."))
        except Exception as error:
            self._fail(f"reading it failed with {type(error).__name__}")
            raise
        if self._heard_at - connected_at > HEARTBEAT:
            self._retry_after = _FIRST_RETRY
        pause = self._retry_after
        self._retry_after = min(2 * pause, _SLOWEST_RETRY)
        return pause

    def _listen(self) -> None:
        with started(command_for(self.remote), os.environ | NO_DIALOGS) as process:
            last_words = ""
            for line in self._lines_of(process):
                if b'"schema"' in line:
                    self._take(line)
                    last_words = ""
                else:  # a login banner, or ssh's own complaint
                    last_words = line[:200].decode(errors="replace").strip() or last_words
            kill(process)
            raise UserError(_why_ended(process.wait(), last_words))

    def _lines_of(self, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
        """Until it ends. A child of a `via` script, or an ssh ControlMaster, can hold its pipe for longer."""
        assert process.stdout
        output = Output(process.stdout.fileno())
        ended_at = None
        wall = time.time()
        while not (output.is_closed or self._is_closed):
            yield from output.lines(_LOOK_EVERY)
            now = time.monotonic()
            # The monotonic clock may stand still while this machine is suspended.
            if max(now - self._heard_at, time.time() - wall) > SILENCE:
                raise UserError(_SILENT)
            wall = time.time()
            # Not `poll`: once it is reaped, what it has left behind cannot be ended with it.
            if ended_at is None and start_time_of(process.pid) is None:
                ended_at = now
            if ended_at is not None and now - ended_at >= _LOOK_EVERY / 2:
                return
        if output.is_closed:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2 * _LOOK_EVERY)  # for its own exit code

    def _take(self, line: bytes) -> None:
        try:
            # A login script's output may lack its line end.
            report = decode_from(self.remote.host, line[line.find(b"{") :])
        except ValueError as error:
            raise UserError(f"its answer is not a ringdeck status: {error}") from None
        self._heard_at = time.monotonic()
        self._publish(report)

    def _fail(self, cause: str) -> None:
        sessions = tuple(session.gone_stale(Note.LINK_LOST) for session in self._report.sessions)
        self._publish(Report(sessions, (Problem(ProblemKind.LINK_DOWN, self.remote.host, cause),)))

    def _publish(self, report: Report) -> None:
        is_news = report != self._report
        if is_news:
            self._report = report
        self._has_answered = True
        if is_news and self._wake:
            self._wake()


def _why_ended(code: int, last_words: str) -> str:
    if code == _COMMAND_NOT_FOUND:
        return "ringdeck is not found there. Install it, or give its path as `command` in the [[remote]]"
    return f"the link ended ({last_words or f'exit code {code}'})"
