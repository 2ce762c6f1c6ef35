"""Each real agent goes through the same situations. Its key agrees with its screen, and `notify` is exact."""

import json
import time

import pytest

from tests.conformance.drivers import ClaudeDriver, CodexDriver
from tests.conformance.extension_drivers import OpenCode1Driver, OpenCode2Driver, PiDriver
from tests.conformance.situations import SITUATIONS
from tests.harness.world import until

pytestmark = pytest.mark.conformance

DRIVERS = {
    "claude": ClaudeDriver,
    "codex": CodexDriver,
    "opencode1": OpenCode1Driver,
    "opencode2": OpenCode2Driver,
    "pi": PiDriver,
}


@pytest.mark.parametrize("agent", DRIVERS)
def test_its_key_says_what_is_true_in_each_situation(request, world, agent):
    notifications = world.recorder("tell")
    world.write(world.config, 'notify = ["tell", "{why}"]')
    driver = DRIVERS[agent](request)
    deck = world.plug()
    world.start("run")
    until(lambda: deck.keys, 60)  # nothing notifies of what happened before it started
    watch = world.watch()
    due = []

    def agrees(outcome):
        time.sleep(0.1)
        rows = watch.status["sessions"]
        is_true = len(rows) == 1 and has_fields(rows[0], outcome.row)
        return is_true and notifications() == due and driver.shown() == outcome.screen

    for situation, steps in SITUATIONS.items():
        if not all(hasattr(driver, step) for step, _ in steps):
            continue
        for step, usual in steps:
            outcome = driver.differences.get(step, usual)
            due += [[outcome.notifies]] if outcome.notifies else []
            try:
                getattr(driver, step)()
                until(lambda outcome=outcome: agrees(outcome), 60)
            except AssertionError as error:
                told = f"{json.dumps(watch.status)}\nnotified of {notifications()}, not {due}"
                error.add_note(f"{situation}, {step}: {outcome}\n{told}\n{driver.terminal.screen()}")
                raise
    assert watch.status["problems"] == []


def has_fields(row, fields):
    return all(value(row[name]) if callable(value) else row[name] == value for name, value in fields.items())
