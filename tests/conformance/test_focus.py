import contextlib
import os
import time

import pytest
from PIL import ImageGrab

from ringdeck.model.focus import Reach
from tests.conformance.lab import Claude
from tests.harness.desktop import X11Desktop
from tests.harness.records import OPUS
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
