import contextlib
import json
import os
import re
import shlex
import subprocess
import uuid

import psutil
import pytest

from ringdeck.board.actions import Focus
from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press
from ringdeck.desktop.terminals import panes
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked
from ringdeck.model.session import Job, Kind
from tests.harness.pixels import has_arc
from tests.harness.values import session
from tests.harness.world import RINGDECK, until

pytestmark = pytest.mark.system


def press_key_of(world, pid):
    """Makes that process a session, and presses its key."""
    world.add("api", 100_000, pid=pid)
    deck = world.plug()
    world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)


class Tmux:
    """A server whose `pane` is out of sight for a client that runs `attach`."""

    def __init__(self, world):
        self._world = world
        self._command = ["tmux", "-S", f"{world.home}/tmux,1", "-f", "/dev/null"]
        self.attach = [*self._command, "attach", "-t", "front"]
        self("new-session", "-d", "-s", "front", "sleep 600")
        self("new-session", "-d", "-s", "back", "sleep 600")
        self("new-window", "-d", "-t", "back:5", "sleep 600")
        self.pane = self("split-window", "-d", "-t", "back:5", "-PF", "#{pane_id}", "sleep 600")
        self.pid = int(self("display-message", "-p", "-t", self.pane, "#{pane_pid}"))

    def __call__(self, *arguments):
        return self._world.call(*self._command, *arguments).stdout.strip()

    def shown(self):
        return self("list-clients", "-F", "#{pane_id}").split()


@pytest.fixture
def tmux(world, needs):
    needs("tmux")
    tmux = Tmux(world)
    yield tmux
    tmux("kill-server")


@pytest.fixture
def far_tmux(far):
    far.link_real_programs("tmux")
    tmux = Tmux(far)
    yield tmux
    tmux("kill-server")


class Sway:
    """A headless desktop, with real terminals."""

    def __init__(self, world):
        self._world = world
        runtime = world.home / "run"
        runtime.mkdir(mode=0o700)
        self.env = {"XDG_RUNTIME_DIR": str(runtime), "SWAYSOCK": str(runtime / "sway")}
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "WLR_LIBINPUT_NO_DEVICES": "1"}
        config = world.write(world.home / "sway.conf", "xwayland disable\nswaybg_command -\n")
        # sway does not run as root. In a user namespace it is an ordinary user, who owns the same files.
        as_user = ["unshare", "--map-user=1000", "--map-group=1000"] if os.geteuid() == 0 else []
        world.spawn(*as_user, "sway", "-c", config, env=self.env | headless)
        until(lambda: self._run_remote_focus("-t", "get_version").returncode == 0, 60)
        self.env["WAYLAND_DISPLAY"] = until(lambda: list(runtime.glob("wayland-?")))[0].name

    def _run_remote_focus(self, *arguments):
        return self._world.call("swaymsg", *arguments, env=self.env)

    def open(self, *command):
        """Returns the terminal's pid, once its window is in front on a workspace of its own."""
        self._run_remote_focus("workspace", str(uuid.uuid4()))
        terminal = self._world.spawn("foot", "--term=xterm", *command, env=self.env)
        until(lambda: self.focused() == terminal.pid, 60)
        return terminal.pid

    def focused(self):
        nodes = [json.loads(self._run_remote_focus("-t", "get_tree").stdout)]
        while not (node := nodes.pop())["focused"]:
            nodes += node["nodes"]
        return node.get("pid")


@pytest.fixture
def sway(world, needs):
    needs("sway", "swaymsg", "foot", "unshare")
    return Sway(world)


@contextlib.contextmanager
def on_a_terminal(world, *command):
    controller, tty = os.openpty()
    world.spawn(*command, env={"TERM": "xterm"}, preexec_fn=lambda: os.login_tty(tty))
    yield
    os.close(controller)
    os.close(tty)


@pytest.fixture
def kitty(world, needs):
    """Set up with the two lines that `doctor` asks for."""
    needs("kitty", "Xvfb")
    with pytest.raises(FocusBlocked) as blocked:
        panes.kitty_focus_step(ProcessContext(1, {"KITTY_WINDOW_ID": "1"}))
    settings = "\n".join(re.findall("`(.*?)`", blocked.value.obstacle.fix))
    world.write(world.home / "config/kitty/kitty.conf", settings.replace("/tmp", str(world.home)))
    xvfb = world.spawn("Xvfb", "-displayfd", "1", "-nolisten", "tcp", stdout=subprocess.PIPE, text=True)
    env = {"DISPLAY": f":{xvfb.stdout.readline().strip()}", "LIBGL_ALWAYS_SOFTWARE": "1"}
    pid = world.spawn("kitty", "sleep", "600", env=env).pid
    address = f"unix:{world.home}/kitty-{pid}"

    def kitty(*arguments):
        return world.call("kitty", "@", "--to", address, *arguments).stdout

    def active_window():
        [tab] = [tab for tab in json.loads(kitty("ls"))[0]["tabs"] if tab["is_active_tab"]]
        return next(window for window in tab["windows"] if window["is_active_window"])

    until(lambda: kitty("ls"), 60)
    kitty.active_window = active_window
    return kitty


def test_a_press_switches_the_tmux_client_to_the_pane(world, tmux):
    with on_a_terminal(world, *tmux.attach):
        assert until(tmux.shown) != [tmux.pane]
        press_key_of(world, tmux.pid)
        assert until(lambda: tmux.shown() == [tmux.pane])


def test_doctors_fix_for_a_detached_tmux_works_and_a_gone_server_is_named(world, tmux):
    world.add("api", pid=tmux.pid)
    attach = re.search(r"Run `(tmux .* attach)`", world.call(RINGDECK, "doctor").stdout)[1]
    with on_a_terminal(world, *shlex.split(attach)):
        until(tmux.shown)
        world.ringdeck("focus", "api")
        assert tmux.shown() == [tmux.pane]
    world.add("web", env={"TMUX": f"{world.home}/gone,1,0", "TMUX_PANE": "%1"})
    assert f"tmux server at {world.home}/gone does not answer" in world.call(RINGDECK, "doctor").stdout


def test_a_press_raises_the_window_under_sway(world, sway):
    terminal = sway.open("sh", "-c", "sleep 600; exit")
    [_, grandchild] = until(
        lambda: found if len(found := psutil.Process(terminal).children(True)) == 2 else None
    )
    sway.open("sleep", "600")
    press_key_of(world, grandchild.pid)
    assert until(lambda: sway.focused() == terminal)


def test_a_background_job_opens_in_a_new_window_and_the_next_press_returns_to_it(world, sway):
    calls = world.recorder("claude", then="read line")
    daemons_child = world.add("api", env=sway.env)
    job = session(daemons_child.pid, kind=Kind.BACKGROUND, job=Job("99cdba27", world.claude_dir))
    perform_press(Focus(job), Config())
    window = until(sway.focused, 60)
    until(calls)
    sway.open("sleep", "600")
    perform_press(Focus(job), Config())
    assert (sway.focused(), calls()) == (window, [["attach", "99cdba27"]])


def test_a_press_switches_tmux_over_ssh_and_raises_the_window_of_that_very_login(world, far, far_tmux, sway):
    login = sway.open("ssh", "-t", "devbox", shlex.join(far_tmux.attach))
    assert until(far_tmux.shown) != [far_tmux.pane]
    sway.open("ssh", "-t", "devbox", "sleep 600")
    far.add("train", 100_000, pid=far_tmux.pid)
    deck = world.plug()
    world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)
    until(lambda: sway.focused() == login, 60)
    assert far_tmux.shown() == [far_tmux.pane]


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
