"""What runs once and ends. Each part yields (what, figure, budget, whether it holds)."""

import contextlib
import statistics
import sys
import time

from ringdeck.base.files import MB
from ringdeck.base.watched import stamp_of
from ringdeck.sources.claude.transcript.reader import Transcript
from tests.harness.records import lines, prompt, reply
from tests.harness.world import RINGDECK, World

ROUNDS = 60


def turns(size):
    """Shaped like a real transcript: replies, between tool results of very different lengths."""
    block = lines(*(one for length in (300, 2_000, 60_000) for one in (reply(50_000), prompt("x" * length))))
    return block * (size // len(block) + 1)


def medians(**jobs):
    """In milliseconds. The jobs take turns, so that a busy moment slows them all alike."""
    times = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            began = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(taken) for name, taken in times.items()}


def startup():
    with contextlib.closing(World()) as world:
        session = world.add("api", 138_000)
        session.append(turns(4 * MB))
        world.write(world.config, '[[key]]\ncwd = "~/work/api"\nposition = 1')
        payload = session.payload(138_000, 35)
        hook = {"CLAUDE_CODE_SESSION_ID": session.id, "CLAUDE_PID": str(session.pid)}

        def call(*command):
            # With a timeout, subprocess would poll for the end in coarse steps.
            return lambda: world.call(*command, input=payload, env=hook, timeout=None).check_returncode()

        ms = medians(
            bare=call(sys.executable, "-c", "pass"),
            cat=call("cat"),
            statusline=call(RINGDECK, "statusline", "--", "cat"),
            context=call(RINGDECK, "context", "--json"),
        )
    for what, taken, most in (
        ("statusline -- COMMAND", ms["statusline"] - ms["cat"], 4),
        ("context", ms["context"], 12),
    ):
        ratio = taken / ms["bare"]
        yield (
            what,
            f"{taken:.1f} ms, {ratio:.1f}× a bare Python start of {ms['bare']:.1f} ms",
            f"{most}×",
            ratio <= most,
        )


def first_reading():
    with contextlib.closing(World()) as world:
        small, large = world.write(world.home / "small", turns(MB)), world.home / "large"
        with large.open("wb") as file:
            file.writelines([small.read_bytes()] * 500)

        def read(path):
            reader = Transcript()
            reader.refresh(path, stamp_of(path.stat()))
            assert reader.history.tokens == 50_000

        ms = medians(small=lambda: read(small), large=lambda: read(large))
    ratio = ms["large"] / ms["small"]
    yield (
        "first reading of 500 MB",
        f"{ms['large']:.2f} ms, {ratio:.2f}× the {ms['small']:.2f} ms of 1 MB",
        "2×",
        ratio <= 2,
    )
