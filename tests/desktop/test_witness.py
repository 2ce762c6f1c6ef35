"""What a session says of the keyboard decides a press. tests/conformance has the real Claude Code."""

import pytest

from ringdeck.config.values import Config
from ringdeck.desktop import actions, witness
from ringdeck.desktop.terminals.route import OVERTAKEN, FocusAttempt
from ringdeck.model.actions import Focus
from ringdeck.model.focus import FocusObstacle, FocusOutcome, Reach
from ringdeck.model.session import Keyboard
from tests.desktop.test_remote_focus import far  # noqa: F401 (a fixture)
from tests.harness.snapshots import save_as_the_mod
from tests.harness.terminals import can_pose, fake_xdotool, pose_as
from tests.harness.values import session

THERE, NEAR, NOT_THERE = Reach


@pytest.mark.parametrize(
    ("by_steps", "answers", "reach"),
    [
        (THERE, [False, False, True], THERE),
        (NEAR, [False, True], THERE),
        (NOT_THERE, [True], THERE),
        (THERE, [False], NOT_THERE),
        (NEAR, [False], NEAR),
        (THERE, [None], THERE),
        (NEAR, [None], NEAR),
    ],
)
def test_the_session_outranks_the_steps(monkeypatch, by_steps, answers, reach):
    monkeypatch.setattr(witness, "_ARRIVES_WITHIN", 60 if answers[-1] else 0)
    before = FocusOutcome(by_steps, None if by_steps is THERE else FocusObstacle("a doubt"))
    after = witness.witnessed(before, iter(answers).__next__)
    assert (after.reach, after.obstacle is None) == (reach, reach is THERE)


def test_a_press_that_a_later_one_overtakes_is_no_failure(world, monkeypatch):
    def later_press(pid):
        FocusAttempt(moves=True)
        return False

    monkeypatch.setattr(witness, "_ARRIVES_WITHIN", 0)
    monkeypatch.setattr("ringdeck.desktop.local.has_keyboard", later_press)
    pressed = session(world.add("api").pid, keyboard=Keyboard(False, None))
    assert actions.perform_press(Focus(pressed), Config()).obstacle == OVERTAKEN


@can_pose
def test_a_session_on_another_machine_is_asked_once_this_side_has_moved(world, far):  # noqa: F811
    train = far.add("train", env={"SSH_CONNECTION": "10.0.0.1 50000 10.0.0.2 22"})
    save_as_the_mod(train, None, has_keyboard=True)
    assert "no terminal here is connected" in world.ringdeck("focus", "train", code=1).stderr

    pose_as(world, "ssh", "devbox", env={"WINDOWID": "2"})
    fake_xdotool(world)
    snapshot = far.state / f"snapshots/mod.{train.pid}.json"
    focused = far.write(far.home / "focused", snapshot.read_bytes())
    save_as_the_mod(train, None, has_keyboard=False)
    assert "Pick the tab" in world.ringdeck("focus", "train").stderr

    (world.bin / "xdotool").rename(world.bin / "real-xdotool")
    world.program("xdotool", f'[ $1 = windowactivate ] && cat {focused} > {snapshot}; exec real-xdotool "$@"')
    assert world.ringdeck("focus", "train").stderr == ""
