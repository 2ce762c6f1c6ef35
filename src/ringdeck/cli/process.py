"""A command's process ends when it should, even if one of its threads cannot."""

import contextlib
import ctypes
import functools
import logging
import os
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.log import finish_logging, log_in_background
from ringdeck.base.programs import kill_all_started
from ringdeck.base.workers import log_crash

log = logging.getLogger(__name__)

Command = Callable[[Namespace], int | None]

_ENDS_WITHIN = 0.3

_M_ARENA_MAX = -8  # from glibc's malloc.h


def run_in_child(command: Command) -> Command:
    """For the `main` of a command that runs once, and has started no thread yet."""

    @functools.wraps(command)
    def main(options: Namespace) -> int | None:
        if sys.platform == "linux" and not getattr(options, "watch", False):
            reader, writer = os.pipe()
            if child := os.fork():
                os.close(writer)
                return _exit_code_of(child, reader)
            os.close(reader)
            _run_and_exit(command, options, writer)
        return command(options)

    return main


def _run_and_exit(command: Command, options: Namespace, writer: int) -> None:
    """Any other exception takes its usual way out, and the parent sees that exit."""
    try:
        code = command(options) or 0
    except UserError as failure:
        log.error("%s", failure)
        code = failure.exit_code
    sys.stdout.flush()
    kill_all_started()
    os.closerange(0, 3)  # whoever reads them waits for their end
    os.write(writer, bytes([code]))
    os._exit(code)


if sys.platform == "linux":

    def _exit_code_of(child: int, reader: int) -> int:
        # Ctrl-C reaches both by itself.
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        if not (told := os.read(reader, 1)):
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return code if code >= 0 else 128 - code
        deadline = time.monotonic() + _ENDS_WITHIN
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.0005)
        return told[0]


@contextlib.contextmanager
def long_running(log_file: Path | None) -> Iterator[None]:
    """Ends the process with the block. Python's own exit would wait for a stopped terminal."""
    share_one_heap()
    log_in_background(log_file)
    threading.excepthook = _log_dead_thread
    code = 0
    try:
        yield
    except KeyboardInterrupt:
        pass
    except UserError as failure:
        log.error("%s", failure)
        code = failure.exit_code
    except Exception as error:  # noqa: BLE001 (under a service or an app, only the log can tell of it)
        log_crash("main", error)
        code = 1
    kill_all_started()
    finish_logging()
    os._exit(code)


def _log_dead_thread(death: threading.ExceptHookArgs) -> None:
    """The deck driver's reader dies of whatever it does not expect."""
    if death.thread and death.exc_value:
        log_crash(death.thread.name, death.exc_value)


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and each stays as large as it ever was.

    Threads that come and go would fill them all in turn. Under Python's one lock they gain nothing by it.
    """
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # musl has one heap, and no such call
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
