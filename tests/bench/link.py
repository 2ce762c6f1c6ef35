"""How soon a request is on the keys, and what ringdeck costs with many sessions on the link."""

import contextlib
import os
import re
import statistics
import time
from unittest import mock

from ringdeck.link.wire import ask_who_is_linked
from tests.bench.desks import OnDeck, desk, warm_up
from tests.bench.measure import Result, percent_of_a_core
from tests.conformance.asking import comes_to_rest, give_consents
from tests.conformance.lab import Lab
from tests.harness.scripts import Script
from tests.harness.world import World, until

REQUESTS = 40
SESSIONS = 150
SECONDS = 60


def request():
    """From when the real Claude Code begins to wait, until its key has its last picture: `2 requests`."""
    with contextlib.closing(World()) as world, contextlib.closing(Lab(world)) as lab:
        give_consents(lab, "answer", "control")
        lab.api.calls["read"] = ("Read", {"file_path": str(world.write(world.home / "outside", ""))})
        deck = world.plug()
        run = world.start("run", "--debug")
        claude = lab.start()
        waits = []
        for _ in range(REQUESTS):
            claude.tmux("send-keys", "lab @call:read,read")
            time.sleep(0.3)
            claude.key("Enter")
            time.sleep(1.5)  # asking meanwhile would take a core
            until(lambda: is_blue(deck.keys[0]))
            told = re.findall(r"linked, with (\d+) requests", run.log)
            assert (claude.entry()["status"], told[-1]) == ("waiting", "2")
            began = claude.entry()["statusUpdatedAt"] / 1000 - time.time() + time.monotonic()
            waits.append(1000 * (max(at for at, key in deck.drawn if key == 0) - began))
            claude.key("Escape")
            comes_to_rest(claude)
    p95 = statistics.quantiles(waits, n=20)[-1]
    figure = f"{p95:.0f} ms at p95, median {statistics.median(waits):.0f} ms"
    yield Result("request to key", figure, "100 ms", p95 <= 100)


def is_blue(image):
    red, green, blue = image.getpixel((2, image.height // 2))
    return blue > max(red, green) + 30


def linked():
    with desk(SESSIONS) as world, contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, HOME=str(world.home)))
        run = OnDeck(world)
        for session in world.sessions:
            script = Script(session.pid, session.id, acts=["compact", "prompt"], last_reply="x" * 2_000)
            stack.enter_context(contextlib.closing(script))
        until(lambda: len(ask_who_is_linked() or ()) == SESSIONS)
        warm_up()
        cpu = percent_of_a_core({"run": run.process}, lambda: time.sleep(SECONDS))["run"]
        resident = run.process.memory_info().rss / 1e6
        assert len(ask_who_is_linked()) == SESSIONS
    yield Result(f"idle CPU, {SESSIONS} linked sessions", f"{cpu:.2f}% of a core", "1%", cpu <= 1)
    yield Result("  memory", f"{resident:.0f} MB", "60 MB", resident <= 60)
