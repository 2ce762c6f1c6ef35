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
    """A sample is one process's value for one period, dated by the payload that brought it."""

    pct: float
    resets_at: int
    seen_at: float
    is_superseded: bool = False  # it is kept, so that a repeat of it is still no news


class UsageLedger(NamedTuple):
    """A ledger holds each process's last sample of one period, for one config folder."""

    by_reporter: dict[str, UsageSample]
    changed_at: float = 0.0  # when a process last changed its report, which only a new reply does

    @property
    def best(self) -> UsageSample | None:
        """Return the sample to show. Use grows until a reset, so the latest reset and highest value win."""
        current = (sample for sample in self.by_reporter.values() if not sample.is_superseded)
        return max(current, key=lambda seen: (seen.resets_at, seen.pct, seen.seen_at), default=None)


def usage_path() -> Path:
    return state_folder() / "usage.json"


def usage_key(claude_dir: Path) -> str:
    """Return the name under which usage.json keeps a config folder."""
    return os.path.normcase(os.path.realpath(claude_dir))


def load_usage() -> dict[str, dict[str, UsageLedger]]:
    """Read each config folder's ledger of each period. A file that is absent or damaged has none."""
    try:
        return {
            folder: {period: _parse_ledger(*stored) for period, stored in periods.items()}
            for folder, periods in read_stored(usage_path())["folders"].items()
        }
    except MALFORMED:
        return {}


def save_usage(claude_dir: Path, reporter: str, samples: Mapping[str, UsageSample]) -> None:
    """Add one payload's samples to usage.json, if they are news. The caller holds `save_lock`."""
    key = usage_key(claude_dir)
    folders = load_usage()
    before = folders.pop(key, {})
    after = record_samples(before, reporter, samples, time.time())
    if after != before:
        most_recent = [*folders.items(), (key, after)][-_MOST_FOLDERS:]
        write_stored(usage_path(), {"folders": dict(most_recent)})


def record_samples(
    ledgers: Mapping[str, UsageLedger], reporter: str, samples: Mapping[str, UsageSample], now: float
) -> dict[str, UsageLedger]:
    """Return the ledgers with one payload's samples added. Saves may come out of order."""
    after = {period: UsageLedger({}) for period in samples} | dict(ledgers)
    # One value that has changed shows a new reply, so the payload's other values are new too.
    is_new_reply = any(_has_changed(after[period], reporter, new) for period, new in samples.items())
    for period, new in samples.items():
        ledger = after[period]
        last = ledger.by_reporter.get(reporter)
        if last and (not is_new_reply or is_outdated(new.seen_at, last.seen_at, now)):
            continue
        if is_outdated(new.seen_at, ledger.changed_at, now):
            new = new._replace(is_superseded=True)
        elif is_new_reply:
            ledger = _supersede_until(ledger, new.seen_at, now)
        after[period] = _trim_ledger(ledger._replace(by_reporter=ledger.by_reporter | {reporter: new}), now)
    return after


def _has_changed(ledger: UsageLedger, reporter: str, new: UsageSample) -> bool:
    """Return whether that process has reported before, and said something else."""
    last = ledger.by_reporter.get(reporter)
    return last is not None and (last.pct, last.resets_at) != (new.pct, new.resets_at)


def _supersede_until(ledger: UsageLedger, moment: float, now: float) -> UsageLedger:
    """Mark the samples up to that moment as no longer counting."""
    marked = {
        reporter: seen if is_outdated(moment, seen.seen_at, now) else seen._replace(is_superseded=True)
        for reporter, seen in ledger.by_reporter.items()
    }
    return UsageLedger(marked, changed_at=moment)


def _trim_ledger(ledger: UsageLedger, now: float) -> UsageLedger:
    """Keep the best sample, and the newest of the others whose period still runs."""
    best = ledger.best
    wanted = [
        (name, seen) for name, seen in ledger.by_reporter.items() if seen is best or seen.resets_at > now
    ]
    wanted.sort(key=lambda pair: (pair[1] is best, pair[1].seen_at))
    return ledger._replace(by_reporter=dict(wanted[-MOST_REPORTERS:]))


def _parse_ledger(by_reporter: dict[str, list[float]], changed_at: float) -> UsageLedger:
    return UsageLedger({name: _parse_sample(*row) for name, row in by_reporter.items()}, float(changed_at))


def _parse_sample(pct: float, resets_at: float, seen_at: float, is_superseded: object) -> UsageSample:
    if not (0 <= pct <= 100 and 0 < resets_at < LATEST_TIME and 0 < seen_at < LATEST_TIME):
        raise ValueError
    return UsageSample(pct, int(resets_at), seen_at, bool(is_superseded))
