"""A session that moves to the background keeps its key."""

import json

import pytest

from tests.harness.pixels import has_arc, is_black
from tests.harness.world import until

pytestmark = pytest.mark.conformance


@pytest.mark.parametrize("how", ["/background", "the left arrow"])
def test_the_job_takes_its_sessions_place_in_one_report_and_so_its_key(lab, how):
    world = lab.world
    placeholder = lab.start(folder="first")
    claude = lab.start()
    claude.say("@use=20000")
    deck = world.plug()
    world.start("run")
    watch = world.watch()
    watch.shows(pid=claude.pid, tokens_used=20_000)
    until(lambda: has_arc(deck, 1, "green", 5))
    placeholder.type("/exit")
    until(lambda: len(watch.status["sessions"]) == 1 and is_black(deck.keys.get(0)))
    seen_from = len(watch.out)
    deck.drawn.clear()

    if how == "/background":
        claude.type(how)
    else:
        claude.key("Left")
    until(lambda: watch.shows(seconds=60, kind="background", tokens_used=20_000)["pid"], 60)

    assert {len(json.loads(line)["sessions"]) for line in watch.out[seen_from:]} == {1}
    until(lambda: deck.drawn)
    assert is_black(deck.keys[0])
    assert not is_black(deck.keys[1])
