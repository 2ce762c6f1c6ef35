"""Lets a command end although one of its threads cannot.

Linux keeps a process that waits behind another's look-up of the same name on a dead mount, as `status` does
behind a running ringdeck. Not even SIGKILL ends it. So the work is done in a child, which can be left behind.
"""

import functools
import logging
import os
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable

from ringdeck.base.errors import Failure
from ringdeck.base.programs import kill_all_started

log = logging.getLogger(__name__)

Command = Callable[[Namespace], int | None]

_ENDS_WITHIN = 0.3


def expendable(command: Command) -> Command:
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
    except Failure as failure:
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
