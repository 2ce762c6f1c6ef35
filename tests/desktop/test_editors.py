"""What a press does with the answers of the editor's extension, and without it."""

import os
from unittest import mock

import pytest

from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press, predict_focus
from ringdeck.desktop.terminals import editors, steps
from ringdeck.desktop.terminals.route import OVERTAKEN, FocusAttempt
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from tests.harness.editors import IN_EDITOR, editor_window, new_socket
from tests.harness.terminals import can_pose, fake_xdotool, pose_in_terminal, posix_only
from tests.harness.values import session

pytestmark = posix_only


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(steps, "MOVE_TIMEOUT", 0)
    monkeypatch.setattr(editors, "_NOTICE_TIME", 0.001)


def press(pid, **fields):
    return perform_press(Focus(session(pid, **fields)), Config())


def test_only_the_window_that_has_the_terminal_shows_it_and_not_for_a_prediction(world):
    others = [world.recorder(name) for name in ("code", "wezterm", "tmux", "xdotool")]
    inherited = {"WEZTERM_PANE": "3", "WINDOWID": "9", "TMUX": "/t,1,0", "TMUX_PANE": "%1"}
    pid = world.add("api", env=IN_EDITOR | inherited).pid
    # Were these tests run in tmux, it would be the session's true ancestor.
    no_ancestors = mock.patch("psutil.Process.parents", return_value=[])
    with (
        no_ancestors,
        editor_window(pid) as shown,
        editor_window(1) as other,
        editor_window(pid, True) as far,
    ):
        predicted = predict_focus(session(pid), Config())
        assert (predicted.reach, predicted.through, shown) == (Reach.THERE, ("Kiro",), [])
        assert (press(pid), len(shown), other, far) == (predicted, 1, [], [])
    assert not any(calls() for calls in others)


@can_pose
@pytest.mark.parametrize("entrypoint", ["cli", "claude-vscode"])
def test_without_the_extension_no_folder_is_opened_and_a_window_of_the_editor_is_near(world, entrypoint):
    opened, raised = world.recorder("code"), fake_xdotool(world)
    pid, window = pose_in_terminal(world, "claude", env=IN_EDITOR, terminal="devin-desktop")
    outcome = press(pid, entrypoint=entrypoint)
    assert (outcome.reach, opened(), raised()) == (Reach.NEAR, [], [window])
    assert "ringdeck editor install" in outcome.obstacle.fix


@can_pose
@pytest.mark.parametrize(("ours", "tried"), [("8", "98"), ("9", "9")])
def test_a_window_that_cannot_raise_itself_is_looked_for_among_the_editors(world, ours, tried):
    def raised():
        return "".join(call[1] for call in calls() if call[0] == "windowactivate")

    calls = world.recorder("xdotool", then="case $1 in search) echo 7 8 9 ;; *) echo 0 ;; esac")
    pid, _ = pose_in_terminal(world, "claude", env=IN_EDITOR, terminal="code")
    with editor_window(pid, is_focused=lambda: raised().endswith(ours)):
        assert (press(pid).reach, raised()) == (Reach.THERE, tried)


@can_pose
def test_the_search_among_the_editors_windows_ends_at_a_later_press(world):
    def has_keyboard():
        if shown:
            FocusAttempt(moves=True)
        return False

    raised = fake_xdotool(world)
    pid, _ = pose_in_terminal(world, "claude", env=IN_EDITOR, terminal="code")
    with editor_window(pid, is_focused=has_keyboard) as shown:
        assert (press(pid).obstacle, raised()) == (OVERTAKEN, [])


def test_on_macos_the_editors_app_is_brought_to_the_front(world):
    opened = world.recorder("open")
    pid = world.add("api", env=IN_EDITOR | {"__CFBundleIdentifier": "dev.kiro"}).pid
    with editor_window(pid, is_focused=lambda: bool(opened())):
        assert (press(pid).reach, opened()) == (Reach.THERE, [["-b", "dev.kiro"]])


@pytest.mark.parametrize(
    ("env", "answer", "reach", "words"),
    [
        ({}, {"is_focused": lambda: False}, Reach.NOT_THERE, "Kiro kept its window behind"),
        ({}, {"is_shown": False}, Reach.NOT_THERE, "Kiro kept its window behind"),
        ({}, {"is_focused": lambda: False, "is_in_browser": True}, Reach.NEAR, "no page raise itself"),
        ({"WAYLAND_DISPLAY": "unknown"}, {"is_focused": lambda: False}, Reach.NEAR, "no way to raise"),
        ({}, {"is_terminal": False}, Reach.NEAR, "pick a conversation"),
    ],
)
def test_it_is_there_only_if_the_window_has_the_keyboard_in_that_terminal(world, env, answer, reach, words):
    pid = world.add("api", env=IN_EDITOR | env).pid
    with editor_window(pid, **answer) as shown:
        outcome = press(pid)
    assert (outcome.reach, words in outcome.obstacle.cause, len(shown)) == (reach, True, 1)


@can_pose
def test_a_program_between_the_session_and_the_editors_terminal_is_not_passed_over(world):
    pid, between = pose_in_terminal(world, "claude", env=IN_EDITOR, terminal="nvim")
    with editor_window(between):
        assert press(pid).reach is not Reach.THERE


def test_a_window_that_hangs_is_passed_over_and_a_dead_ones_socket_is_removed(world, monkeypatch):
    monkeypatch.setattr(editors, "ANSWER_TIMEOUT", 0.3)
    new_socket().close()
    pid = world.add("api", env=IN_EDITOR).pid
    with new_socket(), editor_window(pid):
        assert (press(pid).reach, len(os.listdir(editors.socket_folder()))) == (Reach.THERE, 2)
