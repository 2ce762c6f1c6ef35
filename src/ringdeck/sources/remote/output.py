"""A program's lines, with a time limit: its pipe can stay open, and silent, after it has ended."""

import os
import sys

from ringdeck.base.errors import UserError
from ringdeck.base.files import MB

LONGEST_LINE = 4 * MB
_BLOCK = 64 * 1024


class Output:
    def __init__(self, pipe: int) -> None:
        self.is_closed = False
        self._pipe = pipe
        self._unfinished = bytearray()

    def lines(self, seconds: float) -> list[bytes]:
        """The whole lines that the next read brings, if it comes in that time."""
        if not _is_readable(self._pipe, seconds):
            return []
        block = os.read(self._pipe, _BLOCK)
        if not block:
            self.is_closed = True
            return [bytes(self._unfinished)]
        first, *others = block.split(b"\n")
        self._unfinished += first
        if len(self._unfinished) > LONGEST_LINE:
            raise UserError(f"it sent a line of more than {LONGEST_LINE // MB} MB")
        if not others:
            return []
        lines = [bytes(self._unfinished), *others[:-1]]
        self._unfinished = bytearray(others[-1])
        return lines


if sys.platform == "win32":
    import _winapi
    import msvcrt
    import time

    def _is_readable(pipe: int, seconds: float) -> bool:
        """Windows cannot wait on an anonymous pipe."""
        deadline = time.monotonic() + seconds
        try:
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0]:
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.05)
        except BrokenPipeError:
            pass
        return True

else:
    import select

    def _is_readable(pipe: int, seconds: float) -> bool:
        return bool(select.select([pipe], [], [], seconds)[0])
