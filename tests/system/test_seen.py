"""Keys in a real tmux client, whose panes never read them."""

import os
import time

import pytest

from tests.harness.records import reply, turn_end
from tests.harness.terminals import TWO_LOOKS, tmux_client
from tests.harness.world import until

pytestmark = pytest.mark.system


def test_a_key_counts_for_the_pane_that_was_in_front_and_tmux_is_asked_only_while_one_needs_you(world):
    def tmux(*arguments):
        return world.call(real_tmux, *arguments).stdout.strip()

    def seen(status):
        return [row["seen"] for row in status["sessions"]]

    world.link_real_programs("tmux")
    world.env |= {"TMUX_TMPDIR": str(world.home), "TERM": "xterm", "SHELL": "/bin/sh"}
    real_tmux = (world.bin / "tmux").resolve()
    try:
        for name, verb in (("first", "new-session"), ("second", "new-window")):
            pid = tmux(verb, "-d", "-PF", "#{pane_pid}", "exec cat")
            world.add(name, pid=int(pid)).append(reply(50_000), turn_end())
        with tmux_client(world, ":0") as keyboard:
            (world.bin / "tmux").unlink()
            questions = world.recorder("tmux", then=f'exec {real_tmux} "$@"')
            time.sleep(8.1 - time.time() % 8)  # for Linux, whose clock lags a tick, to note the next input
            os.write(keyboard, b"\n")
            until(lambda: tmux("display-message", "-p", "#{cursor_y}") == "2")
            tmux("select-window", "-t", ":1")
            assert seen(world.status()) == [True, False]

            watch = world.watch()
            watch.shows(name="second", seen=False)
            time.sleep(TWO_LOOKS)
            assert seen(watch.status) == [True, False]
            os.write(keyboard, b"\x02")
            watch.shows(name="second", seen=True)
            time.sleep(0.5)
            asked = len(questions())
            time.sleep(TWO_LOOKS)
            assert len(questions()) == asked > 0
    finally:
        tmux("kill-server")
