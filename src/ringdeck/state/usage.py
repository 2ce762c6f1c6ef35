"""usage.json: what the sessions have said of a plan's periods, and which of those values is true.

Each process repeats what its own last reply said, undated, so the newest payload is not the newest value.
Times are Unix seconds. The file has each tuple by position, so the order of its fields must stay.
"""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.files import state_folder
from ringdeck.state.snapshots import is_outdated
from ringdeck.state.stored import MALFORMED, read_stored, write_stored

LATEST_TIME = 1e11  # a later one is in milliseconds, or nonsense
MOST_REPORTERS = 128
_MOST_FOLDERS = 32


class UsageSample(NamedTuple):
    """One process's value for one period, dated by the payload that first brought it."""

    pct: float
    resets_at: int
    seen_at: float


class UsageLedger(NamedTuple):
    """Each process's last sample of one period, for one config folder."""

    by_reporter: dict[str, UsageSample]

    @property
    def best(self) -> UsageSample | None:
        """Return the newest reply's sample. It may be the lowest, after a change of plan or account."""
        return max(self.by_reporter.values(), key=lambda seen: (seen.seen_at, seen.pct), default=None)


def usage_path() -> Path:
    return state_folder() / "usage.json"


def usage_key(claude_dir: Path) -> str:
    """Return the name under which usage.json keeps a config folder."""
    return os.path.normcase(os.path.realpath(claude_dir))


def load_usage() -> dict[str, dict[str, UsageLedger]]:
    """Read each config folder's ledger of each period. A file that is absent or damaged has none."""
    try:
        return {
            # The mod leaves the case of a Windows path as it is.
            os.path.normcase(folder): {period: _parse_ledger(*stored) for period, stored in periods.items()}
            for folder, periods in read_stored(usage_path())["folders"].items()
        }
    except MALFORMED:
        return {}


def save_usage(
    claude_dir: Path, reporter: str, samples: Mapping[str, UsageSample], replied_by: float
) -> None:
    """Add one payload's samples to usage.json, if they are news. The caller holds `save_lock`."""
    key = usage_key(claude_dir)
    folders = load_usage()
    before = folders.pop(key, {})
    after = record_samples(before, reporter, samples, replied_by, time.time())
    if after != before:
        most_recent = [*folders.items(), (key, after)][-_MOST_FOLDERS:]
        write_stored(usage_path(), {"folders": dict(most_recent)})


def record_samples(
    ledgers: Mapping[str, UsageLedger],
    reporter: str,
    samples: Mapping[str, UsageSample],
    replied_by: float,
    now: float,
) -> dict[str, UsageLedger]:
    """Return the ledgers with one payload's samples added. Saves may come out of order.

    A process's first payload may repeat an old reply, so it is dated no later than `replied_by`.
    """
    after = {period: UsageLedger({}) for period in samples} | dict(ledgers)
    # One value that has changed shows a new reply, so the payload's other values are new too.
    is_new_reply = any(_has_changed(after[period], reporter, new) for period, new in samples.items())
    for period, new in samples.items():
        last = after[period].by_reporter.get(reporter)
        if last and (not is_new_reply or is_outdated(new.seen_at, last.seen_at, now)):
            continue
        # One from the future is from before the clock was set back, and would always win.
        kept = {name: seen for name, seen in after[period].by_reporter.items() if seen.seen_at <= now}
        kept[reporter] = new if last else new._replace(seen_at=min(new.seen_at, replied_by))
        newest = sorted(kept.items(), key=lambda pair: pair[1].seen_at)[-MOST_REPORTERS:]
        after[period] = UsageLedger(dict(newest))
    return after


def _has_changed(ledger: UsageLedger, reporter: str, new: UsageSample) -> bool:
    """Return whether that process has reported before, and said something else."""
    last = ledger.by_reporter.get(reporter)
    return last is not None and (last.pct, last.resets_at) != (new.pct, new.resets_at)


def _parse_ledger(by_reporter: dict[str, list[float]], *_: object) -> UsageLedger:
    """Parse a stored ledger. Up to release 0.3, it and each sample had one more field."""
    return UsageLedger({name: _parse_sample(*row[:3]) for name, row in by_reporter.items()})


def _parse_sample(pct: float, resets_at: float, seen_at: float) -> UsageSample:
    if not (0 <= pct <= 100 and 0 < resets_at < LATEST_TIME and 0 < seen_at < LATEST_TIME):
        raise ValueError
    return UsageSample(pct, int(resets_at), seen_at)
