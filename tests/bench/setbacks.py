"""How long ringdeck takes to cope when notifications are lost, or a session's files hang."""

import os
import random
import time
from functools import partial

from tests.bench.desks import OnDeck, desk, warm_up
from tests.bench.measure import Result
from tests.harness.dead_mounts import DeadMounts
from tests.harness.pixels import arc
from tests.harness.records import lines, reply
from tests.harness.world import RINGDECK, until

SILENT_APPENDS = 12
HANGS = 3  # of each folder


def seconds_for(job, *arguments):
    began = time.monotonic()
    job(*arguments)
    return time.monotonic() - began


def unnotified():
    phases = random.Random(4)
    waits = []
    with desk(15) as world:
        # A write through another hard link tells the transcript's own folder nothing, as on a network.
        back_door = world.home / "back-door"
        os.link(world.sessions[0].transcript, back_door)
        run = OnDeck(world)
        for percent in range(20, 20 + 3 * SILENT_APPENDS, 3):
            time.sleep(phases.uniform(0, 2))
            with back_door.open("ab") as file:
                file.write(lines(reply(percent * 4_000)))
            waits.append(seconds_for(until, partial(run.first_key_shows, percent)))
    figure = f"{max(waits):.2f} s at most, {min(waits):.2f} s at least"
    yield Result("record to key, with no notification", figure, "2.5 s", max(waits) <= 2.5)


def hung():
    phases = random.Random(5)
    waits = []
    delays = []
    with desk(15) as world:
        world.link_real_programs("unshare", "nsenter")
        mounts = DeadMounts(world)
        run = OnDeck(world, within=mounts.enter)

        def status():
            world.call(*mounts.enter, RINGDECK, "status", "--json").check_returncode()

        usual = seconds_for(status)
        session = world.sessions[0]
        for folder in [session.cwd, session.transcript.parent] * HANGS:
            warm_up()
            time.sleep(phases.uniform(0, 2))
            mounts.hang(folder)
            waits.append(seconds_for(until, lambda: arc(run.deck.keys[0]) == (None, 0)))
            delays.append(seconds_for(status) - usual)
            mounts.mend(folder)
            until(lambda: run.first_key_shows(13))
    yield Result("a hung folder to a stale key", f"{max(waits):.1f} s at most", "5 s", max(waits) <= 5)
    yield Result("  and status is delayed by", f"{max(delays):.1f} s at most", "5 s", max(delays) <= 5)
