import sys
from unittest import mock

import pytest

from ringdeck.config.values import Config
from ringdeck.desktop import local
from ringdeck.desktop.actions import perform_press
from ringdeck.desktop.terminals import steps
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from ringdeck.model.session import Job, Kind
from tests.harness.terminals import can_pose, fake_xdotool, pose_as, pose_in_terminal, posix_only
from tests.harness.values import session
from tests.harness.world import until


@pytest.fixture(autouse=True)
def _as_on_linux(monkeypatch):
    monkeypatch.setattr(local, "ON_MACOS", False)
    monkeypatch.setattr(local, "_OPEN_TIME", 0.01)
    monkeypatch.setattr(steps, "MOVE_TIMEOUT", 0)


def focus_job(world, env=None, job_id="99cdba27", folder="other;"):
    pid = world.add("api", env=env).pid
    return perform_press(
        Focus(session(pid, kind=Kind.BACKGROUND, job=Job(job_id, world.home / folder))), Config()
    )


def attach(world):
    return ["env", f"CLAUDE_CONFIG_DIR={world.home}/other;", f"{world.bin}/claude", "attach", "99cdba27"]


@posix_only
def test_the_window_that_a_job_inherited_is_not_its_own(world):
    calls = world.recorder("xdotool")
    assert "no terminal to open it in" in focus_job(world, {"WINDOWID": "9"}).obstacle.cause
    assert calls() == []


@can_pose
def test_the_terminal_that_is_attached_is_focused(world):
    raised = fake_xdotool(world)
    _, window = pose_in_terminal(world, "/opt/claude", "attach", "99cdba27")
    pose_in_terminal(world, "claude", "attach", "00000000")
    pose_in_terminal(world, "tmux", "attach", "99cdba27")
    pose_as(world, "xterm", "-e", "claude", "attach", "99cdba27", env={"WINDOWID": "4"})
    assert (focus_job(world, {"WINDOWID": "9"}).obstacle, raised()) == (None, [window])


@can_pose
@pytest.mark.parametrize(("stays_behind", "reach"), [(False, Reach.THERE), (True, Reach.NOT_THERE)])
def test_a_new_window_is_there_only_once_it_has_the_keyboard(world, monkeypatch, stays_behind, reach):
    def open_terminal(*_):
        opened.append(pose_in_terminal(world, "claude", "attach", "99cdba27")[1])

    opened = []
    raised = fake_xdotool(world)
    if stays_behind:
        (world.home / "active-window").symlink_to("/dev/null")
    world.program("foot", "")
    monkeypatch.setattr(local, "_launch_terminal", open_terminal)
    assert (focus_job(world, {"DISPLAY": ":7"}).reach, raised()) == (reach, opened)


@posix_only
def test_a_new_window_that_does_not_show_the_job_is_not_there(world):
    world.program("foot", "")
    assert (
        focus_job(world, {"DISPLAY": ":7"}).obstacle.cause
        == "`claude attach` does not run in a new foot window"
    )


@posix_only
@pytest.mark.parametrize(("terminal", "before"), [("foot", []), ("gnome-terminal", ["--"]), ("mine", ["-e"])])
def test_else_it_opens_in_a_new_terminal_on_its_own_folder(world, monkeypatch, terminal, before):
    monkeypatch.setenv("TERMINAL", "mine")
    calls = world.recorder(terminal)
    focus_job(world, {"WAYLAND_DISPLAY": "wayland-1"})
    assert until(calls) == [[*before, *attach(world)]]


@posix_only
def test_the_default_folder_is_not_named(world, monkeypatch):
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    calls = world.recorder("foot")
    focus_job(world, {"DISPLAY": ":7"}, folder=".claude")
    assert until(calls)[0][:3] == ["env", "-u", "CLAUDE_CONFIG_DIR"]


@posix_only
def test_a_terminal_that_cannot_open_is_a_failure(world, monkeypatch):
    monkeypatch.setattr(local, "_START_TIME", 60)
    world.program("foot", "exit 230")
    assert "foot exited with 230" in focus_job(world, {"DISPLAY": ":7"}).obstacle.cause


@posix_only
def test_with_no_desktop_it_opens_in_the_tmux_client_used_last(world):
    listing = (
        r"""[ "$1" = list-clients ] && printf '$1 %%1 0 99 0 old\n$2 %%2 0 100 99999999 new\n'; exit 0"""
    )
    calls = world.recorder("tmux", then=listing)
    focus_job(world)
    assert calls()[1:] == [["new-window", "-t", "$2:", *(word.replace(";", r"\;") for word in attach(world))]]


@posix_only
def test_macos_opens_terminal_app_with_each_word_quoted(world, monkeypatch):
    monkeypatch.setattr(local, "ON_MACOS", True)
    calls = world.recorder("osascript")
    focus_job(world)
    [[flag, script, *words]] = calls()
    assert (flag, words) == ("-e", attach(world))
    assert "quoted form of" in script


def test_windows_opens_a_new_console(world, monkeypatch):
    pid = world.add("api").pid
    monkeypatch.setattr(local, "ON_WINDOWS", True)
    monkeypatch.setattr("subprocess.CREATE_NEW_CONSOLE", 16, raising=False)
    with mock.patch("subprocess.Popen", **{"return_value.wait.return_value": 0}) as popen:
        perform_press(
            Focus(session(pid, kind=Kind.BACKGROUND, job=Job("99cdba27", world.home / "other"))), Config()
        )
    [(program, *arguments)], options = popen.call_args
    assert program == str(world.bin / ("claude.cmd" if sys.platform == "win32" else "claude"))
    assert arguments == ["attach", "99cdba27"]
    assert (options["creationflags"], options["env"]["CLAUDE_CONFIG_DIR"]) == (16, str(world.home / "other"))


def test_an_id_never_becomes_an_option(world):
    assert "no id to attach to" in focus_job(world, {"DISPLAY": ":7"}, job_id="--help").obstacle.cause
