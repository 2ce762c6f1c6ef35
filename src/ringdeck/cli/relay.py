"""The two commands that save a status line's payload beside the user's own line. Both import little."""

import gc
import os
import sys
import time

from ringdeck.base.errors import UserError
from ringdeck.sources.claude.payload import LARGEST_PAYLOAD, Payload, time_noted_by_shell, time_of_pipe

_CANNOT_RUN = 127
_KILLED_BY = 128
# Enough to yield to the user's line, and too little to starve during a build.
_NICENESS = 5


def relay(command: list[str]) -> int:
    """Save the payload on stdin, and then run the user's command on it, for `statusline -- COMMAND`."""
    content = sys.stdin.buffer.read()
    arrived_at = time.time()
    import subprocess

    _try_to_save_payload(content, arrived_at)
    gc.freeze()  # which spares the collection at exit
    try:
        code = subprocess.run(_with_program_resolved(command), input=content).returncode
    except UserError as failure:
        print(f"ringdeck: {failure}", file=sys.stderr)
        return _CANNOT_RUN
    except OSError as error:
        print(f"ringdeck: cannot start {command[0]!r}: {error.strerror}", file=sys.stderr)
        return _CANNOT_RUN
    return code if code >= 0 else _KILLED_BY - code


def _with_program_resolved(command: list[str]) -> list[str]:
    """Find the command's program on Windows, which would look in the session's folder first."""
    if sys.platform == "win32":
        from ringdeck.base.programs import resolved

        command = resolved(command)
    return command


def save_in_background() -> int:
    """Save the payload on stdin, for `statusline save`, which the installed line does not wait for."""
    arrived_at = time_noted_by_shell() or time_of_pipe(sys.stdin.fileno()) or time.time()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    return 0 if _try_to_save_payload(sys.stdin.buffer.read(LARGEST_PAYLOAD + 1), arrived_at) else 1


def _try_to_save_payload(content: bytes, arrived_at: float) -> bool:
    try:
        Payload(content, arrived_at).save()
    except Exception as error:  # noqa: BLE001 (nothing of ringdeck's may break the user's line)
        print(f"ringdeck: no snapshot was saved: {error}", file=sys.stderr)
        return False
    return True
