"""Which of the values that sessions report for a plan's window is the true one. Pure; times are Unix seconds.

Each process repeats what its own last reply said, undated, so the newest payload is not the newest value.
"""

from typing import NamedTuple

MOST_REPORTERS = 128


class UsageSample(NamedTuple):
    """A process's value for one window, dated by the first payload that had it."""

    pct: float
    resets_at: int
    seen_at: float
    of_earlier_plan: bool = False


class Ledger(NamedTuple):
    """One window of one config folder."""

    by_reporter: dict[str, UsageSample]
    plan_changed_at: float = 0.0

    @property
    def best(self) -> UsageSample | None:
        """Use only grows until a reset, so the latest reset wins, and then the highest percentage."""
        current = (sample for sample in self.by_reporter.values() if not sample.of_earlier_plan)
        return max(current, key=lambda seen: (seen.resets_at, seen.pct, seen.seen_at), default=None)


def record(ledger: Ledger, reporter: str, new: UsageSample, now: float) -> Ledger:
    """Saves may come out of order, so `new` can be older than what the ledger has."""
    last = ledger.by_reporter.get(reporter)
    if last and (_repeats(last, new) or is_outdated(new.seen_at, last.seen_at, now)):
        return ledger
    if is_outdated(new.seen_at, ledger.plan_changed_at, now):
        new = new._replace(of_earlier_plan=True)
    elif last and _shows_another_plan(last, new):
        ledger = _with_plan_changed(ledger, new.seen_at, now)
    return _trimmed(ledger._replace(by_reporter=ledger.by_reporter | {reporter: new}), now)


def is_outdated(moment: float, by: float, now: float) -> bool:
    """A date in the future is from before the clock was set back, and outranks nothing."""
    return moment < by <= now


def _repeats(last: UsageSample, new: UsageSample) -> bool:
    return (last.pct, last.resets_at) == (new.pct, new.resets_at)


def _shows_another_plan(last: UsageSample, new: UsageSample) -> bool:
    """An upgrade, or another account. A fall into the next window, after the reset, is neither."""
    was_reset = last.resets_at <= new.seen_at and last.resets_at < new.resets_at
    return new.resets_at < last.resets_at or (new.pct < last.pct and not was_reset)


def _with_plan_changed(ledger: Ledger, moment: float, now: float) -> Ledger:
    """The earlier values stay, so that a process that repeats one is still no news."""
    marked = {
        reporter: seen if is_outdated(moment, seen.seen_at, now) else seen._replace(of_earlier_plan=True)
        for reporter, seen in ledger.by_reporter.items()
    }
    return Ledger(marked, plan_changed_at=moment)


def _trimmed(ledger: Ledger, now: float) -> Ledger:
    """Keeps the best value, and the newest of the others whose window still runs."""
    best = ledger.best
    wanted = [
        (name, seen) for name, seen in ledger.by_reporter.items() if seen is best or seen.resets_at > now
    ]
    wanted.sort(key=lambda pair: (pair[1] is best, pair[1].seen_at))
    return ledger._replace(by_reporter=dict(wanted[-MOST_REPORTERS:]))
