import time

import psutil
import pytest

from ringdeck.config.file import ConfigFile
from ringdeck.draw.typeface import Typeface
from ringdeck.loop import Events, Loop
from ringdeck.surfaces.hid.outputs import DeckOutput
from tests.harness.pixels import has_arc
from tests.harness.world import until


@pytest.fixture
def output(world):
    output = DeckOutput(world.home / "preview.png", None, lambda _: None)
    yield output
    output.close(Typeface())


@pytest.mark.parametrize(
    ("jump", "later"), [(3600, 0.2), (-3600, 0.2), (0, 60)], ids=["suspend", "back", "timer"]
)
def test_a_deck_that_lost_its_pictures_is_repainted(world, output, monkeypatch, jump, later):
    world.add("api", 100_000)
    deck, loop = world.plug(), Loop(ConfigFile(), output, Events())
    loop.step(now=0)
    until(lambda: len(deck.keys) == 15)
    deck.keys.clear()
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + jump)
    loop.step(now=later)
    assert until(lambda: has_arc(deck, 0, "green", 25))


def test_while_elgatos_app_runs_only_the_flag_takes_the_deck(world, output, monkeypatch):
    app = world.add("app").process
    # A process that really had this name would stop the tests that run beside this one.
    monkeypatch.setattr(
        psutil.Process, "name", lambda process: "Stream Deck" if process.pid == app.pid else ""
    )
    world.plug()
    output.connect(0, "AB12C3D45678")
    assert "Elgato" in output.status[0]
    insisting = DeckOutput(world.home / "preview.png", "ab12c3d45678", lambda _: None)
    insisting.connect(0, None)
    assert insisting.status == ["Drawing on Stream Deck MK.2 AB12C3D45678."]
    insisting.close(Typeface())


def test_a_pedal_and_another_serial_are_left_alone(world, output):
    world.write(world.usb / "0086-WANTED.sock", "")
    world.plug()
    output.connect(0, "WANTED")
    assert (
        output.status[0] == "No Stream Deck WANTED is plugged in. There is a Stream Deck MK.2 AB12C3D45678."
    )


def test_a_missing_claude_is_said_once_however_often_it_is_looked_for(world, output, caplog):
    (world.bin / "claude").unlink()
    loop = Loop(ConfigFile(), output, Events())
    for now in range(0, 1000, 50):
        loop.step(now)
        time.sleep(0.02)
    assert caplog.text.count("was not found") == 1
