"""`ringdeck run` on a virtual deck. Each part yields (what, figure, budget, whether it holds)."""

import contextlib
import json
import os
import random
import statistics
import threading
import time

import psutil

from ringdeck.base.files import MB
from ringdeck.sources.claude.sessions.roster import WHEN_QUIET
from tests.bench.short import turns
from tests.conformance.lab import use_real_claude
from tests.harness.pixels import has_arc
from tests.harness.records import prompt, reply
from tests.harness.world import RINGDECK, World, until

OLD_PROJECTS = 100


@contextlib.contextmanager
def desk(sessions, model="mk2", real_claude=False):
    """A world as after months of use, with ringdeck running on a terminal."""
    with contextlib.closing(World()) as world:
        if real_claude:
            use_real_claude(world)
        for number in range(OLD_PROJECTS):
            (world.claude_dir / f"projects/old-{number}").mkdir(parents=True)
        for number in range(sessions):
            session = world.add(f"project-{number}")
            session.append(turns(MB))
            session.tell_status_line(50_000, 13)
        deck = world.plug(model)
        controller, tty = os.openpty()
        run = world.spawn(RINGDECK, "run", env={"TERM": "xterm"}, stdout=tty, stderr=tty)
        os.close(tty)
        threading.Thread(target=drain, args=[controller], daemon=True).start()
        until(lambda: has_arc(deck, 0, "green", 13))
        time.sleep(5)
        yield world, deck, psutil.Process(run.pid)


def drain(controller):
    with contextlib.suppress(OSError):
        while os.read(controller, 65536):
            pass


def cpu_seconds(process):
    return sum(process.cpu_times()[:4])  # its own and its finished children's


def reads_during(world, work):
    """How many transcripts were read, by their access times."""
    paths = [session.transcript for session in world.sessions]
    before = [path.stat().st_atime_ns for path in paths]
    work()
    return sum(path.stat().st_atime_ns != was for path, was in zip(paths, before, strict=True))


def age_transcripts(world):
    """An access time moves only if it is older than the last change, and a future one is never older."""
    for session in world.sessions:
        os.utime(session.transcript, (1, time.time() + 3600))


def plain_loop(world, seconds=20):
    """The baseline: once a second, ask `claude` and read each transcript's last 512 KB."""
    for _ in range(seconds):
        began = time.monotonic()
        assert len(json.loads(world.call("claude", "agents", "--json").stdout)) == len(world.sessions)
        for session in world.sessions:
            with session.transcript.open("rb") as file:
                file.seek(-512 * 1024, os.SEEK_END)
                assert any(
                    b'"usage"' in line and json.loads(line) for line in reversed(file.read().splitlines())
                )
        time.sleep(max(0, began + 1 - time.monotonic()))


def percent_of_a_core(process, work):
    cpu, began = cpu_seconds(process), time.monotonic()
    work()
    return 100 * (cpu_seconds(process) - cpu) / (time.monotonic() - began)


def idle():
    # As long as the period of `claude agents`, so that exactly one of its runs is counted.
    def rest():
        time.sleep(WHEN_QUIET)

    with desk(15, real_claude=True) as (world, deck, run):
        age_transcripts(world)
        time.sleep(2)
        deck.drawn.clear()
        shares, before = [], run.cpu_times()
        reads = reads_during(world, lambda: shares.append(percent_of_a_core(run, rest)))
        images, in_claude = len(deck.drawn), sum(run.cpu_times()[2:4]) - sum(before[2:4])
        run.terminate()
        plain_reads = reads_during(
            world, lambda: shares.append(percent_of_a_core(psutil.Process(), lambda: plain_loop(world)))
        )
    cpu, plain = shares
    yield (
        "idle CPU, 15 sessions",
        f"{cpu:.2f}% of a core, {100 * in_claude / WHEN_QUIET:.2f}% of it in `claude`",
        "1%",
        cpu <= 1,
    )
    yield "  against the plain loop", f"1/{plain / cpu:.0f} of its {plain:.1f}%", "1/20", cpu <= plain / 20
    yield "  key images sent", f"{images} in {WHEN_QUIET:.0f} s", "15 a minute", images <= 30
    yield (
        "  transcripts read",
        f"{reads}; the plain loop read {plain_reads}",
        "none",
        (reads, plain_reads) == (0, 15),
    )
    with desk(150, real_claude=True) as (world, deck, run):
        tenfold, resident = percent_of_a_core(run, rest), run.memory_info().rss / 1e6
    figure = f"{tenfold:.2f}% of a core, {tenfold / cpu:.1f}× that of 15; {resident:.0f} MB"
    yield "idle CPU, 150 sessions", figure, "10×", tenfold <= 10 * cpu


def latency():
    phases, p95 = random.Random(1), {}
    for count in (15, 150):
        with desk(count) as (world, deck, _):
            waits = []
            for number in range(100):
                time.sleep(phases.uniform(0, 0.2))
                deck.drawn.clear()
                began = time.monotonic()
                world.sessions[0].append(reply(100_000 + number % 2 * 100_000))
                until(lambda: has_arc(deck, 0, "green", 25 + number % 2 * 25) and deck.drawn)  # noqa: B023
                waits.append(1000 * (max(at for at, key in deck.drawn if key == 0) - began))
        p95[count] = statistics.quantiles(waits, n=20)[-1]
        figure = f"{p95[count]:.0f} ms at p95, median {statistics.median(waits):.0f} ms"
        most = 250 if count == 15 else 10 * p95[15]
        yield (
            f"record to key, {count} sessions",
            figure,
            "250 ms" if count == 15 else "10×",
            p95[count] <= most,
        )


def memory():
    with desk(32, "xl") as (_, _, run):
        resident = run.memory_info().rss / 1e6
    yield "resident memory, 32 sessions", f"{resident:.1f} MB", "60 MB", resident <= 60


def soak(records=100_000, batch=100):
    chance, samples = random.Random(2), []
    with desk(32, "xl") as (world, deck, run):
        for number in range(records // batch):
            for session in chance.sample(world.sessions, 5):
                turn = reply(chance.randrange(20_000, 390_000)), prompt("x" * chance.randrange(3_000))
                session.append(*turn * (batch // 10))
                session.register(status=chance.choice(["busy", "idle", "waiting"]))
            if number % 5 == 0:
                chance.choice(world.sessions).end()
                world.add(f"visitor-{number}", 30_000)
            time.sleep(0.15)
            deck.drawn.clear()
            samples.append((run.memory_info().rss / 1e6, run.num_threads(), run.num_fds()))
        for session in world.sessions:
            session.append(reply(100_000))
        until(lambda: sum(has_arc(deck, key, "green", 25) for key in range(32)) == 32)
    # The first fifth warms the caches. Medians, since a run of `claude` holds threads and pipes for a moment.
    fifth = len(samples) // 5
    early, late = (
        [*map(statistics.median, zip(*part, strict=True))]
        for part in (samples[fifth : 2 * fifth], samples[-fifth:])
    )
    flat = late[0] - early[0] <= 1 and late[0] <= 60
    yield f"soak of {records:,} records", f"{early[0]:.1f} MB to {late[0]:.1f} MB", "1 MB more; 60 MB", flat
    figure = f"{early[1]:.0f} to {late[1]:.0f} threads, {early[2]:.0f} to {late[2]:.0f} descriptors"
    yield "  threads and descriptors", figure, "no more", late[1] <= early[1] and late[2] <= early[2]
