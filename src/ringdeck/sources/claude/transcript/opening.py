"""How a transcript begins."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.files import MB, open_regular
from ringdeck.sources.claude.sessions.registry import Folder
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.records import record_of


class Opening(Struct, rename="camel"):
    """Where a transcript began, and under which id."""

    cwd: Folder | None = None
    session_id: str | None = None


def opening_of(path: Path) -> Opening:
    for line in _first_lines(path):
        with contextlib.suppress(ValueError):
            if (opening := decode(line, Opening)).cwd:
                return opening
    return Opening()


def first_records(path: Path) -> Iterator[facts.Record]:
    """Up to and including the first reply."""
    for line in _first_lines(path):
        with contextlib.suppress(ValueError):
            if record := record_of(line):
                yield record
                if record.tells(facts.Reply):
                    return


def _first_lines(path: Path) -> Iterator[bytes]:
    with contextlib.suppress(OSError), open_regular(path) as file:
        while line := file.readline(MB - file.tell()):
            yield line
