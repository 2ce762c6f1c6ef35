"""`ringdeck run` and the plugin while sessions are busy."""

import random
import statistics
import time
from functools import partial

from tests.bench.desks import OnDeck, desk, in_app, warm_up
from tests.bench.measure import Result, percent_of_a_core
from tests.harness.pixels import has_arc
from tests.harness.records import prompt, reply
from tests.harness.world import until

APPENDS = 100
BUSY_SECONDS = 20


def latency():
    with desk(15) as world:
        few, figure = record_to_key(world, OnDeck(world))
    yield Result("record to key, 15 sessions", figure, "30 ms", few <= 30)
    with desk(15) as world, in_app(world) as plugin:
        p95, figure = record_to_key(world, plugin, apart=0.1)  # it sends a key at most ten a second
    yield Result("record to key, the plugin", figure, "30 ms", p95 <= 30)
    with desk(150) as world:
        many, figure = record_to_key(world, OnDeck(world))
    yield Result(
        "record to key, 150 sessions", f"{figure}; {many / few:.1f}× that of 15", "10×", many <= 10 * few
    )


def record_to_key(world, subject, apart=0.0):
    """The 95th percentile in milliseconds, and the figure to print."""
    phases = random.Random(1)
    waits = []
    warm_up()
    for number in range(APPENDS):
        time.sleep(apart + phases.uniform(0, 0.2))
        tokens = 60_000 + number * 1_000  # so that no picture is one that was drawn before
        tokens += number % 2 * 80_000
        record = reply(tokens)
        began = time.monotonic()
        world.sessions[0].append(record)
        time.sleep(0.03)  # reading pixels meanwhile would hold up this process's own stand-ins
        until(partial(subject.first_key_shows, round(tokens / 4_000)))
        waits.append(1000 * (until(lambda: subject.first_key_arrivals)[-1] - began))
    assert min(waits) > 0
    p95 = statistics.quantiles(waits, n=20)[-1]
    return p95, f"{p95:.1f} ms at p95, median {statistics.median(waits):.1f} ms"


def terminal():
    chance = random.Random(3)

    def keep_busy():
        """Each session replies about once a second."""
        ends_at = time.monotonic() + BUSY_SECONDS
        while time.monotonic() < ends_at:
            for session in chance.sample(world.sessions, 3):
                session.append(reply(chance.randrange(20_000, 390_000)))
            time.sleep(0.02)

    with desk(150) as world:
        runs = {"on": OnDeck(world, serial="ON"), "off": OnDeck(world, serial="OFF", terminal=False)}
        for session in world.sessions:
            session.register(status="busy")
        warm_up()
        cpu = percent_of_a_core({name: run.process for name, run in runs.items()}, keep_busy)
    times = cpu["on"] / cpu["off"]
    figure = f"{cpu['on']:.1f}% of a core, {times:.2f}× the {cpu['off']:.1f}% with none"
    yield Result("on a terminal, 150 busy sessions", figure, "2×", times <= 2)


def memory():
    with desk(32) as world:
        run = OnDeck(world, "xl")
        warm_up()
        resident = run.process.memory_info().rss / 1e6
    yield Result("resident memory, 32 sessions", f"{resident:.1f} MB", "60 MB", resident <= 60)


def soak(records=100_000, batch=100):
    chance = random.Random(2)
    samples = []
    with desk(32) as world:
        run = OnDeck(world, "xl")
        for number in range(records // batch):
            for session in chance.sample(world.sessions, 5):
                for _ in range(batch // 10):
                    session.append(
                        reply(chance.randrange(20_000, 390_000)), prompt("x" * chance.randrange(3_000))
                    )
                session.register(status=chance.choice(["busy", "idle", "waiting"]))
            if number % 5 == 0:
                chance.choice(world.sessions).end()
                world.add(f"visitor-{number}", 30_000)
            time.sleep(0.08)
            run.deck.drawn.clear()
            process = run.process
            samples.append((process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
        for session in world.sessions:
            session.append(reply(100_000))
            session.register(status="idle")
        until(lambda: all(has_arc(run.deck, key, "green", 25) for key in range(32)))
    # The first fifth warms the caches. Medians, since a run of `claude` holds threads and pipes for a moment.
    fifth = len(samples) // 5
    early, late = (
        [*map(statistics.median, zip(*part, strict=True))]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    is_flat = late[0] - early[0] <= 2 and late[0] <= 60
    figure = f"{early[0]:.1f} MB to {late[0]:.1f} MB"
    yield Result(f"soak of {records:,} records", figure, "2 MB more; 60 MB", is_flat)
    figure = f"{early[1]:.0f} to {late[1]:.0f} threads, {early[2]:.0f} to {late[2]:.0f} descriptors"
    yield Result("  threads and descriptors", figure, "no more", late[1] <= early[1] and late[2] <= early[2])
