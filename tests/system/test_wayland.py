"""A press under the real KWin and GNOME Shell, then a typed word: which session gets it?

Each press also checks what was predicted for it. `make wayland-test` runs them.
"""

import contextlib

import pytest

from ringdeck.base import dbus
from ringdeck.model.focus import Reach
from tests.harness.wayland import GnomeDesktop, KdeDesktop
from tests.harness.world import RINGDECK, until

pytestmark = pytest.mark.wayland

EXTENSION = ("org.gnome.Shell", "/org/ringdeck/Windows", "org.ringdeck.Windows")


def on(*pairs):
    return pytest.mark.parametrize(("desktop", "terminal"), pairs, indirect=["desktop"])


on_both = on(("KDE", "alacritty"), ("GNOME", "foot"))


@pytest.fixture
def desktop(request, world):
    world.link_real_programs("tmux")
    with contextlib.closing({"KDE": KdeDesktop, "GNOME": GnomeDesktop}[request.param](world)) as desktop:
        desktop.log_in()
        desktop.name = request.param
        yield desktop


def doctor(world):
    return world.call(RINGDECK, "doctor", "--all").stdout


@on_both
def test_from_another_window_as_doctor_says(world, desktop, terminal):
    desktop.open(terminal, "older")
    desktop.open(terminal, "newer")
    desktop.wait_for_keyboard_in("newer")
    assert doctor(world).count(f"a press focuses it through {desktop.name}") == 2
    desktop.lands_in("older", "newer")


@on_both
def test_from_another_workspace(desktop, terminal):
    desktop.open(terminal, "away")
    desktop.go_to_another_workspace()
    desktop.open(terminal, "here")
    desktop.lands_in("away", "here")


@on_both
def test_a_minimised_window(desktop, terminal):
    desktop.open(terminal, "shown")
    desktop.open(terminal, "hidden")
    desktop.minimise()
    desktop.wait_for_keyboard_in("shown")
    desktop.lands_in("hidden")


@on(("GNOME", "foot"))
def test_from_the_overview_even_to_the_window_that_had_the_focus(desktop, terminal):
    desktop.open(terminal, "older")
    desktop.open(terminal, "newer")
    for name in ("newer", "older"):
        desktop.open_overview()
        desktop.lands_in(name)


@on_both
def test_under_tmux(desktop, terminal):
    desktop.launch(desktop.window(terminal, desktop.tmux_with("first", "second")), "first", "second")
    desktop.open(terminal, "other")
    desktop.lands_in("first", "other", "second")


def open_two_windows_of_one_process(desktop, terminal):
    if terminal == "alacritty":
        desktop.open(terminal, "older")
        [socket] = desktop.runtime.glob("Alacritty-*.sock")
        desktop.open(f"alacritty msg --socket {socket} create-window", "newer")
    else:
        desktop.start("/usr/libexec/gnome-terminal-server")  # this bus starts no service
        desktop.call("gdbus", "wait", "--session", "org.gnome.Terminal")
        desktop.open(terminal, "older")
        desktop.open(terminal, "newer")
    desktop.wait_for_keyboard_in("newer")


@on(("KDE", "alacritty"), ("KDE", "gnome-terminal"), ("GNOME", "alacritty"), ("GNOME", "gnome-terminal"))
def test_two_windows_of_one_process_keep_their_titles(desktop, terminal):
    open_two_windows_of_one_process(desktop, terminal)
    assert len({desktop.terminal_of(name) for name in desktop.pids}) == 1
    titles = desktop.titles_once_set("older", "newer")
    desktop.lands_in("older", "newer")
    desktop.keeps_its_titles(titles)


@on(("KDE", "konsole"))
def test_two_windows_of_one_konsole_and_a_hidden_tab(world, desktop, terminal):
    # Konsole starts a new tab or window with the user's shell, which is each of these in turn.
    shell = world.home / "shell"
    desktop.env["SHELL"] = str(desktop.script(f"read program < {shell}; exec $program"))
    desktop.open(terminal, "back")
    desktop.wait_for_keyboard_in("back")
    for letter, name in (("t", "front"), ("n", "newer")):
        world.write(shell, f"{desktop.pose(name)}\n")
        desktop.press_ctrl_shift(letter)
        desktop.adopt(name)
        desktop.wait_for_keyboard_in(name)
    assert (len(desktop.windows()), desktop.terminal_of("back")) == (2, desktop.terminal_of("newer"))
    desktop.lands_in("back", "front", "newer", "front")


@on(("GNOME", "foot"))
def test_the_extension_gives_out_no_title(desktop, terminal):
    desktop.open(terminal, "secret")
    desktop.titles_once_set("secret")
    with desktop.bus() as bus:
        assert list(bus.call(EXTENSION, "List", "u", desktop.terminal_of("secret")).values()) == [""]


@on(("GNOME", "foot"))
def test_without_the_extension_a_press_fails_and_doctor_gives_the_fix(world, desktop, terminal):
    def is_gone():
        with desktop.bus() as bus, contextlib.suppress(dbus.Refused):
            bus.call(EXTENSION, "Focused")
            return False
        return True

    desktop.open(terminal, "older")
    desktop.open(terminal, "newer")
    desktop.ringdeck("gnome", "uninstall")
    until(is_gone)
    assert (desktop.press("older"), desktop.keyboard()) == (Reach.NOT_THERE, "newer")
    assert "Run `ringdeck gnome install`, and then log out and in again" in doctor(world)
