"""Walks a transcript from an offset towards its start, however long its lines are."""

import contextlib
from collections.abc import Iterator
from io import BufferedReader

from ringdeck.base.files import MB
from ringdeck.sources.claude.transcript.facts import Record
from ringdeck.sources.claude.transcript.records import record_of

LOOK_BACK = 128 * MB
LONGEST_LINE = 32 * MB
_BLOCK = 64 * 1024


def read_between(file: BufferedReader, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def line_starts(file: BufferedReader, end: int) -> Iterator[int]:
    """Newest first, holding one block at a time."""
    floor = max(0, end - LOOK_BACK)
    while end > floor:
        start = max(floor, end - _BLOCK)
        block = read_between(file, start, end)
        at = len(block)
        while (at := block.rfind(b"\n", 0, at)) >= 0:
            yield start + at + 1
        end = start
    if floor == 0:
        yield 0


def records_before(file: BufferedReader, end: int, holding: str = "") -> Iterator[tuple[int, Record]]:
    """Newest first, each with its offset. Only lines that hold the given text are decoded."""
    marker = holding.encode()
    for start in line_starts(file, end):
        line = read_between(file, start, end) if end - start <= LONGEST_LINE else b""
        end = start
        with contextlib.suppress(ValueError):
            if marker in line and (record := record_of(line)):
                yield start, record
