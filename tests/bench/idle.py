"""What ringdeck costs while nothing happens. The subjects and the bare watcher are measured side by side."""

import contextlib
import os
import sys
import time

import psutil

from ringdeck.sources.claude.sessions.agents import AFTER_CHANGE, WHEN_QUIET
from tests.bench import baselines
from tests.bench.desks import OnDeck, desk, in_app, warm_up
from tests.bench.measure import Result, cpu_seconds, percent_of_a_core
from tests.harness.world import until

SECONDS = 60  # one slow refresh of the keys
PLAIN_LOOP_SECONDS = 20
LISTINGS = 4


def idle():
    with contextlib.ExitStack() as stack:
        worlds = {
            name: stack.enter_context(desk(count, real_claude=True))
            for name, count in (("run", 15), ("plugin", 15), ("many", 150))
        }
        subjects = {
            "run": OnDeck(worlds["run"]),
            "plugin": stack.enter_context(in_app(worlds["plugin"])),
            "many": OnDeck(worlds["many"]),
        }
        processes = {name: subject.process for name, subject in subjects.items()}
        bare = start_baseline(worlds["run"], "bare_watcher")
        age_transcripts(worlds["run"])
        warm_up()
        warm_up()

        accessed = access_times(worlds["run"])
        sent = {name: subject.images_sent for name, subject in subjects.items()}
        resting = percent_of_a_core(processes | {"bare": bare}, lambda: time.sleep(SECONDS))
        images = {name: subject.images_sent - sent[name] for name, subject in subjects.items()}
        reads = len(access_times(worlds["run"]) - accessed)
        resident = processes["many"].memory_info().rss / 1e6
        assert bare.status() != psutil.STATUS_ZOMBIE

        plain_loop = start_baseline(worlds["run"], "plain_loop")
        warm_up()
        plain = percent_of_a_core({"plain": plain_loop}, lambda: time.sleep(PLAIN_LOOP_SECONDS))["plain"]
        assert plain_loop.status() != psutil.STATUS_ZOMBIE
        plain_loop.terminate()
        plain_reads = len(access_times(worlds["run"]) - accessed)

        listing = {name: listing_share(worlds[name], processes[name], resting[name]) for name in subjects}

    total = {name: resting[name] + listing[name] for name in subjects}
    for name, what in (("run", "idle CPU, 15 sessions"), ("plugin", "idle CPU, the plugin")):
        figure = f"{total[name]:.3f}% of a core, {listing[name]:.3f}% of it for `claude agents`"
        yield Result(what, figure, "1%", total[name] <= 1)
        times = total[name] / resting["bare"]
        yield Result("  against a bare watcher", f"{times:.1f}× its {resting['bare']:.3f}%", "8×", times <= 8)
        part = plain / total[name]
        yield Result("  against the plain loop", f"1/{part:.0f} of its {plain:.1f}%", "1/50", part >= 50)
        yield Result("  key images sent", f"{images[name]} in {SECONDS} s", "15 a minute", images[name] <= 15)
    figure = f"{reads}; the plain loop read {plain_reads}"
    yield Result("idle transcripts read", figure, "none", (reads, plain_reads) == (0, 15))
    times = total["many"] / total["run"]
    figure = f"{total['many']:.3f}% of a core, {times:.1f}× that of 15; {resident:.0f} MB"
    yield Result("idle CPU, 150 sessions", figure, "10×", times <= 10)


def start_baseline(world, name):
    return psutil.Process(world.spawn(sys.executable, baselines.__file__, name, world.claude_dir).pid)


def listing_share(world, process, resting):
    """A listing's cost, spread over its period. A session comes or goes for it, whose cost is left in."""
    before = cpu_seconds(process)
    began = time.monotonic()
    for number in range(LISTINGS):
        in_children = process.cpu_times()[2:4]
        if number % 2:
            world.sessions[-1].end()
        else:
            world.add("visitor")
        until(lambda was=in_children: process.cpu_times()[2:4] != was, 10 * AFTER_CHANGE)
    time.sleep(0.5)
    seconds = cpu_seconds(process) - before - resting / 100 * (time.monotonic() - began)
    return 100 * seconds / LISTINGS / WHEN_QUIET


def access_times(world):
    return {(session.id, session.transcript.stat().st_atime_ns) for session in world.sessions}


def age_transcripts(world):
    """An access time moves only if it is older than the last change, and a future one is never older."""
    for session in world.sessions:
        os.utime(session.transcript, (1, time.time() + 3600))
