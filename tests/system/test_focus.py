import contextlib
import json
import os
import re
import shlex
import subprocess

import psutil
import pytest

from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press
from ringdeck.desktop.terminals import tabs
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from ringdeck.model.session import Job, Kind
from tests.harness.desktop import SwayDesktop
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


@pytest.fixture
def sway(world, needs):
    needs("foot")
    with contextlib.closing(SwayDesktop(world)) as desktop:
        desktop.log_in("sway")
        yield desktop


def open_elsewhere(sway, command):
    """Returns the id of a new window on a workspace of its own."""
    sway.go_to_another_workspace()
    sway.launch(sway.window("foot --term=xterm", command))
    return sway.focused()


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
        tabs.kitty_focus_step(ProcessContext(1, {"KITTY_WINDOW_ID": "1"}))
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
    attach = re.search(r"Run `(tmux .* attach)`", world.call(RINGDECK, "doctor", "--all").stdout)[1]
    with on_a_terminal(world, *shlex.split(attach)):
        until(tmux.shown)
        world.ringdeck("focus", "api")
        assert tmux.shown() == [tmux.pane]
    world.add("web", env={"TMUX": f"{world.home}/gone,1,0", "TMUX_PANE": "%1"})
    assert (
        f"tmux server at {world.home}/gone does not answer" in world.call(RINGDECK, "doctor", "--all").stdout
    )


def test_a_session_that_was_started_without_the_tmux_variables_is_found_by_its_device(world, tmux):
    pane = tmux(
        "new-window", "-d", "-t", "back", "-PF", "#{pane_id}", "env -u TMUX -u TMUX_PANE sleep 600; exit"
    )
    shell = psutil.Process(int(tmux("display-message", "-p", "-t", pane, "#{pane_pid}")))
    [child] = until(lambda: [child for child in shell.children() if child.name() == "sleep"])
    with on_a_terminal(world, *tmux.attach):
        until(tmux.shown)
        assert (perform_press(Focus(session(child.pid)), Config()).reach, tmux.shown()) == (
            Reach.THERE,
            [pane],
        )


def test_in_a_group_of_tmux_sessions_a_client_that_shows_the_pane_is_the_only_one_used(world, tmux):
    def shown():
        return dict(line.split() for line in tmux("list-clients", "-F", "#S #{pane_id}").splitlines())

    tmux("select-pane", "-t", tmux.pane)
    for name in ("shows", "other"):
        tmux("new-session", "-d", "-t", "back", "-s", name)
    tmux("select-window", "-t", "shows:5")
    with on_a_terminal(world, *tmux.attach[:-1], "shows"), on_a_terminal(world, *tmux.attach[:-1], "other"):
        before = until(lambda: len(shown()) == 2 and shown())
        assert before["shows"] == tmux.pane != before["other"]
        assert (perform_press(Focus(session(tmux.pid)), Config()).reach, shown()) == (Reach.THERE, before)

        tmux("select-window", "-t", "shows:0")
        assert perform_press(Focus(session(tmux.pid)), Config()).reach is Reach.THERE
        assert (sorted(shown()), list(shown().values()).count(tmux.pane)) == (["other", "shows"], 1)


def test_a_tmux_client_in_control_mode_is_not_switched_to_the_session_that_it_has(world, tmux):
    attach = [*tmux.attach[:-3], "-C", "attach", "-t", "back"]
    client = world.spawn(
        *attach, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    until(tmux.shown)
    assert (perform_press(Focus(session(tmux.pid)), Config()).reach, tmux.shown()) == (
        Reach.NEAR,
        [tmux.pane],
    )
    assert client.communicate("detach-client\n", 30)[0].count("%session-changed") == 1


def test_a_background_job_opens_in_a_new_window_and_the_next_press_returns_to_it(world, sway):
    calls = world.recorder("claude", then="read line")
    daemons_child = world.add("api", env=sway.env | {"PATH": str(world.bin)})
    job = session(daemons_child.pid, kind=Kind.BACKGROUND, job=Job("99cdba27", world.claude_dir))
    perform_press(Focus(job), Config())
    [window] = until(sway.windows, 60)
    until(calls)
    open_elsewhere(sway, "sleep 600")
    perform_press(Focus(job), Config())
    assert (sway.focused(), calls()) == (window, [["attach", "99cdba27"]])


def test_a_press_switches_tmux_over_ssh_and_raises_the_window_of_that_very_login(world, far, far_tmux, sway):
    login = open_elsewhere(
        sway, shlex.join([str(world.bin / "ssh"), "-t", "devbox", shlex.join(far_tmux.attach)])
    )
    assert until(far_tmux.shown) != [far_tmux.pane]
    open_elsewhere(sway, f"{world.bin}/ssh -t devbox sleep 600")
    far.add("train", 100_000, pid=far_tmux.pid)
    deck = world.plug()
    world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)
    until(lambda: sway.focused() == login, 60)
    assert far_tmux.shown() == [far_tmux.pane]
    assert world.ringdeck("focus", "train").stderr == ""


def test_a_login_that_shares_its_port_with_another_is_only_near(world, far, far_tmux, sway):
    ssh = f"{world.bin}/ssh -t -o ControlMaster=auto -o ControlPath={world.home}/master devbox"
    open_elsewhere(sway, f"{ssh} sleep 600")
    until((world.home / "master").exists)
    open_elsewhere(sway, f"{ssh} {shlex.quote(shlex.join(far_tmux.attach))}")
    until(far_tmux.shown)
    far.add("train", pid=far_tmux.pid)
    assert "nothing tells which connection to devbox" in world.ringdeck("focus", "train").stderr
    assert "a press gets only near it" in world.call(RINGDECK, "doctor", "--all").stdout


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
