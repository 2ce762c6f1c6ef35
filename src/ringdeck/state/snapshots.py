"""Snapshots: what the mod and the status line last said of each session. Many may be saved at once."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from ringdeck.base.files import make_folder, state_folder
from ringdeck.state.stored import read_stored, write_stored

_KEPT_FOR = 30 * 24 * 3600


def snapshot_folder() -> Path:
    return state_folder() / "snapshots"


def snapshot_path(session_id: str, pid: int | None) -> Path:
    """Return a session's snapshot file. The pid tells apart two processes that have resumed one session."""
    return snapshot_folder() / (f"{session_id}.{pid}.json" if pid else f"{session_id}.json")


def mod_snapshot_path(pid: int | None) -> Path:
    """Return the file that the mod keeps in that process, for whichever session it has."""
    return snapshot_folder() / f"mod.{pid}.json"


def save_snapshot(path: Path, fields: Mapping[str, object], arrived_at: float) -> None:
    """Write a snapshot, unless a later payload has been saved already. The caller holds `save_lock`."""
    if not path.exists():
        _remove_old_snapshots()
    before = read_stored(path)
    if fields["tokens"] is None and before.get("model") == fields["model"]:
        # The last count and its percentage still tell the window.
        fields = {**fields, "pct": before.get("pct"), "pct_of": before.get("tokens") or before.get("pct_of")}
    saved_at = before.get("saved_at")
    if not (isinstance(saved_at, float) and is_outdated(arrived_at, saved_at, time.time())):
        write_stored(path, {"saved_at": arrived_at, **fields})


def is_outdated(moment: float, by: float, now: float) -> bool:
    """Return whether `by` is later than `moment`. A future date is from before the clock was set back."""
    return moment < by <= now


def _remove_old_snapshots() -> None:
    """Delete the snapshots of processes that have ended, and any that is very old."""
    import psutil  # only a session's first save pays for it

    for path in snapshot_folder().glob("*"):
        pid = path.stem.partition(".")[2]
        has_ended = pid.isdecimal() and int(pid) < 2**31 and not psutil.pid_exists(int(pid))
        with contextlib.suppress(FileNotFoundError):
            if has_ended or time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


@contextlib.contextmanager
def save_lock() -> Iterator[None]:
    """Wait until no other process saves a payload, and keep the others waiting during the block."""
    path = state_folder() / "statusline.lock"
    make_folder(path.parent)
    if sys.platform == "win32":
        from filelock import FileLock

        with FileLock(path):
            yield
    else:
        import fcntl  # importing `filelock` would double what the status line waits

        with open(path, "ab", opener=partial(os.open, mode=0o600)) as file:
            with contextlib.suppress(OSError):  # on a file system without locks, a rare race beats no save
                fcntl.flock(file, fcntl.LOCK_EX)
            yield
