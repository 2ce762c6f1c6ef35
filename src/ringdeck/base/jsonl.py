"""Files of lines that another program appends to, however large the file or its lines are."""

import contextlib
import zlib
from collections.abc import Iterator
from io import BufferedReader
from pathlib import Path

from ringdeck.base.files import MB, open_regular

LOOK_BACK = 128 * MB
LONGEST_LINE = 32 * MB
_BLOCK = 64 * 1024
_CHECKED_BYTES = 4096


class LineCursor:
    """Remembers how far a growing file has been read, so that only new lines are read next time."""

    def __init__(self, offset: int = 0) -> None:
        self.offset = offset  # where the whole lines that have been read end
        self.unfinished = b""  # a last line with no line end yet, which is read again next time
        self._checksum = 0

    def can_go_on(self, file: BufferedReader, size: int) -> bool:
        """Say whether the file still has what was read, even if it has been touched, moved or copied."""
        is_in_reach = 0 < self.offset <= size <= self.offset + LOOK_BACK
        return is_in_reach and self._checksum == self._checksum_before_offset(file)

    def new_lines(self, file: BufferedReader, size: int) -> Iterator[tuple[int, bytes]]:
        """Yield each new whole line with its offset, but for those that are too long."""
        self.unfinished = b""
        while self.offset < size:
            file.seek(self.offset)  # the caller may have moved it
            line = file.readline(LONGEST_LINE + 1)
            if len(line) <= LONGEST_LINE:
                if not line.endswith(b"\n"):
                    self.unfinished = line
                    break
                yield self.offset, line
            self.offset += len(line)
        self._checksum = self._checksum_before_offset(file)

    def _checksum_before_offset(self, file: BufferedReader) -> int:
        return zlib.crc32(_read_byte_range(file, max(0, self.offset - _CHECKED_BYTES), self.offset))


def first_lines(path: Path) -> Iterator[bytes]:
    """Yield the lines of a file's first megabyte, or none if it cannot be read."""
    with contextlib.suppress(OSError), open_regular(path) as file:
        while line := file.readline(MB - file.tell()):
            yield line


def lines_before(file: BufferedReader, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the lines before an offset, newest first, each with its own. One that is too long is empty."""
    for start in line_starts(file, end):
        yield start, _read_byte_range(file, start, end) if end - start <= LONGEST_LINE else b""
        end = start


def line_starts(file: BufferedReader, end: int) -> Iterator[int]:
    """Yield the offsets at which lines begin, going back from `end` by one block at a time."""
    floor = max(0, end - LOOK_BACK)
    while end > floor:
        start = max(floor, end - _BLOCK)
        block = _read_byte_range(file, start, end)
        at = len(block)
        while (at := block.rfind(b"\n", 0, at)) >= 0:
            yield start + at + 1
        end = start
    if floor == 0:
        yield 0


def _read_byte_range(file: BufferedReader, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)
