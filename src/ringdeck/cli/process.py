"""A command's own process, which ends when it should, even if one of its threads cannot."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ringdeck.base.errors import UserError, describe
from ringdeck.base.log import flush_background_logs, log_in_background
from ringdeck.base.programs import kill_all_started
from ringdeck.base.workers import log_crash

log = logging.getLogger(__name__)

_EXIT_TIMEOUT = 0.3
_M_ARENA_MAX = -8  # from glibc's malloc.h


def log_failure(failure: Exception, preface: str = "") -> int:
    """Show a failure to the user, with its causes under `--debug`, and return its exit code."""
    log.error("%s%s", preface, describe(failure))
    cause = failure.__cause__
    while cause:
        log.debug("Caused by %s: %s", type(cause).__name__, cause)
        cause = cause.__cause__
    return failure.exit_code if isinstance(failure, UserError) else 1


def warn_of_ignored_override() -> None:
    """Warn that CLAUDE_CONTEXT_WINDOW in our own environment does not size other sessions."""
    if "CLAUDE_CONTEXT_WINDOW" in os.environ:
        log.warning("Ignoring CLAUDE_CONTEXT_WINDOW here: it counts only in a session's own environment.")


def run_in_child(command: Callable[[], int]) -> int:
    """Run a command, on Linux in a forked process, and end with its exit code. No thread may run yet.

    Linux cannot end a process while one of its threads waits on a dead mount. The parent ends all the same.
    """
    if sys.platform == "linux":
        reader, writer = os.pipe()
        if child := os.fork():
            os.close(writer)
            os._exit(_wait_for_child(child, reader))  # it has nothing of its own to flush or close
        os.close(reader)
        code = command()  # an exception takes its usual way out, and the parent sees that exit
        kill_all_started()
        os.closerange(0, 3)  # whoever reads them waits for their end
        os.write(writer, bytes([code]))
        os._exit(code)
    else:
        return command()


if sys.platform == "linux":

    def _wait_for_child(child: int, reader: int) -> int:
        """Return the exit code that the child sends, or that it ends with if it sends none."""
        # Ctrl-C reaches both by itself.
        signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
        if not (told := os.read(reader, 1)):
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return code if code >= 0 else 128 - code
        deadline = time.monotonic() + _EXIT_TIMEOUT
        while not os.waitpid(child, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.0005)
        return told[0]


@contextlib.contextmanager
def long_running(log_file: Path | None) -> Iterator[None]:
    """Set up a command that stays, and end the process with the block, though a terminal is stopped."""
    share_one_heap()
    log_in_background(log_file)
    threading.excepthook = _log_dead_thread
    code = 0
    try:
        yield
    except KeyboardInterrupt:
        pass
    except UserError as failure:
        code = log_failure(failure)
    except Exception as error:  # noqa: BLE001 (under a service or an app, only the log can tell of it)
        log_crash("main", error)
        code = 1
    kill_all_started()
    flush_background_logs()
    os._exit(code)


def _log_dead_thread(death: threading.ExceptHookArgs) -> None:
    """Log a thread's uncaught exception. The deck driver's reader dies of whatever it does not expect."""
    if death.thread and death.exc_value:
        log_crash(death.thread.name, death.exc_value)


def share_one_heap() -> None:
    """Make all threads share one heap, since glibc keeps each thread's own as large as it ever was.

    Threads that come and go would fill them all in turn. Under Python's one lock they gain nothing by it.
    """
    if sys.platform == "linux":
        import ctypes  # short commands are spared it

        with contextlib.suppress(AttributeError):  # musl has one heap, and no such call
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
