"""When a payload came, which may be long before Python has started."""

import os
import stat
import time

VARIABLE = "RINGDECK_PAYLOAD_AT"


def told_by_shell() -> float | None:
    """What the installed line noted. Bash writes the locale's decimal mark, and macOS's `date` an N."""
    seconds, _, fraction = os.environ.get(VARIABLE, "").replace(",", ".").partition(".")
    return float(f"{seconds}.{fraction}") if seconds.isdecimal() and fraction.isdecimal() else None


def told_by_pipe(descriptor: int) -> float | None:
    """When the pipe was made or last written to. Windows does not say."""
    status = os.fstat(descriptor)
    return status.st_mtime if stat.S_ISFIFO(status.st_mode) and 0 < status.st_mtime <= time.time() else None
