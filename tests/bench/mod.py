"""What the mod costs Claude Code, at rest and in a turn. All are measured side by side."""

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
TURNS = 20
NONE, NUMBERS, ALONE, LINKED = "no mod", "numbers only", "consents, no ringdeck", "consents, a ringdeck"
PARTS = {NONE: (), NUMBERS: ("mod",), ALONE: ("answer", "control"), LINKED: ("answer", "control")}
# A real turn takes seconds, and varies by far more. The consents double the hooks that a turn passes.
MOST_ADDED_MS = {NUMBERS: 12, LINKED: 25}


@contextlib.contextmanager
def side_by_side(start):
    """Yields some sessions of each kind, and the ringdeck that the last kind is linked to."""
    with contextlib.ExitStack() as stack:
        labs = {}
        for name, parts in PARTS.items():
            labs[name] = Lab(stack.enter_context(contextlib.closing(World())))
            stack.callback(labs[name].close)
            for part in parts:
                labs[name].world.ringdeck(part, "install")
        labs[LINKED].world.plug()
        run = labs[LINKED].world.start("run", "--debug")
        sessions = {(name, number): start(lab) for number in range(SESSIONS) for name, lab in labs.items()}
        until(lambda: f"{SESSIONS} sessions are linked" in run.log)
        until(lambda: len(list(labs[NUMBERS].world.state.glob("snapshots/mod.*.json"))) == SESSIONS)
        yield sessions, run


def means(figures):
    return {name: statistics.mean(figures[name, number] for number in range(SESSIONS)) for name in PARTS}


def mod():
    with side_by_side(Lab.start) as (sessions, run):
        time.sleep(SETTLE)
        processes = {key: psutil.Process(claude.pid) for key, claude in sessions.items()}
        cost = means(percent_of_a_core(processes, lambda: time.sleep(SECONDS)))
        resident = psutil.Process(run.pid).memory_info().rss / 1e6

    for name in (NUMBERS, ALONE, LINKED):
        added = cost[name] - cost[NONE]
        figure = f"{added:+.3f}% of a core, on the {cost[NONE]:.3f}% of a session with none"
        yield Result(f"the idle mod: {name}", figure, f"+{MOST_ADDED}%", added <= MOST_ADDED)
    yield Result("  memory of that ringdeck", f"{resident:.0f} MB", "60 MB", resident <= 60)


def mod_turn():
    """A turn of two replies and a command, from an API that answers at once, as Claude Code times it."""
    with side_by_side(Lab.start_in_editor) as (sessions, _):
        for _ in range(TURNS):
            for editor in sessions.values():
                editor.lab.api.calls["nothing"] = ("Bash", {"command": "true"})
                editor.say("@use=20000 @call:nothing")
                time.sleep(0.3)  # or its mod would save during the next session's turn
        medians = {
            key: statistics.median(result["duration_ms"] for result in editor.heard("result"))
            for key, editor in sessions.items()
        }

    took = means(medians)
    without = [medians[NONE, number] for number in range(SESSIONS)]
    for name, most in MOST_ADDED_MS.items():
        added = took[name] - took[NONE]
        figure = f"{added:+.1f} ms, on the {min(without):.0f} to {max(without):.0f} ms of sessions with none"
        yield Result(f"a turn: {name}", figure, f"+{most} ms", added <= most)
