"""The real Claude Code's ring, through the installed plugin."""

from subprocess import DEVNULL, PIPE

import pytest

from tests.harness.pixels import arc
from tests.harness.plugin_app import MK2, PluginApp, install_plugin
from tests.harness.records import HAIKU
from tests.harness.world import until

pytestmark = pytest.mark.conformance


def test_a_real_sessions_ring_arrives_and_a_press_finds_tmux(lab):
    def has_ring(colour, percent):
        seen_colour, seen_percent = arc(key.image) if key.image else (None, 0)
        return seen_colour == colour and abs(seen_percent - percent) <= 1

    with PluginApp(install_plugin(lab.world), lab.world.home) as app:
        key, _ = app.fill(MK2, 2)
        claude = lab.start(model=HAIKU)
        for tokens, percent, colour in ((68_000, 34, "green"), (160_000, 80, "amber")):
            claude.say(f"@use={tokens}")
            until(lambda shown=(tokens, percent): claude.shown()[1:] == shown)
            app.wait_for(lambda ring=(colour, percent): has_ring(*ring))

        lab.world.spawn("tmux", "-C", "attach", stdin=PIPE, stdout=DEVNULL)
        until(lambda: claude.tmux("list-clients"))
        claude.tmux("split-window", "cat")
        assert claude.tmux("display-message", "-p", "#{pane_active}") == "0\n"
        app.press(key)
        app.wait_for(lambda: claude.tmux("display-message", "-p", "#{pane_active}") == "1\n")
        assert app.quit() == 0
