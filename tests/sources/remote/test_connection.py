"""Connections through `via`, with a local shell as the other machine. tests/system has the real sshd."""

import json
import shlex
import sys

import pytest

from ringdeck.model.report import Report
from ringdeck.sources.remote import wire
from tests.harness.records import reply
from tests.harness.system import WINE
from tests.harness.values import session
from tests.harness.world import RINGDECK, until

needs_fork = pytest.mark.skipif(WINE, reason="under Wine, sh cannot start a program and then go on")
ROW = json.loads(wire.encode(Report((session(1, "far"),))))["sessions"][0]


def status_line(*rows, schema=1):
    return json.dumps(
        {"problems": [], "sessions": rows, "schema": schema, "agent_usage": [], "added_later": 1}
    )


def remote(world, command, rules=""):
    via = ["env", f"CLAUDE_CONFIG_DIR={world.home}/far"]
    world.write(
        world.config,
        f'[[remote]]\nhost = "wsl"\nvia = {json.dumps(via)}\ncommand = {json.dumps(command)}\n{rules}',
    )


@needs_fork
def test_the_far_side_does_not_follow_its_own_remotes(world):
    far = world.add("far", 100_000, claude_dir=world.home / "far")
    remote(world, shlex.quote(RINGDECK.with_suffix("").as_posix()))
    watch = world.watch()
    watch.shows(host="wsl", pct_used=25)
    far.append(reply(200_000))
    watch.shows(host="wsl", pct_used=50)
    assert (len(watch.status["sessions"]), watch.status["problems"]) == (1, [])


def test_a_banner_is_skipped_and_a_local_window_rule_does_not_apply(world):
    line = shlex.quote(status_line(ROW))
    remote(
        world,
        f"echo Welcome; printf 'no line end'; echo {line}; sleep 60",
        '[[key]]\nname = "*"\nwindow = "1M"',
    )
    assert world.status()["sessions"] == [ROW | {"host": "wsl"}]


def test_a_connection_that_ends_goes_stale_and_is_tried_again(world):
    remote(world, f"echo {shlex.quote(status_line(ROW))}; while [ ! -e cut ]; do sleep 0.1; done")
    watch = world.watch()
    watch.shows(stale=False)
    cut = world.write(world.home / "cut", "")
    assert watch.shows(stale=True)["pct_used"] is None
    cut.unlink()
    assert watch.shows(stale=False)["pct_used"] == 35


@pytest.mark.skipif(sys.platform == "win32", reason="there is no setsid")
def test_a_connection_that_ends_while_its_child_holds_the_pipe_goes_stale_and_is_tried_again(world):
    stay = f"import os, time; os.setsid()\nwhile os.path.exists('{world.home}'): time.sleep(0.2)"
    world.program(
        "via", f'{sys.executable} -c "{stay}" &\necho >> tries; echo {shlex.quote(status_line(ROW))}'
    )
    world.write(world.config, '[[remote]]\nhost = "wsl"\nvia = ["via"]')
    watch = world.watch()
    watch.shows(host="wsl", stale=True)
    until(lambda: len((world.home / "tries").read_text()) > 1)
    problems = {problem for line in watch.out for problem in json.loads(line)["problems"]}
    assert problems == {"wsl: the connection ended (exit code 0)."}  # and not for its silence, much later


def test_a_silent_connection_holds_up_no_local_session(world):
    remote(world, "sleep 60")
    local = world.add("near", 100_000)
    watch = world.watch()
    watch.shows(pct_used=25)
    local.append(reply(200_000))
    watch.shows(pct_used=50)
    assert watch.status["problems"] == []  # so this was before the connection had been given up


@pytest.mark.parametrize(
    ("command", "words"),
    [
        pytest.param("/nowhere/ringdeck", "ringdeck is not found there", marks=needs_fork),
        ("echo 'Permission denied' >&2; exit 255", "Permission denied"),
        (f"echo '{status_line(schema=2)}'; sleep 60", "schema 2"),
    ],
)
def test_a_failing_connection_is_a_problem_and_fails_doctor(world, command, words):
    remote(world, command)
    assert words in world.status()["problems"][0]
    assert words in world.ringdeck("doctor", "--all", code=1).stdout


def test_a_connection_removed_from_the_config_goes(world):
    remote(world, f"echo {shlex.quote(status_line(ROW))}; sleep 60")
    watch = world.watch()
    watch.shows(host="wsl")
    world.config.write_text("")
    until(lambda: watch.status["sessions"] == watch.status["problems"] == [])


def test_a_bad_row_costs_only_itself_and_new_values_are_taken_with_care():
    rows = (
        ROW | {"pct_used": 250},
        ROW | {"host": "third"},
        ROW | {"state": "napping", "window_source": "oracle"},
    )
    report = wire.decode_from("devbox", status_line(*rows).encode())
    assert [(each.state, each.reading.window_source) for each in report.sessions] == [("unknown", "default")]
    assert "pct_used" in str(report.problems[0])
