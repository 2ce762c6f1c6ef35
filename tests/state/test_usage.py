import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringdeck.state.usage import MOST_REPORTERS, UsageSample, record_samples

RESET, NEXT_RESET = 5_000, 9_000


def after(*saves, now=4_000):
    """Each save is a reporter, a percentage, a reset and when its payload came."""
    ledgers = {}
    for reporter, *values in saves:
        ledgers = record_samples(ledgers, reporter, {"five_hour": UsageSample(*values)}, math.inf, now)
    return ledgers["five_hour"]


STORIES = {
    "a new session on a larger plan wins": ([("a", 57, RESET, 1), ("b", 9, RESET, 2)], (9, RESET, 2)),
    "a new session of another account wins": ([("a", 57, NEXT_RESET, 1), ("b", 9, RESET, 2)], (9, RESET, 2)),
    "a repeat is no news": ([("a", 57, RESET, 1), ("a", 57, RESET, 2)], (57, RESET, 1)),
    "another's word is news": ([("a", 57, RESET, 1), ("b", 57, RESET, 2)], (57, RESET, 2)),
    "a fall wins": ([("a", 70, RESET, 1), ("b", 80, RESET, 2), ("a", 9, RESET, 3)], (9, RESET, 3)),
    "an earlier reset wins": (
        [("a", 5, NEXT_RESET, 1), ("b", 80, NEXT_RESET, 2), ("a", 9, RESET, 3)],
        (9, RESET, 3),
    ),
    "a repeat does not undo a fall": (
        [("a", 70, RESET, 1), ("b", 80, RESET, 2), ("a", 9, RESET, 3), ("b", 80, RESET, 4)],
        (9, RESET, 3),
    ),
    "a slow save is no fall": ([("a", 50, RESET, 2), ("a", 40, RESET, 1)], (50, RESET, 2)),
    "a slow save does not undo a fall": (
        [("a", 70, RESET, 1), ("a", 9, RESET, 3), ("b", 80, RESET, 2)],
        (9, RESET, 3),
    ),
    "a slow fall keeps what came after it": (
        [("a", 70, RESET, 1), ("b", 12, RESET, 3), ("a", 9, RESET, 2)],
        (12, RESET, 3),
    ),
    "a clock that was set back blocks nothing": (
        [("a", 70, RESET, 4_500), ("b", 80, RESET, 4_500), ("a", 9, RESET, 1)],
        (9, RESET, 1),
    ),
}


@pytest.mark.parametrize(("saves", "best"), STORIES.values(), ids=STORIES)
def test_which_value_is_true(saves, best):
    assert after(*saves).best == UsageSample(*best)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 100)), min_size=1), st.randoms())
def test_growing_use_gives_the_highest_value_in_whatever_order_it_is_saved(reports, random):
    reports.sort(key=lambda report: report[1])
    saves = [(reporter, pct, RESET, moment) for moment, (reporter, pct) in enumerate(reports, 1)]
    random.shuffle(saves)
    assert after(*saves).best.pct == reports[-1][1]


def test_a_crowd_is_trimmed_and_the_newest_stays():
    ledger = after(("newest", 99, RESET, 900), *((str(n), 5, RESET, n) for n in range(2, 500)))
    assert (len(ledger.by_reporter), ledger.best.pct) == (MOST_REPORTERS, 99)
