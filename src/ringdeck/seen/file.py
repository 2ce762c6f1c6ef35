"""seen.json holds what you have seen, so that every ringdeck here agrees. It has only ids and times."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small, state_folder, write_atomically
from ringdeck.seen.marks import Mark

_MARKS_KEPT = 1000
_PRESSES_KEPT = 200
_LOCK_TIMEOUT = 1.0


class Seen(Struct, frozen=True):
    """Holds each session's mark, and when the latest presses were."""

    marks: Mapping[str, Mark] = {}
    presses: tuple[float, ...] = ()
    format: Literal[1] = 1

    def joined_with(self, other: "Seen") -> "Seen":
        """Return all that either knows, less the oldest if that is too much."""
        marks = dict(self.marks)
        for session, mark in other.marks.items():
            known = marks.setdefault(session, mark)
            if known != mark:
                marks[session] = known.joined_with(mark)
        if len(marks) > _MARKS_KEPT:
            start_time_sort_key = sorted(marks.items(), key=lambda pair: (pair[1].changed_at, pair[0]))
            marks = dict(start_time_sort_key[-_MARKS_KEPT:])
        return Seen(marks, tuple(sorted({*self.presses, *other.presses})[-_PRESSES_KEPT:]))


def seen_path() -> Path:
    return state_folder() / "seen.json"


def parse_seen(content: bytes) -> Seen:
    return decode(content, Seen)


def save_seen(seen: Seen) -> None:
    """Add to what the file knows, or raise OSError. A damaged file is replaced."""
    from filelock import FileLock  # most runs never write

    path = seen_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), timeout=_LOCK_TIMEOUT):
        try:
            stored = parse_seen(read_small(path))
        except (OSError, ValueError):
            stored = Seen()
        write_atomically(path, msgspec.json.encode(stored.joined_with(seen)))
