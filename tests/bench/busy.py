"""What `ringdeck run` costs while sessions are at work."""

import contextlib
import itertools
import os
import random
import statistics
import time
import uuid
from functools import partial

from tests.bench.desks import OnDeck, desk, warm_up
from tests.bench.idle import start_baseline
from tests.bench.measure import Result, cpu_seconds, percent_of_a_core
from tests.harness.records import lines, reply
from tests.harness.world import until

SECONDS = 20
RECORD_EVERY = 0.3
CLEARS = 12


def busy():
    for count, times in ((15, 1.5), (150, 1.25)):
        yield against_bare_reader(f"CPU, {count} busy sessions", busy_cost(count), times)


def against_bare_reader(what, cpu, times):
    ratio = cpu["run"] / cpu["bare"]
    figure = f"{cpu['run']:.1f}% of a core, {ratio:.1f}× the bare reader's {cpu['bare']:.2f}%"
    return Result(what, figure, f"{times}×", ratio <= times)


def busy_cost(count):
    with desk(count) as world:
        run = OnDeck(world, terminal=False)
        processes = {"run": run.process, "bare": start_baseline(world, "bare_reader")}
        for session in world.sessions:
            session.register(status="busy")
        warm_up()
        keep_busy(world.sessions, 3)
        cpu = percent_of_a_core(processes, lambda: keep_busy(world.sessions, SECONDS))
        for session in world.sessions:  # any may have the first key by now
            session.append(reply(120_000))
        until(lambda: run.first_key_shows(30))
    return cpu


def keep_busy(sessions, seconds):
    """Each writes a reply of 5 to 50 KB every 0.3 s, and nearly every one moves its ring."""
    reply_in_turn([partial(add_reply, session) for session in sessions], seconds)


def add_reply(session, tokens, text):
    session.append(reply(tokens, text=text))


def reply_in_turn(repliers, seconds):
    chance = random.Random(6)
    began = time.monotonic()
    for number, replier in enumerate(itertools.cycle(repliers)):
        due = number * RECORD_EVERY / len(repliers)
        if due > seconds:
            return
        time.sleep(max(0, began + due - time.monotonic()))
        replier(chance.randrange(20_000, 390_000), "x" * chance.randrange(5_000, 50_000))


def clear():
    with contextlib.ExitStack() as stack:
        few, many = (stack.enter_context(desk(15)) for _ in range(2))
        for number in range(3_000 - 100):
            many.write(many.claude_dir / f"projects/older-{number}/{uuid.uuid4()}.jsonl", "")
            os.utime(many.claude_dir / f"projects/older-{number}", (1, 1))
        runs = {world: OnDeck(world, terminal=False) for world in (few, many)}
        warm_up()
        warm_up()
        costs = {few: [], many: []}
        for percent in range(20, 20 + 3 * CLEARS, 3):
            before = {world: cpu_seconds(run.process) for world, run in runs.items()}
            for world in runs:
                session, new_id = world.sessions[0], str(uuid.uuid4())
                world.write(session.transcript.with_stem(new_id), lines(reply(percent * 4_000)))
                session.register(sessionId=new_id)
            time.sleep(2.5)  # with the next poll, and whatever that sets off
            for world, run in runs.items():
                assert run.first_key_shows(percent)
                costs[world].append(1000 * (cpu_seconds(run.process) - before[world]))
    small, large = statistics.mean(costs[few]), statistics.mean(costs[many])
    figure = f"{large:.1f} ms of CPU, {large / small:.2f}× the {small:.1f} ms among 100"
    yield Result("a /clear among 3,000 folders", figure, "2×", large <= 2 * small)
