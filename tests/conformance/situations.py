"""The situations that every agent is taken through, and what its key must say after each step."""

import re
import time
from typing import NamedTuple

from tests.harness.world import until

GIVEN_NAME = "billing"


class Outcome(NamedTuple):
    screen: str  # what the agent itself shows: see `Driver.shown`
    row: dict  # fields of `status --json`; a function is a test of the value
    notifies: str | None = None


WORKING = Outcome("working", {"state": "working", "retrying": False})
RETRYING = Outcome("retrying", {"state": "working", "retrying": True, "error": None})
DELEGATING = Outcome("working", {"state": "working", "subagents": 1, "finished_at": None})
ASKING = Outcome("waiting", {"state": "waiting", "waiting_for": "permission"}, "waiting")
PROPOSING = Outcome("waiting", {"state": "waiting", "waiting_for": "plan"}, "waiting")
DONE = Outcome("at rest", {"state": "idle", "finished_at": bool, "background": None}, "finished")
DONE_FOR_NOW = Outcome("at rest", {"state": "idle", "finished_at": bool, "background": bool}, "finished")
AS_BEFORE = Outcome("at rest", {"state": "idle"})
STOPPED = Outcome("at rest", {"state": "idle", "finished_at": None, "retrying": False})
AT_A_LIMIT = Outcome("at rest", {"state": "error", "error": "rate_limit", "resets_at": bool}, "error")
NAMED = Outcome("at rest", {"name": GIVEN_NAME})

# Each step is a driver's method. An agent goes through the situations whose steps its driver has.
SITUATIONS = {
    "a finished turn": [("begin_turn", WORKING), ("release", DONE)],
    "an interrupt in a reply": [("begin_turn", WORKING), ("interrupt", STOPPED)],
    "an interrupt at a dialog": [("ask_permission", ASKING), ("dismiss", STOPPED)],
    "an interrupt in a retry's wait": [("fail_briefly", RETRYING), ("interrupt", STOPPED)],
    "a compaction": [
        ("begin_turn", WORKING),
        ("release", DONE),
        ("compact", WORKING),
        ("release", AS_BEFORE),
    ],
    "a subagent that outlasts the turn": [("start_subagent", DELEGATING), ("release", DONE)],
    "work that goes straight on": [("begin_goal", WORKING), ("next_turn", WORKING), ("end_goal", DONE)],
    "work that goes on later": [("watch", DONE_FOR_NOW), ("next_round", AS_BEFORE), ("end_watch", DONE)],
    "a name that the user gave": [("rename", NAMED)],
    "a plan": [("propose_plan", PROPOSING), ("approve_plan", DONE)],
    "a limit": [("meet_limit", AT_A_LIMIT), ("lift_limit", DONE)],
}


class Driver:
    """One running agent. A subclass starts it, given pytest's `request`, and has a method for each step.

    `begin_turn`, `compact`, `start_subagent` and `begin_goal` leave a reply held at the API's gate.
    `lift_limit` ends with a turn that finishes.
    """

    signs: dict  # a pattern on its screen for each of "waiting", "retrying" and "working"; the first counts
    differences: dict = {}  # by step, the outcome where the agent's is not the table's  # noqa: RUF012

    def __init__(self, terminal, api):
        self.terminal = terminal
        self.api = api

    def shown(self):
        screen = self.terminal.screen()
        return next((look for look, sign in self.signs.items() if re.search(sign, screen)), "at rest")

    def release(self):
        self.api.gate.set()

    def release_until(self, sign):
        """Lets held replies through, one at a time, until the screen shows that pattern."""

        def has_shown_it():
            self.api.gate.set()
            self.api.gate.clear()
            time.sleep(0.2)
            return re.search(sign, self.terminal.screen())

        until(has_shown_it, 60)
