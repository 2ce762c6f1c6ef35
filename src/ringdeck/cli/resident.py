"""What the commands that stay have in common: how they log, and how they end."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.errors import Failure
from ringdeck.base.heap import share_one_heap
from ringdeck.base.log import finish_logging, log_in_background
from ringdeck.base.programs import kill_all_started
from ringdeck.base.workers import log_crash

log = logging.getLogger(__name__)


@contextlib.contextmanager
def resident(log_file: Path | None) -> Iterator[None]:
    """Ends the process with the block. Python's own exit would wait for a stopped terminal."""
    share_one_heap()
    log_in_background(log_file)
    threading.excepthook = _log_dead_thread
    code = 0
    try:
        yield
    except KeyboardInterrupt:
        pass
    except Failure as failure:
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
