"""`ringdeck run`, through the real driver, down to the pixels that a deck decodes."""

import io
import signal
import sys
import time

import pytest
from PIL import Image

from ringdeck.board.text import describe
from ringdeck.model.decks import MODELS as KNOWN_MODELS
from ringdeck.model.faces import Button, Detail, Pager
from ringdeck.surfaces.hid.access import UDEV_RULE
from tests.harness.pixels import arc, has_arc, hue_of, is_black, ring_samples, shows
from tests.harness.records import HAIKU, record, reply, tool_call
from tests.harness.system import patiently
from tests.harness.virtual_deck import MODELS
from tests.harness.world import REPOSITORY, until


def test_every_model_has_a_virtual_twin():
    assert MODELS.keys() == KNOWN_MODELS.keys()


@pytest.mark.parametrize("model", MODELS)
def test_rings_reach_every_model(world, model):
    api = world.add("api", 138_000)
    world.add("docs", 160_000, HAIKU)
    world.add("full", 190_000, HAIKU)
    world.add("guess", 100_000, "glm-5")
    deck, run = world.plug(model), world.start("run")
    until(lambda: len(deck.keys) == deck.model.rows * deck.model.columns)
    rings = [("green", 35), ("amber", 80), ("red", 95)]
    until(lambda: all(has_arc(deck, key, *ring) for key, ring in enumerate(rings)))
    until(lambda: max(ring_samples(deck.keys[3])) > (140,))
    grey = ring_samples(deck.keys[3])
    assert all(max(colour) - min(colour) <= 4 for colour in grey)
    assert max(grey[:50]) > (140,) > (80,) > max(grey[52:])
    if deck.screen:
        bar = 60, deck.screen.height * 40 // 58
        until(lambda: hue_of(deck.screen.getpixel(bar)) == "red")

    deck.drawn.clear()
    api.append(reply(200_000))
    until(lambda: deck.drawn)
    time.sleep(0.5)  # a few more polls, in which nothing may be sent
    assert has_arc(deck, 0, "green", 50)
    assert [key for _, key in deck.drawn] == [0]

    assert run.stop() == 0
    until(lambda: all(map(is_black, [*deck.keys.values(), *filter(None, [deck.screen])])))
    assert (deck.faults, deck.brightness) == ([], 60)


def test_sessions_come_and_go_and_ctrl_c_clears_the_keys(world):
    deck, run = world.plug(), world.start("run")
    until(lambda: shows(deck, 0, describe.NO_SESSIONS) and "preview --demo" in run.log)
    first = world.add("first", 100_000)
    world.add("second", 200_000)
    until(lambda: has_arc(deck, 0, "green", 25) and has_arc(deck, 1, "green", 50))
    first.end()
    until(lambda: is_black(deck.keys[0]))
    assert has_arc(deck, 1, "green", 50)
    assert run.stop(signal.SIGINT) == 0
    until(lambda: is_black(deck.keys[1]))


def test_the_png_that_nobody_asked_for_shows_neither_a_title_nor_what_a_session_asks(world):
    def picture(path):
        return path.exists() and Image.open(io.BytesIO(patiently(path.read_bytes))).tobytes()

    def asked_for():
        world.ringdeck("preview", "-o", "asked.png")
        return picture(world.home / "asked.png")

    world.write(world.config, '[[key]]\nname = "*"\nlabel = "{folder} {title}"')
    session = world.add(
        "api", 100_000, status="waiting", waitingFor="permission prompt", statusUpdatedAt=1000
    )
    without_words = asked_for()
    session.append(
        record("ai-title", aiTitle="Secret"), tool_call("Bash", "1", 100_000, {"command": "git push"})
    )
    assert [(row["title"], row["asks_for"]) for row in world.status()["sessions"]] == [("Secret", "git push")]
    assert asked_for() != without_words
    world.start("run")
    until(lambda: picture(world.state / "preview.png") == without_words)


