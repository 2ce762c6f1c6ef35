import json
import os
import subprocess

import pytest

from tests.harness.pixels import has_arc
from tests.harness.world import until

pytestmark = pytest.mark.system


def press_key_of(world, pid):
    """Makes that process a session, and presses its key."""
    world.add("api", 100_000, pid=pid)
    deck, _ = world.plug(), world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)


@pytest.fixture
def tmux(world, needs):
    needs("tmux")

    def tmux(*arguments):
        return world.call("tmux", "-S", world.home / "tmux,1", "-f", "/dev/null", *arguments).stdout.strip()

    tmux("new-session", "-d", "-s", "front", "sleep 600")
    tmux("new-session", "-d", "-s", "back", "sleep 600")
    tmux("new-window", "-d", "-t", "back:5", "sleep 600")
    pane, pid = tmux(
        "split-window", "-d", "-t", "back:5", "-PF", "#{pane_id} #{pane_pid}", "sleep 600"
    ).split()
    tmux.pane, tmux.pid, tmux.attach = (
        pane,
        int(pid),
        ["tmux", "-S", f"{world.home}/tmux,1", "attach", "-t", "front"],
    )
    yield tmux
    tmux("kill-server")


@pytest.fixture
def kitty(world, needs):
    needs("kitty", "Xvfb")
    xvfb = world.spawn("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE, text=True)
    address = f"unix:{world.home}/kitty"
    env = {"DISPLAY": f":{xvfb.stdout.readline().strip()}", "LIBGL_ALWAYS_SOFTWARE": "1"}
    world.spawn("kitty", "-o", "allow_remote_control=yes", "--listen-on", address, "sleep", "600", env=env)

    def kitty(*arguments):
        return world.call("kitty", "@", "--to", address, *arguments).stdout

    def active_window():
        [tab] = [tab for tab in json.loads(kitty("ls"))[0]["tabs"] if tab["is_active_tab"]]
        return next(window for window in tab["windows"] if window["is_active_window"])

    until(lambda: kitty("ls"), 60)
    kitty.active_window = active_window
    return kitty


def test_a_press_switches_the_tmux_client_to_the_pane(world, tmux):
    controller, tty = os.openpty()
    world.spawn(*tmux.attach, env={"TERM": "xterm"}, preexec_fn=lambda: os.login_tty(tty))
    until(lambda: tmux("list-clients", "-F", "#{session_name}") == "front")
    press_key_of(world, tmux.pid)
    assert until(lambda: tmux("list-clients", "-F", "#{session_name} #{pane_id}") == f"back {tmux.pane}")
    os.close(controller)
    os.close(tty)


def test_a_press_focuses_the_kitty_window(world, kitty):
    kitty("launch", "sleep", "600")
    target = kitty.active_window()
    kitty("launch", "sleep", "600")
    kitty("launch", "--type=tab", "sleep", "600")
    assert kitty.active_window()["id"] != target["id"]
    press_key_of(world, target["pid"])
    assert until(lambda: kitty.active_window()["id"] == target["id"])


def test_a_press_on_a_tmux_pane_also_focuses_the_kitty_window_of_its_client(world, tmux, kitty):
    client = int(kitty("launch", "--env", "TERM=xterm", *tmux.attach))
    until(lambda: tmux("list-clients"))
    kitty("launch", "--type=tab", "sleep", "600")
    press_key_of(world, tmux.pid)
    until(lambda: kitty.active_window()["id"] == client)
    assert tmux("list-clients", "-F", "#{pane_id}") == tmux.pane
