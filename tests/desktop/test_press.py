import logging
import queue
import sys
import threading

import pytest

from ringdeck.config.values import Config
from ringdeck.desktop import actions, local
from ringdeck.desktop.terminals.context import context_of
from ringdeck.model.actions import Focus, Run
from ringdeck.model.focus import FocusObstacle, FocusOutcome, Reach
from tests.harness.pixels import has_arc
from tests.harness.terminals import can_pose, fake_xdotool
from tests.harness.values import session
from tests.harness.world import until


def failure_of(action):
    outcome = actions.perform_press(action, Config())
    assert outcome.reach is Reach.NOT_THERE
    return outcome.obstacle.cause


def python(code):
    return (sys.executable, "-c", code)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (python("import time; time.sleep(600)"), "stopped after"),
        (python("exit(4)"), "with 4"),
        (("no",), "cannot start"),
    ],
)
def test_a_command_that_fails_says_why(monkeypatch, command, words):
    monkeypatch.setattr(actions, "PRESS_TIMEOUT", 0.2 if words == "stopped after" else 60)
    assert words in failure_of(Run(command))


def test_a_tilde_is_expanded_in_the_program_alone(world):
    calls = world.recorder("raise")
    actions.perform_press(Run(("~/bin/raise", "~/kept", "{cwd}"), session(1, cwd="~/folder")), Config())
    assert calls() == [["~/kept", "~/folder"]]


def test_a_program_in_the_current_folder_is_not_run(world, monkeypatch):
    calls = world.recorder("editor")
    monkeypatch.chdir(world.bin)
    monkeypatch.setenv("PATH", ".")
    assert "not on PATH" in failure_of(Run(("editor",)))
    assert calls() == []


def test_a_value_never_becomes_an_option(world):
    calls = world.recorder("editor")
    odd = session(1, cwd="--install-extension", host="devbox")
    assert "dash" in failure_of(Run(("editor", "{cwd}"), odd))
    actions.perform_press(Run(("editor", "--in:{cwd}"), odd), Config())
    assert calls() == [["--in:--install-extension"]]


def test_a_remote_pid_is_never_looked_up_here(world):
    calls = world.recorder("xdotool")
    twin = world.add("api", env={"WINDOWID": "9"})
    assert "no longer has a [[remote]] for devbox" in failure_of(Focus(session(twin.pid, host="devbox")))
    assert calls() == []


def test_a_crash_is_logged_and_reported_without_its_message(monkeypatch, caplog):
    def crash(action, config):
        raise KeyError(action.session.title)

    monkeypatch.setattr(actions, "perform_press", crash)
    failures = queue.SimpleQueue()
    action = Focus(session(1, title="a private topic"))
    with caplog.at_level(logging.ERROR):
        actions.start_press(action, Config(), failures.put)
        ended = failures.get(timeout=30)
    assert (ended.action, ended.outcome.obstacle.cause) == (action, "the press crashed with KeyError")
    assert "The press thread failed with KeyError" in caplog.text
    assert "private" not in caplog.text


@can_pose
def test_a_slow_press_neither_takes_the_keyboard_back_from_a_later_one_nor_reports(world, monkeypatch):
    raised = fake_xdotool(world)
    slow, quick = (session(world.add(name, env={"WINDOWID": name}).pid) for name in "89")
    has_begun, may_go_on, ended = threading.Event(), threading.Event(), []

    def look_slowly(pid, *rest):
        if pid == slow.pid:
            has_begun.set()
            may_go_on.wait(30)
        return context_of(pid, *rest)

    monkeypatch.setattr(local, "context_of", look_slowly)
    actions.start_press(Focus(slow), Config(), ended.append)
    has_begun.wait(30)
    actions.start_press(Focus(quick), Config(), ended.append)
    until(lambda: ended)
    may_go_on.set()
    until(lambda: all(thread.name != "press" for thread in threading.enumerate()))
    assert (raised(), [one.action.session for one in ended]) == ([9], [quick])


def test_presses_in_flight_are_capped_and_their_room_comes_back(monkeypatch):
    begun = []
    thaw = threading.Event()
    failures = queue.SimpleQueue()

    def hang(action, config):
        begun.append(action)
        thaw.wait(60)
        return FocusOutcome(Reach.NEAR, FocusObstacle("thawed"))

    def press():
        actions.start_press(
            Run(("x",)),
            Config(),
            lambda failed: failures.put((failed.outcome.obstacle.cause, threading.current_thread())),
        )

    monkeypatch.setattr(actions, "perform_press", hang)
    for _ in range(actions.MOST_IN_FLIGHT):
        press()
    until(lambda: len(begun) == actions.MOST_IN_FLIGHT)
    press()
    cause, thread = failures.get(timeout=30)
    assert (cause, len(begun)) == ("8 earlier presses are still running", 8)
    assert thread is not threading.current_thread()

    thaw.set()
    assert {failures.get(timeout=30)[0] for _ in range(8)} == {"thawed"}
    press()
    assert failures.get(timeout=30)[0] == "thawed"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such folder names")
@pytest.mark.parametrize(
    ("folder", "in_table"),
    [
        ('$(touch x); "a" [bold]', '$(touch x); "a" [bold]'),
        ("\x1b[31mred", "\\x1b[31mred"),
        ("{pid}", "{pid}"),
    ],
)
def test_a_hostile_folder_name_stays_text(world, folder, in_table):
    calls = world.recorder("editor")
    hostile = world.add(folder, 100_000)
    world.write(
        world.config, '[[key]]\nname = "*"\npress = ["editor", "{cwd}", "{pid}:{session_id}:{host}:{x}"]'
    )
    deck = world.plug()
    world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)
    assert until(calls) == [[str(hostile.cwd), f"{hostile.pid}:{hostile.id}::{{x}}"]]
    assert not list(world.home.rglob("x"))
    for command in ("status", "doctor --all"):
        printed = world.ringdeck(*command.split()).stdout
        assert in_table in printed
        assert "\x1b" not in printed