def test_without_a_deck_a_png_is_kept_until_one_is_plugged_in(world):
    session, run, png = world.add("api", 100_000), world.start("run"), world.state / "preview.png"

    def first_key():
        return png.exists() and arc(
            patiently(lambda: Image.open(io.BytesIO(png.read_bytes()))).crop((14, 14, 86, 86))
        )

    until(lambda: str(png) in run.log and first_key() == ("green", 25))
    session.append(reply(200_000))
    until(lambda: first_key() == ("green", 50))
    deck = world.plug("xl")
    until(lambda: has_arc(deck, 0, "green", 50) and first_key() == (None, 0))


@pytest.mark.skipif(sys.platform != "linux", reason="udev is Linux's")
def test_a_deck_that_cannot_be_opened_gets_the_fix(world):
    world.write(world.usb / "0080-LOCKED.sock", "")
    run = world.start("run")
    assert until(lambda: "Cannot open" in run.log and UDEV_RULE in run.log)
    assert UDEV_RULE in (REPOSITORY / "config/70-ringdeck.rules").read_text()
    assert UDEV_RULE in world.ringdeck("doctor", "--all", code=1).stdout


def test_a_second_run_on_the_same_deck_names_the_first(world):
    deck, first = world.plug(), world.start("run")
    until(lambda: deck.keys)
    assert f"pid {first.pid}" in world.ringdeck("run", code=1).stderr
    assert shows(deck, 0, describe.NO_SESSIONS)
    other = world.plug("mini", "SECOND")
    world.start("run")
    assert until(lambda: other.keys)


def test_a_saved_config_applies_and_a_broken_one_leaves_the_old(world):
    deck, run = world.plug(), world.start("run")
    until(lambda: deck.keys)
    world.write(world.config, 'brightness = 30\n[[key]]\nposition = 2\nlabel = "Mute"')
    until(lambda: deck.brightness == 30 and shows(deck, 1, Button("Mute")))
    world.write(world.home / "draft", "brightness = loud").replace(world.config)
    until(lambda: shows(deck, 14, describe.BROKEN_CONFIG) and "brightness = loud" in run.log)
    assert (deck.brightness, shows(deck, 1, Button("Mute"))) == (30, True)
    world.write(world.config, "dim_after = 0.5")
    until(lambda: is_black(deck.keys[14]) and deck.brightness == 8)


@pytest.mark.parametrize("model", ["original", "mini", "plus"])
def test_press_and_hold(world, model):
    world.add("api", 138_000)
    deck, run = world.plug(model), world.start("run")
    until(lambda: has_arc(deck, 0, "green", 35))
    deck.press(0)
    until(lambda: shows(deck, 0, describe.CANNOT_FOCUS) and "api: " in run.log)
    deck.move(0, down=True)
    assert until(lambda: shows(deck, 0, Detail("Opus 5.6", "138k / 400k", "229k until compaction", "main")))


@pytest.mark.parametrize("model", ["plus", "neo"])
def test_dials_and_touch_keys_page(world, model):
    for number in range(9):
        world.add(f"s{number}", 100_000)
    deck, _ = world.plug(model), world.start("run")
    until(lambda: shows(deck, 7, Pager(2)))
    if model == "plus":
        deck.turn(1, -2)
        until(lambda: deck.brightness == 50)
        deck.turn(0, 1)
    else:
        deck.press(9)
    assert until(lambda: shows(deck, 7, Pager(7)))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither signal")
def test_ctrl_z_and_a_hangup_under_nohup_leave_it_running(world):
    session, deck = world.add("api", 100_000), world.plug()
    run = world.start("run", process_group=0, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    until(lambda: deck.keys)
    run.process.send_signal(signal.SIGTSTP)
    run.process.send_signal(signal.SIGHUP)
    session.append(reply(200_000))
    assert until(lambda: has_arc(deck, 0, "green", 50))
