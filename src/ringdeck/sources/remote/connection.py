"""The source for a remote: the `ringdeck status --json --watch` that runs there."""

import contextlib
import logging
import os
import queue
import subprocess
import threading
import time
from collections.abc import Callable, Iterator

from ringdeck.base.errors import UserError
from ringdeck.base.files import MB
from ringdeck.base.processes import process_identity
from ringdeck.base.programs import kill, started
from ringdeck.base.workers import Worker, wait_until
from ringdeck.config.ssh import NO_DIALOGS, command_for
from ringdeck.config.values import Remote
from ringdeck.model.reading import Note
from ringdeck.model.report import Problem, ProblemKind, Report
from ringdeck.sources.remote.wire import decode_from

log = logging.getLogger(__name__)

HEARTBEAT = 5.0
SILENCE = 12.0
LONGEST_LINE = 4 * MB
_CHECK_EVERY = 1.0
_FIRST_RETRY = 1.0
_SLOWEST_RETRY = 30.0
_COMMAND_NOT_FOUND = 127
_NO_ANSWER_YET = Report()
_SILENT = f"no answer for {SILENCE:g} s"


class Connection:
    """Keeps up the connection to one other machine, from a thread of its own, and reports its sessions."""

    def __init__(self, remote: Remote, wake: Callable[[], None] | None) -> None:
        self.remote = remote
        self._wake = wake
        self._report = _NO_ANSWER_YET
        self._heard_at = time.monotonic()
        self._retry_after = _FIRST_RETRY
        self._worker = Worker(f"connection to {remote.host}", self._connect)
        self._worker.start()

    def report(self, now: float) -> Report:
        # Its thread sees to a silent remote. This is for when the thread itself is stuck.
        if min(self._worker.busy_for(now), now - self._heard_at) > SILENCE + _CHECK_EVERY:
            self._report_lost(_SILENT)
        return self._report

    def wait_until_current(self) -> None:
        wait_until(lambda: self.report(time.monotonic()) is not _NO_ANSWER_YET)

    def close(self) -> None:
        self._worker.stop()

    def _connect(self) -> float:
        connected_at = self._heard_at = time.monotonic()
        log.debug("Connecting to %s", self.remote.host)
        try:
            self._listen()
        except (UserError, OSError) as failure:
            self._report_lost(str(failure).rstrip("."))
        except Exception as error:
            self._report_lost(f"reading it failed with {type(error).__name__}")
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
                    self._take_status_line(line)
                    last_words = ""
                else:  # a login banner, or ssh's own complaint
                    last_words = line[:200].decode(errors="replace").strip() or last_words
            kill(process)
            raise UserError(_why_it_ended(process.wait(), last_words))

    def _lines_of(self, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
        """Yield a program's lines until it ends. An ssh ControlMaster can hold its pipe for longer."""
        assert process.stdout
        lines: queue.Queue[bytes] = queue.Queue(maxsize=1)
        pipe = os.dup(process.stdout.fileno())
        threading.Thread(target=_pass_lines_on, args=[pipe, lines], name="ssh reader", daemon=True).start()
        has_ended = False
        while not self._worker.is_stopped:
            wall = time.time()
            try:
                line = lines.get(timeout=_CHECK_EVERY)
            except queue.Empty:
                if has_ended:
                    return
                # Not `poll`: once it is reaped, what it has left behind cannot be ended with it.
                has_ended = process_identity(process.pid) is None
                line = None
            # The monotonic clock may stand still while this machine is suspended.
            if max(time.monotonic() - self._heard_at, time.time() - wall) > SILENCE:
                raise UserError(_SILENT)
            if line == b"":
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(2 * _CHECK_EVERY)  # for its own exit code
                return
            if line and len(line) > LONGEST_LINE:
                raise UserError(f"it sent a line of more than {LONGEST_LINE // MB} MB")
            if line:
                yield line

    def _take_status_line(self, line: bytes) -> None:
        try:
            # A login script's output may lack its line end.
            report = decode_from(self.remote.host, line[line.find(b"{") :])
        except ValueError as error:
            raise UserError(f"its answer is not a ringdeck status: {error}") from error
        self._heard_at = time.monotonic()
        self._publish(report)

    def _report_lost(self, cause: str) -> None:
        problem = Problem(ProblemKind.REMOTE_DOWN, self.remote.host, cause)
        self._publish(self._report.gone_stale(Note.DISCONNECTED, problem))

    def _publish(self, report: Report) -> None:
        if report != self._report or self._report is _NO_ANSWER_YET:
            self._report = report
            if self._wake:
                self._wake()


def _pass_lines_on(pipe: int, lines: queue.Queue[bytes]) -> None:
    """Put a pipe's lines into a queue, and an empty one at its end. Give up once nobody takes them."""
    with contextlib.suppress(OSError, queue.Full), open(pipe, "rb") as file:
        while line := file.readline(LONGEST_LINE + 1):
            lines.put(line, timeout=SILENCE)
        lines.put(b"", timeout=SILENCE)


def _why_it_ended(code: int, last_words: str) -> str:
    if code == _COMMAND_NOT_FOUND:
        return "ringdeck is not found there. Install it, or give its path as `command` in the [[remote]]"
    return f"the connection ended ({last_words or f'exit code {code}'})"
