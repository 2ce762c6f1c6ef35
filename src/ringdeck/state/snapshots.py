"""The status line's files in ringdeck's state folder. Any number of sessions may save at once."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from ringdeck.base.files import read_small, state_folder, write_atomically
from ringdeck.state.usage import Ledger, UsageSample, is_outdated, record

# Each config folder's ledger for each window.
Ledgers = dict[str, dict[str, Ledger]]

# What reading JSON of the wrong shape can raise.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)
LATEST_TIME = 1e11  # a later one is in milliseconds, or nonsense
_MOST_FOLDERS = 32
_LOCK_PATIENCE = 5.0
# `run` and `status` remove the snapshots of ended sessions. This is for a machine where neither runs.
_KEPT_FOR = 30 * 24 * 3600


def snapshot_folder() -> Path:
    return state_folder() / "snapshots"


def snapshot_path(session_id: str, pid: int | None) -> Path:
    """The pid tells apart two processes that have resumed one session."""
    return snapshot_folder() / (f"{session_id}.{pid}.json" if pid else f"{session_id}.json")


def save_snapshot(path: Path, fields: Mapping[str, object], arrived_at: float) -> None:
    """Unless a later payload has been saved already."""
    is_first = not path.exists()
    with _locked():
        if not is_outdated(arrived_at, _date_of_snapshot(path), time.time()):
            write_atomically(path, json.dumps({"format": 1, "saved_at": arrived_at, **fields}).encode())
    if is_first:
        _remove_forgotten_snapshots()


def usage_path() -> Path:
    return state_folder() / "usage.json"


def usage_key(claude_dir: Path) -> str:
    return os.path.normcase(os.path.realpath(claude_dir))


def load_usage() -> Ledgers:
    """A file that is absent or damaged has none, and the next save replaces it."""
    try:
        folders = json.loads(read_small(usage_path()))["folders"]
        return {
            folder: {window: _ledger(*stored) for window, stored in windows.items()}
            for folder, windows in folders.items()
        }
    except (OSError, *MALFORMED):
        return {}


def save_usage(claude_dir: Path, reporter: str, samples: Mapping[str, UsageSample]) -> None:
    """Writes only if there is news, so that a redraw wakes nobody."""
    key = usage_key(claude_dir)
    with _locked():
        folders = load_usage()
        before = folders.pop(key, {})
        after = before | {
            window: record(before.get(window, Ledger({})), reporter, sample, time.time())
            for window, sample in samples.items()
        }
        if after != before:
            most_recent = [*folders.items(), (key, after)][-_MOST_FOLDERS:]
            write_atomically(usage_path(), json.dumps({"format": 1, "folders": dict(most_recent)}).encode())


def _ledger(by_reporter: dict[str, list[float]], plan_changed_at: float) -> Ledger:
    return Ledger({name: _sample(*row) for name, row in by_reporter.items()}, float(plan_changed_at))


def _sample(pct: float, resets_at: float, seen_at: float, of_earlier_plan: object) -> UsageSample:
    if not (0 <= pct <= 100 and 0 < resets_at < LATEST_TIME and 0 < seen_at < LATEST_TIME):
        raise ValueError
    return UsageSample(pct, int(resets_at), seen_at, bool(of_earlier_plan))


def _date_of_snapshot(path: Path) -> float:
    try:
        return float(json.loads(read_small(path))["saved_at"])
    except (OSError, *MALFORMED):
        return 0.0


def _remove_forgotten_snapshots() -> None:
    for path in snapshot_folder().iterdir():
        with contextlib.suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()


@contextlib.contextmanager
def _locked() -> Iterator[None]:
    """By hand, because importing `filelock` takes longer than all the rest of a save."""
    state_folder().mkdir(parents=True, exist_ok=True)
    descriptor = os.open(state_folder() / "statusline.lock", os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _LOCK_PATIENCE
    try:
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TimeoutError("another save is stuck")
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Any other error means a file system without locks, where a rare race beats never saving.
        # Under Wine a lock that is held gives no error number.
        return bool(error.errno) and not isinstance(error, BlockingIOError | PermissionError)
    return True
