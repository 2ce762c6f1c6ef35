import os

import pytest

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
