"""The log, on stderr and in a file. No module ever logs any conversation text."""

import contextlib
import logging
import queue
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

from ringdeck.base.deadline import CallTimeout, call_with_timeout
from ringdeck.base.files import make_folder, state_folder
from ringdeck.base.text import plain

_OURS = logging.getLogger("ringdeck")
_LARGEST_LOG = 256 * 1024
_MOST_WAITING = 500
_FLUSH_TIMEOUT = 0.5  # seconds
_flushes: list[Callable[[], None]] = []


class _PlainTextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record))


class _StderrHandler(logging.StreamHandler[TextIO]):
    """Writes to stderr as it is at that moment: the live table swaps it, and a windowless Python has none."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)


def log_to_stderr(debug: bool) -> None:
    """Send only ringdeck's own messages to stderr: a library's debug output can hold the pictures."""
    logging.raiseExceptions = False  # a log that cannot be written is no reason to stop
    handler = _StderrHandler()
    handler.setFormatter(_PlainTextFormatter("ringdeck: %(message)s"))
    _OURS.handlers = [handler]
    _OURS.setLevel(logging.DEBUG if debug else logging.INFO)


def log_path(name: str) -> Path:
    return state_folder() / f"{name}.log"


def log_in_background(file: Path | None) -> None:
    """Write the log from other threads, so that a stopped terminal or a hung disk costs only its own lines.

    With a `file`, also keep that small rotating log.
    """
    from logging.handlers import QueueHandler, QueueListener

    targets = [*_OURS.handlers, *([_log_file_handler(file)] if file else [])]
    writers = [QueueListener(queue.Queue(_MOST_WAITING), target) for target in targets]
    _OURS.handlers = [QueueHandler(writer.queue) for writer in writers]
    for writer in writers:
        writer.start()
        _flushes.append(writer.stop)


def _log_file_handler(path: Path) -> logging.Handler:
    from logging.handlers import RotatingFileHandler  # it imports sockets, which short commands never need

    class LogFile(RotatingFileHandler):
        def emit(self, record: logging.LogRecord) -> None:
            with contextlib.suppress(OSError):
                make_folder(path.parent)
                super().emit(record)
                path.chmod(0o600)

    handler = LogFile(path, maxBytes=_LARGEST_LOG, backupCount=1, encoding="utf-8", delay=True)
    handler.setFormatter(_PlainTextFormatter("%(asctime)s %(message)s"))
    return handler


def flush_background_logs() -> None:
    for flush in _flushes:
        with contextlib.suppress(CallTimeout, queue.Full):
            call_with_timeout("the log", flush, _FLUSH_TIMEOUT)


class ProblemLogger:
    """Logs each problem once, when it starts to hold."""

    def __init__(self) -> None:
        self._told: set[object] = set()

    def tell(self, problems: Iterable[object]) -> None:
        """Log those of the present problems that did not hold at the last call."""
        current = dict.fromkeys(problems)
        for problem in current:
            if problem not in self._told:
                _OURS.warning("%s", problem)
        self._told = set(current)
