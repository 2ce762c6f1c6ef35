"""What the board costs as sessions multiply: for a newcomer among long names, and for a reply."""

import itertools
import random

from ringdeck.model.session import State
from tests.bench.measure import Result, medians
from tests.harness.desk import Desk, deck
from tests.harness.values import session

WORDS = ("storefront", "checkout", "payments", "gateway", "login", "redirect", "retry", "handler", "search")


def long_named(pid):
    words = random.Random(pid).sample(WORDS, 5)
    return session(pid, "-".join([*words[:3], f"ticket{pid}", *words[3:]]))


def arrivals_among(count):
    others = [long_named(pid) for pid in range(1, count + 1)]
    desk = Desk(*others, devices=[deck("mk2")])
    pids = itertools.count(count + 1)
    return lambda: desk.show(*others, long_named(next(pids)))


def replies_among(count):
    sessions = [session(pid, state=State.WORKING) for pid in range(1, count + 1)]
    desk = Desk(*sessions, devices=[deck("mk2")])
    replies = itertools.cycle([session(1, tokens=tokens, state=State.WORKING) for tokens in (40_000, 80_000)])
    return lambda: desk.show(next(replies), *sessions[1:])


def names():
    ms = medians({count: arrivals_among(count) for count in (30, 300)}, rounds=30)
    ratio = ms[300] / ms[30]
    figure = f"{ratio:.1f}×: {ms[300]:.1f} ms, against {ms[30]:.1f} ms among 30"
    yield Result("a new session among 300 long names", figure, "10×", ratio <= 10)

    ms = medians({count: replies_among(count) for count in (15, 150)}, rounds=500)
    ratio = ms[150] / ms[15]
    figure = f"{ratio:.2f}×: {ms[150]:.2f} ms, against {ms[15]:.2f} ms among 15"
    yield Result("the board, for a reply among 150", figure, "1.5×", ratio <= 1.5)
