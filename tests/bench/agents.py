"""What other agents cost: 15 sessions of mixed agents, idle and busy, and a rollout of any size."""

import contextlib
import time
from functools import partial

from ringdeck.base.files import MB
from ringdeck.sources.codex.rollout import RolloutFollower
from tests.bench.busy import add_reply, against_bare_reader, reply_in_turn
from tests.bench.desks import OnDeck, desk, warm_up
from tests.bench.idle import SECONDS, listing_share, start_baseline
from tests.bench.measure import Result, medians, percent_of_a_core
from tests.harness import other_agents as codex
from tests.harness.other_agents import Codex, StatusWriter
from tests.harness.pixels import has_arc
from tests.harness.world import World, until

EACH = 5  # sessions of Claude Code, of Codex, and with a status file
BUSY_SECONDS = 12


def step(tokens, text):
    return codex.call("a") + codex.output("a", text) + codex.count(tokens)


def mixed():
    with desk(EACH, real_claude=True) as world, desk(3 * EACH) as plain:
        run = OnDeck(world, terminal=False)
        threads = [Codex(world, folder=f"codex-{n}").hold(codex.turn(73_600)) for n in range(EACH)]
        gauge = {"tokens_used": 100_000, "tokens_total": 400_000}
        writers = [StatusWriter(world, folder=f"pi-{n}", **gauge) for n in range(EACH)]
        until(lambda: all(has_arc(run.deck, key, "green", 25) for key in range(EACH, 3 * EACH)))
        bare = start_baseline(plain, "bare_watcher")
        warm_up()
        warm_up()
        processes = {"mixed": run.process, "bare": bare}
        idle = percent_of_a_core(processes, lambda: time.sleep(SECONDS))
        total = idle["mixed"] + listing_share(world, run.process, idle["mixed"])
        figure = f"{total:.3f}% of a core, {total / idle['bare']:.1f}× the bare watcher's {idle['bare']:.3f}%"
        yield Result("idle CPU, 15 mixed sessions", figure, "8×", total <= 8 * idle["bare"])

        reader = start_baseline(plain, "bare_reader")
        replies = []
        for session in world.sessions + plain.sessions:
            session.register(status="busy")
            replies.append(partial(add_reply, session))
        for thread, writer in zip(threads, writers, strict=True):
            thread.append(codex.event("task_started"))
            replies.append(lambda tokens, text, thread=thread: thread.append(step(tokens // 2, text)))
            replies.append(lambda tokens, _, writer=writer: writer.write(state="working", tokens_used=tokens))
        reply_in_turn(replies, 3)
        processes = {"run": run.process, "bare": reader}
        busy = percent_of_a_core(processes, lambda: reply_in_turn(replies, BUSY_SECONDS))
    yield against_bare_reader("CPU, 15 busy mixed sessions", busy, 2.5)


def rollout():
    """One turn that has gone on for the whole file, which is the worst case."""
    steps = b"".join(step(50_000, "x" * length) for length in (300, 2_000, 60_000))
    megabyte = steps * (MB // len(steps) + 1)
    with contextlib.closing(World()) as world:
        for size in (1, 500):
            with (world.home / str(size)).open("wb") as file:
                file.writelines(
                    [codex.record("session_meta"), codex.event("task_started"), *[megabyte] * size]
                )

        def read(size):
            found = RolloutFollower(world.home / str(size)).read(0)
            assert (found.tokens, found.state) == (50_000, "working")

        ms = medians({size: lambda size=size: read(size) for size in (1, 500)}, rounds=40)
    figure = f"{ms[500]:.2f} ms, {ms[500] / ms[1]:.2f}× the {ms[1]:.2f} ms of 1 MB"
    yield Result("first reading of a 500 MB rollout", figure, "2×", ms[500] <= 2 * ms[1])
