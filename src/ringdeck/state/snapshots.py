"""A snapshot holds what the status line last said of one session. Many sessions may save at once."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from ringdeck.base.files import read_small, state_folder, write_atomically

# What reading JSON of the wrong shape can raise.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
# `run` and `status` remove the snapshots of ended sessions. This is for a machine where neither runs.
_KEPT_FOR = 30 * 24 * 3600


def snapshot_folder() -> Path:
    return state_folder() / "snapshots"


def snapshot_path(session_id: str, pid: int | None) -> Path:
    """Return a session's snapshot file. The pid tells apart two processes that have resumed one session."""
    return snapshot_folder() / (f"{session_id}.{pid}.json" if pid else f"{session_id}.json")


def save_snapshot(path: Path, fields: Mapping[str, object], arrived_at: float) -> None:
    """Write a snapshot, unless a later payload has been saved already. The caller holds `save_lock`."""
    is_first = not path.exists()
    if not is_outdated(arrived_at, _date_of_snapshot(path), time.time()):
        write_atomically(path, json.dumps({"format": 1, "saved_at": arrived_at, **fields}).encode())
    if is_first:
        _remove_old_snapshots()


def remove_ended_snapshots(claude_dir: Path, live: Collection[Path], saved_before: float) -> None:
    """Delete a config folder's snapshots but for the live ones. Another folder's sessions are not known."""
    for path in set(snapshot_folder().glob("*.json")).difference(live):
        with contextlib.suppress(OSError, *MALFORMED):
            snapshot = json.loads(read_small(path))
            if snapshot["saved_at"] < saved_before and os.path.samefile(snapshot["claude_dir"], claude_dir):
                path.unlink()


def is_outdated(moment: float, by: float, now: float) -> bool:
    """Return whether `by` is later than `moment`. A future date is from before the clock was set back."""
    return moment < by <= now


def _date_of_snapshot(path: Path) -> float:
    try:
        return float(json.loads(read_small(path))["saved_at"])
    except (OSError, *MALFORMED):
        return 0.0


def _remove_old_snapshots() -> None:
    for path in snapshot_folder().iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


@contextlib.contextmanager
def save_lock() -> Iterator[None]:
    """Wait until no other process saves a payload, and keep the others waiting during the block."""
    path = state_folder() / "statusline.lock"
    path.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(path):
            yield
    else:
        import fcntl  # importing `filelock` would double what the status line waits

        with path.open("ab") as file:
            with contextlib.suppress(OSError):  # on a file system without locks, a rare race beats no save
                fcntl.flock(file, fcntl.LOCK_EX)
            yield
