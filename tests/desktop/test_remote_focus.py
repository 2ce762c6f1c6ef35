"""Two real ringdecks, joined by a stand-in for ssh. tests/system has the real sshd."""

import json
import shlex

import pytest

from ringdeck.config.ssh import RemoteMode, focus_command_for
from ringdeck.config.values import Remote
from tests.harness.editors import IN_EDITOR, editor_window
from tests.harness.terminals import can_pose, fake_xdotool, fake_zellij, pose_as, posix_only
from tests.harness.world import RINGDECK, World

pytestmark = posix_only
ZELLIJ = {"ZELLIJ_SESSION_NAME": "work", "ZELLIJ_PANE_ID": "4"}


@pytest.fixture
def far(world):
    far = World()
    (far.bin / "ringdeck").symlink_to(RINGDECK)
    variables = shlex.join(f"{name}={value}" for name, value in far.env.items())
    world.program("ssh", f'for last; do :; done; exec env {variables} sh -c "$last"')
    world.write(world.config, '[[remote]]\nhost = "dev@devbox"')
    yield far
    far.close()


@can_pose
def test_the_pane_is_switched_there_and_the_users_ssh_is_raised_here(world, far):
    switched = fake_zellij(far)
    raised = fake_xdotool(world)
    far.add("train", env=ZELLIJ)
    pose_as(world, "ssh", "-p", "22", "-t", "DevBox", "zellij", "-x", env={"WINDOWID": "2"})
    pose_as(world, "ssh", "-N", "devbox", env={"WINDOWID": "3"})
    pose_as(world, "ssh", "-J", "devbox", "other", env={"WINDOWID": "4"})
    assert (
        "only near it, through zellij on dev@devbox, then X11: on dev@devbox, zellij does"
        in world.call(RINGDECK, "doctor", "--all").stdout
    )
    assert (switched(), raised()) == ([], [])

    assert (
        "on dev@devbox, zellij does not tell"
        in world.ringdeck("focus", "train", env={"WINDOWID": "1"}).stderr
    )
    assert switched() == [["--session=work", "action", "focus-pane-id", "4"]]
    assert raised() == [2]


@can_pose
def test_via_is_asked_likewise_and_its_terminal_is_raised(world, far):
    (world.bin / "ssh").unlink()
    world.program("docker", f'shift 2; exec env {shlex.join(f"{n}={v}" for n, v in far.env.items())} "$@"')
    world.write(world.config, '[[remote]]\nhost = "box"\nvia = ["docker", "exec", "dev"]')
    raised = fake_xdotool(world)
    far.add("train")
    pose_as(world, "docker", "exec", "-it", "dev", "bash", env={"WINDOWID": "2"})
    pose_as(world, "docker", "exec", "-it", "db", "bash", env={"WINDOWID": "3"})
    assert "nothing tells which connection to box shows it" in world.ringdeck("focus", "train@box").stderr
    assert raised() == [2]


def test_ringdecks_own_link_is_not_the_users_terminal(world, far):
    raised = fake_xdotool(world)
    far.add("train")
    world.watch(env={"WINDOWID": "1"}).shows(name="train")
    assert "no terminal here is connected to dev@devbox" in world.ringdeck("focus", "train", code=1).stderr
    assert raised() == []


def test_the_editor_here_shows_the_terminal_of_a_process_there(world, far):
    pid = far.add("train", env=IN_EDITOR).pid
    assert "no editor's window with ringdeck's extension" in world.ringdeck("focus", "train", code=1).stderr
    with editor_window(pid) as local, editor_window(pid, is_remote=True) as shown:
        assert (world.ringdeck("focus", "train").stderr, len(shown), local) == ("", 1, [])
        with editor_window(pid, is_remote=True):
            assert "the same process id" in world.ringdeck("focus", "train").stderr


def test_a_failure_there_is_the_cause_here(world, far):
    far.add("train", env=ZELLIJ)
    assert "on dev@devbox, `zellij` is not on PATH" in world.ringdeck("focus", "train", code=1).stderr


def test_the_far_side_follows_neither_its_remotes_nor_its_rules(world, far):
    onward = far.recorder("ssh")
    switched = fake_zellij(far)
    far.write(far.config, '[[remote]]\nhost = "laptop"\n[[key]]\nname = "*"\npress = ["ssh"]')
    far.add("train", env=ZELLIJ)
    world.ringdeck("focus", "train")
    assert (len(switched()), onward()) == (1, [])


@pytest.mark.parametrize("word", ["-rf", "$(touch x) `y`; 'a' \"b\" \\\\ !! *"])
def test_a_word_stays_text_across_ssh(world, far, word):
    calls = far.recorder("ringdeck")
    world.call(*focus_command_for(Remote("devbox"), word, RemoteMode.FOCUS))
    assert calls() == [["focus", "--", word]]


def test_a_command_that_ends_in_the_watch_is_reused_and_any_other_is_refused(world, far):
    switched = fake_zellij(far)
    far.add("train", env=ZELLIJ)

    def focus(command, code):
        world.write(world.config, f'[[remote]]\nhost = "devbox"\ncommand = {json.dumps(command)}')
        return world.ringdeck("focus", "train", code=code).stderr

    focus("env A=1 ringdeck status --json --watch", 0)
    assert "does not tell how to run" in focus("ringdeck status --json --watch | cat", 1)
    assert len(switched()) == 1


@pytest.mark.parametrize(("env", "is_seen_there"), [(ZELLIJ, False), ({}, True)], ids=["there", "here"])
def test_a_press_that_fails_at_either_end_leaves_the_session_unseen(world, far, env, is_seen_there):
    far.add("train", env=env, status="waiting", statusUpdatedAt=1000)
    world.ringdeck("focus", "train", code=1)
    assert [side.status()["sessions"][0]["seen"] for side in (world, far)] == [False, is_seen_there]
