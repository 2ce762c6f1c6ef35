"""The log, on stderr and in a file. No module ever logs any conversation text."""

import contextlib
import logging
import math
import sys
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from ringdeck.base.files import make_folder, state_folder
from ringdeck.base.text import plain
from ringdeck.base.workers import Worker

_OURS = logging.getLogger("ringdeck")
_LARGEST_LOG = 256 * 1024
_MOST_WAITING = 500
_FLUSH_TIMEOUT = 0.5  # seconds


class _PlainTextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record))


class _StderrHandler(logging.StreamHandler[TextIO]):
    """Writes to stderr as it is at that moment: the live table swaps it, and a windowless Python has none."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)


class _BackgroundHandler(logging.Handler):
    """Writes from a thread of its own, so that a stopped terminal or a hung disk loses only old lines."""

    def __init__(self, target: logging.Handler) -> None:
        super().__init__()
        self._target = target
        self._waiting: deque[logging.LogRecord] = deque(maxlen=_MOST_WAITING)
        self.worker = Worker("log", self._write, last_step=self._write)
        self.worker.start()

    def emit(self, record: logging.LogRecord) -> None:
        self._waiting.append(record)
        self.worker.wake()

    def _write(self) -> float:
        while self._waiting:
            self._target.handle(self._waiting.popleft())
        return math.inf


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
    """Write the log from other threads, and with a `file` also keep that small rotating log."""
    targets = [*_OURS.handlers, *([_log_file_handler(file)] if file else [])]
    _OURS.handlers = [_BackgroundHandler(target) for target in targets]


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
    for handler in _OURS.handlers:
        if isinstance(handler, _BackgroundHandler):
            handler.worker.stop()
            handler.worker.join(_FLUSH_TIMEOUT)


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
