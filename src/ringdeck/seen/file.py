"""seen.json, through which every ringdeck on a machine agrees on what you have seen."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct, field

from ringdeck.base.files import make_folder, state_folder
from ringdeck.seen.marks import Mark
from ringdeck.state.stored import read_stored, write_stored

_MARKS_KEPT = 1000
_PRESSES_KEPT = 200
_LOCK_TIMEOUT = 1.0


class Seen(Struct, frozen=True):
    """Each session's mark, and the latest moments at which input is not yours, such as those of presses."""

    marks: Mapping[str, Mark] = field(name="marks", default={})
    presses: tuple[float, ...] = field(name="presses", default=())

    def joined_with(self, other: "Seen") -> "Seen":
        """Return all that either knows, less the oldest if that is too much."""
        marks = dict(self.marks)
        for session, mark in other.marks.items():
            known = marks.setdefault(session, mark)
            if known != mark:
                marks[session] = known.joined_with(mark)
        if len(marks) > _MARKS_KEPT:
            oldest_first = sorted(marks.items(), key=lambda pair: (pair[1].changed_at, pair[0]))
            marks = dict(oldest_first[-_MARKS_KEPT:])
        return Seen(marks, tuple(sorted({*self.presses, *other.presses})[-_PRESSES_KEPT:]))


def seen_path() -> Path:
    return state_folder() / "seen.json"


def load_seen() -> Seen:
    """Return what the file knows. A damaged one knows nothing."""
    try:
        return msgspec.convert(read_stored(seen_path()), Seen)
    except msgspec.ValidationError:
        return Seen()


def save_seen(seen: Seen) -> None:
    """Add to what the file knows, or raise OSError."""
    from filelock import FileLock  # most runs never write

    make_folder(state_folder())
    with FileLock(seen_path().with_suffix(".lock"), timeout=_LOCK_TIMEOUT, mode=0o600):
        write_stored(seen_path(), msgspec.to_builtins(load_seen().joined_with(seen)))
