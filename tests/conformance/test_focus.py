import contextlib
import os
import subprocess
import sys
import time

import pytest
from PIL import ImageGrab

from ringdeck.board.text.describe import CANNOT_FOCUS
from ringdeck.model.faces import DisplayState, Ring, SessionFace
from ringdeck.model.focus import Reach
from tests.conformance.lab import Claude
from tests.conformance.test_numbers import GAINED, LOST, saved
from tests.harness.desktop import X11Desktop
from tests.harness.pixels import shows
from tests.harness.records import OPUS
from tests.harness.system import BASE_PYTHON
from tests.harness.terminals import fake_xdotool, tmux_client
from tests.harness.world import until

pytestmark = pytest.mark.conformance


def test_focus_opens_a_background_job_once_and_then_returns_to_it(world, lab):
    def tmux(*arguments):
        return world.call("tmux", *arguments).stdout

    world.call("claude", "--bg", "--model", OPUS, "lab @use=150000", cwd=lab.work, env={"WINDOWID": "9"})
    job = world.watch().shows(seconds=90, kind="background", tokens_used=150_000)
    assert "no terminal to open it in" in world.ringdeck("focus", job["session_id"], code=1).stderr

    controller, tty = os.openpty()
    world.spawn("tmux", "new-session", "sleep 600", preexec_fn=lambda: os.login_tty(tty))
    until(lambda: tmux("list-clients"))
    world.ringdeck("focus", job["session_id"])
    until(lambda: "lab @use=150000" in tmux("capture-pane", "-p"), 90)

    tmux("select-window", "-t", ":0")
    world.ringdeck("focus", job["session_id"])
    assert tmux("list-windows", "-F", "#{window_active}").split() == ["0", "1"]
    os.close(controller)
    os.close(tty)


def test_a_press_reaches_claude_code_in_the_older_of_two_windows_and_leaves_no_trace(world, lab):
    def screen(still_for=0.7):
        picture = ImageGrab.grab(xdisplay=desktop.env["DISPLAY"])
        time.sleep(still_for)
        return picture if picture == ImageGrab.grab(xdisplay=desktop.env["DISPLAY"]) else None

    def say(directives):
        replies = lab.api.completions
        desktop.call("xdotool", "type", f"lab {directives}")
        until(screen)
        desktop.call("xdotool", "key", "Return")
        until(lambda: lab.api.completions > replies, 60)

    (lab.work / "shop").mkdir()
    world.write(world.home / "config/gtk-3.0/settings.ini", "[Settings]\ngtk-cursor-blink=false\n")
    with contextlib.closing(X11Desktop(world)) as desktop:
        desktop.log_in("openbox")
        claude = f"cd {lab.work}/shop; echo $$ > pid; PATH={world.bin} exec claude --model {OPUS}"
        desktop.launch(desktop.window("gnome-terminal", claude))
        window = desktop.focused()
        desktop.pids["shop"] = int(until((lab.work / "shop/pid").read_text))
        until(Claude(lab, desktop.pids["shop"]).payloads, 90)
        say("@use=100000")
        desktop.open("gnome-terminal --maximize", "newer")
        assert (desktop.press("newer"), desktop.keyboard()) == (Reach.THERE, "newer")
        newer = desktop.focused()
        desktop.call("xdotool", "windowactivate", "--sync", str(window))
        # Claude Code shows a hint for its first ten seconds.
        before, titles = until(lambda: screen(still_for=11), 60), desktop.windows()
        assert titles[window].startswith("✳")
        desktop.call("xdotool", "windowactivate", "--sync", str(newer))

        assert (desktop.press("shop"), desktop.focused()) == (Reach.THERE, window)
        assert (until(screen) == before, desktop.windows()) == (True, titles)
        say("@use=200000")
        assert world.watch().shows(name="shop", tokens_used=200_000)


def tell(claude, terminal, has_keyboard):
    """Reports a move of the keyboard as a terminal does, until Claude Code has taken it in."""

    def is_heard():
        os.write(terminal, (GAINED if has_keyboard else LOST).encode())
        return saved(claude).get("has_keyboard") is has_keyboard

    until(is_heard)


def test_a_terminal_that_reports_success_is_not_believed_against_the_session(world, lab):
    world.ringdeck("mod", "install")
    raised = fake_xdotool(world)
    relay = ("xterm", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", "env", "DISPLAY=:7", "claude")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    xterm = world.spawn(
        *relay, executable=BASE_PYTHON, env={"PYTHONHOME": sys.base_prefix}, cwd=lab.work, **pipes
    )
    world.write(world.home / f"window-of-{xterm.pid}", "")
    claude = Claude(lab, world.watch().shows(seconds=90, window_source="agent")["pid"])
    tell(claude, xterm.stdin.fileno(), True)
    assert world.ringdeck("focus", "work").stderr == ""

    tell(claude, xterm.stdin.fileno(), False)
    assert "did not get the keyboard" in world.ringdeck("focus", "work", code=1).stderr
    deck = world.plug()
    world.start("run")
    until(lambda: shows(deck, 0, SessionFace(("work",), Ring("–"), DisplayState.IDLE)))
    deck.press(0)
    until(lambda: shows(deck, 0, CANNOT_FOCUS))
    assert raised() == [xterm.pid] * 3


def test_the_session_is_no_witness_in_a_tmux_that_tells_it_of_only_some_moves(world, lab):
    world.ringdeck("mod", "install")
    claude = lab.start()
    world.call("tmux", "set-option", "-s", "focus-events", "on")
    with tmux_client(world, claude.pane) as terminal:
        tell(claude, terminal, True)
        tell(claude, terminal, False)
        world.ringdeck("focus", "shop", code=1)
        world.call("tmux", "set-option", "-s", "focus-events", "off")
        world.ringdeck("focus", "shop")
