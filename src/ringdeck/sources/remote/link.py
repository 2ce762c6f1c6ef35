"""Another machine's sessions, from the `ringdeck status --json --watch` that runs there."""

import os
import subprocess
import threading
import time

from ringdeck.base.errors import Failure
from ringdeck.base.files import MB
from ringdeck.base.programs import kill, started
from ringdeck.config.ssh import command_for
from ringdeck.config.values import Remote
from ringdeck.model.notes import Note
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.report import Report
from ringdeck.sources.remote.wire import decode_from

HEARTBEAT = 5.0
SILENCE = 12.0
LONGEST_LINE = 4 * MB
_FIRST_RETRY, _SLOWEST_RETRY = 1.0, 30.0
_COMMAND_NOT_FOUND = 127
_SILENT = f"no answer for {SILENCE:g} s"


class Link:
    """One connection, kept up by a thread of its own, which only ever replaces these frozen values."""

    def __init__(self, remote: Remote) -> None:
        self.remote = remote
        self.report = Report()
        self.answered = False
        self.failure: str | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._heard_at = time.monotonic()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_up, name=f"link to {remote.host}", daemon=True).start()

    def check(self) -> None:
        """Restarts a link that has gone silent: a frozen one gives no error of its own."""
        if (process := self._process) and time.monotonic() - self._heard_at > SILENCE:
            self._process = None
            # Killing it may not end the read: an ssh ControlMaster holds the pipe until it thaws or dies.
            self._fail(_SILENT)
            kill(process)

    def close(self) -> None:
        self._closed.set()
        if process := self._process:
            kill(process)

    def _keep_up(self) -> None:
        delay = _FIRST_RETRY
        while not self._closed.is_set():
            connected_at = time.monotonic()
            try:
                self._listen()
            except (Failure, OSError) as failure:
                self._fail(str(failure).rstrip("."))
            self._process = None
            if self._heard_at - connected_at > HEARTBEAT:
                delay = _FIRST_RETRY
            self._closed.wait(delay)
            delay = min(2 * delay, _SLOWEST_RETRY)

    def _fail(self, cause: str) -> None:
        self.report = Report(
            tuple(session.gone_stale(Note.LINK_LOST) for session in self.report.sessions),
            (Problem(ProblemKind.LINK_DOWN, self.remote.host, cause),),
        )
        self.failure, self.answered = cause, True

    def _listen(self) -> None:
        # BatchMode does not reach a jump host, which would otherwise ask in a dialog.
        environment = {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
        with started(command_for(self.remote), environment) as process:
            assert process.stdout
            self._heard_at, self._process = time.monotonic(), process
            last_words = ""
            while not self._closed.is_set() and (line := process.stdout.readline(LONGEST_LINE + 1)):
                if len(line) > LONGEST_LINE:
                    raise Failure(f"it sent a line of more than {LONGEST_LINE // MB} MB")
                if self._process is None:
                    break
                if b'"schema"' in line:
                    self._take(line)
                    last_words = ""
                else:  # a login banner, or ssh's own complaint
                    last_words = line[:200].decode(errors="replace").strip() or last_words
            if not self._closed.is_set():
                raise Failure(self._why_ended(process.wait(), last_words))

    def _take(self, line: bytes) -> None:
        try:
            # A login script's output may lack its line end.
            self.report = decode_from(self.remote.host, line[line.find(b"{") :])
        except ValueError as error:
            raise Failure(f"its answer is not a ringdeck status: {error}") from None
        self._heard_at, self.failure, self.answered = time.monotonic(), None, True

    def _why_ended(self, code: int, last_words: str) -> str:
        if self._process is None:
            return _SILENT
        if code == _COMMAND_NOT_FOUND:
            return "ringdeck is not found there. Install it, or give its path as `command` in the [[remote]]"
        return f"the link ended ({last_words or f'exit code {code}'})"
