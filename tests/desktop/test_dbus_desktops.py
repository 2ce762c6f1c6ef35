"""What a press makes of the answers of KWin, GNOME and Konsole. tests/system has the real ones."""

import contextlib
import json
import re
from pathlib import Path

import pytest

from ringdeck.base import dbus
from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press, predict_focus
from ringdeck.desktop.terminals import steps, titles
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from tests.harness.terminals import can_pose, fake_xdotool, pose_in_terminal
from tests.harness.values import session

pytestmark = can_pose

WAYLAND = {"WAYLAND_DISPLAY": "wayland-0"}
KONSOLE = WAYLAND | {
    "KONSOLE_DBUS_SERVICE": ":1.4",
    "KONSOLE_DBUS_WINDOW": "/Windows/1",
    "KONSOLE_DBUS_SESSION": "/Sessions/2",
}


class PosedBus:
    """Answers each method from `answers`, and poses as KWin with these `titles`."""

    own_name = ":1.9"

    def __init__(self):
        self.answers, self.titles, self.called = {}, {}, []
        self.active = None

    def call(self, target, method, signature=None, *values):
        self.called.append(method)
        if method == "loadScript":
            request = json.loads(re.match("const request = (.*);", Path(values[0]).read_text())[1])
            self.active = request.get("activate", self.active)
        elif method not in ("start", "unloadScript", *self.answers):
            raise dbus.Refused(method)
        return self.answers.get(method)

    def wait_for_call(self):
        return (json.dumps({"titles": self.titles, "focused": self.active}),)


@pytest.fixture
def bus(monkeypatch):
    bus = PosedBus()
    monkeypatch.setattr(dbus, "connected", lambda *_: contextlib.nullcontext(bus))
    monkeypatch.setattr(steps, "MOVE_TIMEOUT", 0)
    return bus


def press(pid):
    return perform_press(Focus(session(pid)), Config())


@pytest.mark.parametrize(("other", "reach"), [("web : claude", Reach.THERE), ("api : claude", Reach.NEAR)])
def test_a_konsole_window_is_told_by_its_title_unless_another_has_the_same(world, bus, other, reach):
    bus.answers = {"ListNames": ["org.kde.KWin"], "sessionList": ["2"], "title": "api : claude"}
    bus.answers |= {"currentSession": 2, "setCurrentSession": None}
    bus.titles = {"a": f"{other} — Konsole", "b": "api : claude — Konsole", "c": "~ : sh — Konsole"}
    pid, _ = pose_in_terminal(world, "claude", env=KONSOLE | {"WINDOWID": "1"}, terminal="konsole")
    assert (predict_focus(session(pid), Config()).reach, bus.active) == (reach, None)
    assert (press(pid).reach, bus.active) == (reach, "b")
    assert bus.called.count("loadScript") == bus.called.count("unloadScript")


def test_a_konsole_tab_that_has_moved_to_another_window_is_not_claimed(world, bus):
    bus.answers = {"ListNames": [], "sessionList": ["1", "12"]}
    outcome = press(pose_in_terminal(world, "claude", env=KONSOLE, terminal="konsole")[0])
    assert (outcome.reach, "has left the Konsole window" in outcome.obstacle.cause) == (Reach.NOT_THERE, True)
    assert "setCurrentSession" not in bus.called


def test_without_gnomes_extension_only_an_x11_window_is_raised(world, bus):
    bus.answers = {"ListNames": ["org.gnome.Shell"]}
    raised = fake_xdotool(world)
    outcome = press(pose_in_terminal(world, "claude", env=WAYLAND, terminal="foot")[0])
    assert (outcome.reach, "ringdeck gnome install" in outcome.obstacle.fix) == (Reach.NOT_THERE, True)
    pid, window = pose_in_terminal(world, "claude", env=WAYLAND | {"WINDOWID": "5"})
    assert (press(pid).reach, raised()) == (Reach.THERE, [window])


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"Activate": False}, "GNOME's overview stayed open"),
        ({"Focused": ""}, "GNOME kept its window behind"),
    ],
)
def test_it_is_not_there_while_gnome_keeps_the_keyboard(world, bus, answers, cause):
    bus.answers = {
        "ListNames": ["org.gnome.Shell"],
        "List": {"a": ""},
        "Activate": True,
        "Focused": "a",
    } | answers
    outcome = press(pose_in_terminal(world, "claude", env=WAYLAND, terminal="foot")[0])
    assert (outcome.reach, outcome.obstacle.cause) == (Reach.NOT_THERE, cause)


def test_on_gnome_no_title_is_set_in_a_terminal_that_cannot_save_its_own(world, bus, monkeypatch):
    bus.answers = {
        "ListNames": ["org.gnome.Shell"],
        "List": {"a": "", "b": ""},
        "Activate": True,
        "Focused": "b",
    }
    monkeypatch.setattr(titles, "_write_to_terminal", lambda *_: pytest.fail("its title would be lost"))
    assert press(pose_in_terminal(world, "claude", env=WAYLAND, terminal="qterminal")[0]).reach is Reach.NEAR
