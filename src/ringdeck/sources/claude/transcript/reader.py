"""Reads a transcript backwards to its newest reply, and from then on only what is appended."""

import os
import zlib
from collections.abc import Iterator
from functools import reduce
from io import BufferedReader
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import reason
from ringdeck.base.files import MB, open_regular
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.gauge.evidence import History
from ringdeck.sources.claude.sessions.registry import Folder
from ringdeck.sources.claude.transcript.records import Compaction, Fact, Reply, advance, fact_of

LOOK_BACK = 128 * MB
LONGEST_LINE = 32 * MB
# Read beyond the newest reply, for the marker and for the compaction that makes it a repeat.
BEYOND_REPLY = MB
_BLOCK = 64 * 1024
_SEAM = 4096


class Transcript:
    """`history` is as of the last `refresh`; `error` says why the file could not be read then."""

    def __init__(self) -> None:
        self.error: str | None = None
        self._stamp: Stamp | None = None
        self._forget()

    def _forget(self) -> None:
        self.history = History()
        # Whole lines end at `_offset` and give `_settled`. `history` adds a last line with no line end yet.
        self._settled, self._offset, self._seam = History(), 0, 0
        self._gave_up = self._damaged = False

    @property
    def unread(self) -> str | None:
        """Why a readable file gives no reading, if that is not for lack of a reply."""
        if self.history.model or self.history.compacted_at is not None:
            return None
        if self._gave_up:
            return f"no reply in its last {LOOK_BACK // MB} MB"
        return "its lines are not Claude Code's records" if self._damaged else None

    def refresh(self, path: Path, stamp: Stamp) -> bool:
        """Whether anything may have changed."""
        if stamp == self._stamp:
            return False
        before = self.error
        try:
            with open_regular(path) as file:
                stamp = stamp_of(os.fstat(file.fileno()))
                if not self._was_appended_to(file, stamp):
                    self._forget()
                    self._read_back(file, stamp[1])
                self._read_on(file, stamp[1])
            self._stamp, self.error = stamp, None
        except OSError as error:
            self._stamp, self.error = None, reason(error)
            return self.error != before
        return True

    def _was_appended_to(self, file: BufferedReader, stamp: Stamp) -> bool:
        if self._stamp is None or stamp[0] != self._stamp[0] or self._offset == 0:
            return False
        return 0 < stamp[1] - self._stamp[1] <= LOOK_BACK and self._seam == _checksum(file, self._offset)

    def _read_back(self, file: BufferedReader, size: int) -> None:
        floor = max(0, size - LOOK_BACK)
        starts = _line_starts(file, size, floor)
        end = self._offset = next(starts, size)
        newest_first: list[Fact] = []
        for start in starts:
            fact = self._fact(_read(file, start, end)) if end - start <= LONGEST_LINE else None
            end = start
            if fact:
                newest_first.append(fact)
            if isinstance(fact, Reply | Compaction):
                break
        else:
            self._gave_up, end = floor > 0, 0
        start = max(0, end - BEYOND_REPLY)
        earlier = _read(file, start, end).split(b"\n")[1 if start else 0 :]
        facts = [*filter(None, map(self._fact, earlier)), *reversed(newest_first)]
        self._settled = reduce(advance, facts, History())

    def _read_on(self, file: BufferedReader, size: int) -> None:
        file.seek(self._offset)
        unfinished = None
        while self._offset < size and (line := file.readline(LONGEST_LINE + 1)):
            if len(line) <= LONGEST_LINE:
                if not line.endswith(b"\n"):
                    unfinished = self._fact(line, whole=False)
                    break
                if fact := self._fact(line):
                    self._settled = advance(self._settled, fact)
            self._offset += len(line)
        self._seam = _checksum(file, self._offset)
        self.history = advance(self._settled, unfinished) if unfinished else self._settled

    def _fact(self, line: bytes, whole: bool = True) -> Fact | None:
        try:
            return fact_of(line)
        except ValueError:
            self._damaged |= whole
            return None


def _read(file: BufferedReader, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _checksum(file: BufferedReader, offset: int) -> int:
    """Of the bytes just before `offset`: they differ if the file was rewritten in place."""
    return zlib.crc32(_read(file, max(0, offset - _SEAM), offset))


def _line_starts(file: BufferedReader, end: int, floor: int) -> Iterator[int]:
    """Newest first, holding one block at a time however long a line is."""
    while end > floor:
        start = max(floor, end - _BLOCK)
        block = _read(file, start, end)
        at = len(block)
        while (at := block.rfind(b"\n", 0, at)) >= 0:
            yield start + at + 1
        end = start
    if floor == 0:
        yield 0


class Opening(Struct, rename="camel"):
    """Where a transcript began, and under which id."""

    cwd: Folder | None = None
    session_id: str | None = None


def opening_of(path: Path) -> Opening:
    try:
        with open_regular(path) as file:
            lines = file.read(4 * _BLOCK).split(b"\n")
    except OSError:
        return Opening()
    for line in lines:
        try:
            if (opening := decode(line, Opening)).cwd:
                return opening
        except ValueError:
            continue
    return Opening()
