"""What the mod costs an idle Claude Code, with and without a ringdeck. All are measured side by side."""

import contextlib
import statistics
import time

import psutil

from tests.bench.measure import Result, percent_of_a_core
from tests.conformance.lab import Lab
from tests.harness.world import World, until

SETTLE = 75  # a session is not idle in its first minute, least of all with a mod
SECONDS = 50  # two of its slowest tries
SESSIONS = 3
MOST_ADDED = 0.1  # percent of a core


def mod():
    with contextlib.ExitStack() as stack:
        labs = {}
        for name in ("no mod", "no ringdeck", "a ringdeck"):
            labs[name] = Lab(stack.enter_context(contextlib.closing(World())))
            stack.callback(labs[name].close)
            if name != "no mod":
                labs[name].world.ringdeck("control", "install")
        labs["a ringdeck"].world.plug()
        run = labs["a ringdeck"].world.start("run", "--debug")
        sessions = {(name, number): lab.start() for number in range(SESSIONS) for name, lab in labs.items()}
        pids = sorted(sessions["a ringdeck", number].pid for number in range(SESSIONS))
        until(lambda: f"Mods are connected in the processes {pids}" in run.log)
        time.sleep(SETTLE)
        processes = {key: psutil.Process(claude.pid) for key, claude in sessions.items()}
        costs = percent_of_a_core(processes, lambda: time.sleep(SECONDS))
        resident = psutil.Process(run.pid).memory_info().rss / 1e6

    cost = {name: statistics.mean(costs[name, number] for number in range(SESSIONS)) for name in labs}
    for name in ("a ringdeck", "no ringdeck"):
        added = cost[name] - cost["no mod"]
        figure = f"{added:+.3f}% of a core, on the {cost['no mod']:.3f}% of a session with none"
        yield Result(f"the idle mod, with {name}", figure, f"+{MOST_ADDED}%", added <= MOST_ADDED)
    yield Result("  memory of that ringdeck", f"{resident:.0f} MB", "60 MB", resident <= 60)
