"""Nothing that the loop reads or writes can freeze the keys."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import fontpkg_roboto_condensed
import pytest

from ringdeck import loop
from ringdeck.base.workers import Inbox
from ringdeck.board.text import describe
from ringdeck.config.file import ConfigFile
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import Typeface
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Shape, Tapped
from ringdeck.model.faces import Button
from ringdeck.surfaces.png import PngSurface
from tests.harness.pixels import alike, has_arc, is_black, shows
from tests.harness.records import reply
from tests.harness.world import RINGDECK, until

ITALIC = Path(fontpkg_roboto_condensed.ROOT, "files", "RobotoCondensed-Italic[wght].ttf").read_bytes()
BUTTON = '[[key]]\nposition = 2\nlabel = "Mute"\n'
posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs a pseudo-terminal or a pipe that never blocks"
)


def follows(session, deck, percent):
    session.append(reply(percent * 4000))
    return until(lambda: has_arc(deck, 0, "green", percent))


class Terminal:
    """`ringdeck run` on a terminal that Ctrl-S can stop."""

    def __init__(self, world):
        self._controller, tty = os.openpty()
        self.process = world.spawn(RINGDECK, "run", env={"TERM": "xterm"}, stdin=tty, stdout=tty, stderr=tty)
        os.close(tty)
        self.screen = b""
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self._controller, 4096):
                self.screen += chunk

    def control(self, letter):
        os.write(self._controller, bytes([ord(letter) - 64]))


@posix_only
def test_ctrl_s_stops_the_table_and_nothing_else(world):
    session, deck, terminal = world.add("api", 100_000), world.plug(), Terminal(world)
    until(lambda: b"25%" in terminal.screen)
    terminal.control("S")
    world.write(world.config, BUTTON)  # which has the log write to the terminal too
    until(lambda: shows(deck, 1, Button("Mute")))
    assert all(follows(session, deck, percent) for percent in (40, 50, 60))
    assert b"60%" not in terminal.screen
    terminal.control("Q")
    until(lambda: b"60%" in terminal.screen)

    terminal.control("S")
    world.write(world.config, "brightness = 30")
    until(lambda: deck.brightness == 30)
    follows(session, deck, 30)
    terminal.process.terminate()
    assert terminal.process.wait(30) == 0
    until(lambda: is_black(deck.keys[0]))


@posix_only
def test_a_full_stderr_costs_only_itself(world):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b".")
    os.set_blocking(writer, True)
    session, deck = world.add("api", 100_000), world.plug()
    run = world.spawn(RINGDECK, "run", stdout=subprocess.DEVNULL, stderr=writer)
    os.close(writer)
    follows(session, deck, 40)
    world.write(world.config, BUTTON)
    until(lambda: shows(deck, 1, Button("Mute")))
    follows(session, deck, 50)
    until(lambda: "Applied" in (world.state / "run.log").read_text())
    with open(reader, "rb") as pipe:
        assert any(b"Applied" in line for line in pipe)
    run.terminate()
    assert run.wait(30) == 0


def in_italics(deck):
    expected = Painter(Shape.KEY, (72, 72), Typeface(ITALIC)).paint(Button("Mute"))
    return 1 in deck.keys and alike(deck.keys[1], expected) and not shows(deck, 1, Button("Mute"))


@pytest.mark.parametrize("mishap", ["emptied", "deleted"])
def test_a_font_is_used_and_outlasts_its_file(world, mishap):
    font = world.write(world.config.with_name("mine.ttf"), ITALIC)
    world.write(world.config, f'font = "mine.ttf"\n{BUTTON}')
    session, deck, run = world.add("api", 100_000), world.plug(), world.start("run")
    until(lambda: in_italics(deck))
    font.write_bytes(b"") if mishap == "emptied" else font.unlink()
    session.register(status="waiting")  # a caption, in a size that has not been used yet
    assert follows(session, deck, 50)
    assert in_italics(deck)
    assert run.stop() == 0


@pytest.mark.parametrize("at_first", ["junk", "absent"])
def test_a_font_that_is_mended_applies_by_itself(world, at_first):
    font = world.config.with_name("mine.ttf")
    deck, _ = world.plug(), world.start("run")
    until(lambda: deck.keys)
    if at_first == "junk":
        world.write(font, "junk")
    world.write(world.config, f'font = "mine.ttf"\n{BUTTON}')
    os.utime(world.config, (1, 1))  # so that nothing but the font gives cause to read it again
    until(lambda: shows(deck, 14, describe.BROKEN_CONFIG))
    world.write(font, ITALIC)
    assert until(lambda: in_italics(deck) and is_black(deck.keys[14]))


@pytest.mark.parametrize("how", ["emptied", "renamed away"])
def test_a_config_that_is_gone_for_a_moment_changes_no_key_and_for_good_applies(world, how):
    def take_away():
        world.config.write_text("") if how == "emptied" else world.config.unlink()

    world.write(world.config, BUTTON)
    deck, run = world.plug(), world.start("run")
    until(lambda: shows(deck, 1, Button("Mute")))
    take_away()
    time.sleep(0.9)  # longer than between two looks at it
    world.write(world.config, f"brightness = 30\n{BUTTON}")
    until(lambda: deck.brightness == 30 and "Applied" in run.log)
    assert ([key for _, key in deck.drawn].count(1), run.log.count("Applied")) == (1, 1)
    take_away()
    assert until(lambda: is_black(deck.keys[1]))


def test_run_keeps_a_log_that_doctor_names_and_that_holds_no_title(world):
    world.add("api", 100_000, name="a private topic", nameSource="auto")
    deck, run = world.plug(), world.start("run", "--debug")
    until(lambda: has_arc(deck, 0, "green", 25))
    deck.press(0)
    until(lambda: shows(deck, 0, describe.CANNOT_FOCUS))
    run.stop()
    log = world.state / "run.log"
    assert "Pressed" in log.read_text("utf-8")
    assert "private" not in log.read_text("utf-8") + run.log
    assert str(log) in world.ringdeck("doctor", "--all").stdout


def test_two_presses_on_next_that_arrive_together_go_to_two_sessions(world, monkeypatch):
    world.write(world.config, 'key = [{position = 1, show = "next"}]')
    for name in ("api", "docs"):
        world.add(name, 100_000, status="waiting")
    inbox, reached = Inbox(), []
    surface = PngSurface(inbox, world.home / "deck.png", MODELS["mini"])
    monkeypatch.setattr(loop, "on_stop_request", lambda _: None)
    monkeypatch.setattr(loop.actions, "start_press", lambda focus, *_: reached.append(focus.session.name))

    def press_twice(report, _):
        if reached:
            surface.has_ended = True
            inbox.wake()
        elif [bool(each.need) for each in report.sessions] == [True, True]:
            for _ in range(2):
                inbox.post(Tapped(surface.devices[0].slots[0].id, time.monotonic()))

    loop.Loop(ConfigFile(world.config), surface, inbox).run(press_twice)
    assert sorted(reached) == ["api", "docs"]
