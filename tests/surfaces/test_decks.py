"""The decks as a Surface, through the real driver, down to the pixels that a deck decodes."""

import io
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import zlib

import psutil
import pytest
from PIL import Image

from ringdeck.base.files import state_folder
from ringdeck.base.workers import Inbox
from ringdeck.config.values import Config
from ringdeck.model.devices import (
    BrightnessTurned,
    PageTurned,
    Pressed,
    Released,
    Shape,
    SlotId,
    Tapped,
    ViewSent,
)
from ringdeck.model.report import ProblemKind
from ringdeck.surfaces.hid import deck as deck_module
from ringdeck.surfaces.hid import manager, transport
from ringdeck.surfaces.hid import surface as surface_module
from ringdeck.surfaces.hid.surface import UsbSurface
from ringdeck.surfaces.surface import Frame
from tests.harness.system import patiently
from tests.harness.virtual_deck import MODELS
from tests.harness.world import until

RED, GREEN, BLUE, BLACK = (255, 0, 0), (0, 255, 0), (0, 0, 255), (0, 0, 0)


@pytest.fixture(autouse=True)
def _quick_timers(monkeypatch):
    monkeypatch.setattr(surface_module, "_LOOK_EVERY", 0.03)
    monkeypatch.setattr(surface_module, "_LOOK_CALMLY_EVERY", 0.03)
    monkeypatch.setattr(manager, "_SEARCH_EVERY", 0.05)
    monkeypatch.setattr(manager, "_SEARCH_SLOWLY_EVERY", 0.05)
    monkeypatch.setattr(transport, "_READ_TIMEOUT_MS", 50)


class Rig:
    """A surface, with the loop's side of it."""

    def __init__(self, preview, serials, forced):
        self.inbox = Inbox()
        self.surface = UsbSurface(self.inbox, forced, preview)
        self._events = []
        self.want(*serials)
        until(lambda: self.surface.devices or self.surface.has_ended)

    def want(self, *serials):
        self.surface.configure(Config(decks=serials))

    @property
    def events(self):
        self._events += self.inbox.take()
        return self._events

    @property
    def row(self):
        """The first position of each device."""
        return [(device.id, device.slots[0].position) for device in self.surface.devices]

    def problem(self, kind):
        return next((problem for problem in self.surface.problems if problem.kind is kind), None)

    def fill(self, colour, **fields):
        frames = {device.id: Frame(filled(device, colour), **fields) for device in self.surface.devices}
        self.surface.show(frames)


@pytest.fixture
def start(world):
    rigs = []

    def start(*serials, forced=()):
        rigs.append(Rig(world.home / "preview.png", serials, forced))
        return rigs[-1]

    yield start
    for rig in rigs:
        rig.surface.close()


def filled(device, colour):
    return {slot.id: Image.new("RGB", slot.size, colour) for slot in device.slots}


def colour_at(image, x=30, y=30):
    return tuple(255 * (band > 127) for band in image.getpixel((x, y)))


def is_all(deck, colour):
    colours = [colour_at(image) for image in list(deck.keys.values())]
    return colours == [colour] * deck.model.rows * deck.model.columns


@pytest.mark.parametrize("model", MODELS)
def test_every_slot_of_every_model_gets_its_picture_upright_and_is_cleared(world, start, model):
    deck = world.plug(model)
    rig = start()
    (device,) = rig.surface.devices
    assert device.may_answer
    images = filled(device, BLUE)
    images[device.slots[1].id].paste(RED, (0, 0, 16, 16))
    panels = [slot for slot in device.slots if slot.id.shape is Shape.PANEL]
    if panels:
        images[panels[-1].id].paste(GREEN, (0, 0, 16, 16))
    rig.surface.show({device.id: Frame(images, brightness=40), "gone": Frame({})})
    until(lambda: is_all(deck, BLUE))
    assert [key for key, image in deck.keys.items() if colour_at(image, 5, 5) == RED] == [1]
    if deck.screen:
        last_panel = deck.screen.width - panels[-1].size[0]
        until(lambda: colour_at(deck.screen, last_panel + 5, 5) == GREEN)
        assert colour_at(deck.screen) == BLUE

    rig.surface.close()
    until(lambda: is_all(deck, BLACK) and not (deck.screen and deck.screen.getbbox()))
    assert (deck.faults, deck.brightness) == ([], 40)


def test_only_changed_images_are_sent(world, start):
    deck = world.plug()
    rig = start()
    (device,) = rig.surface.devices
    images = filled(device, BLUE)
    rig.surface.show({device.id: Frame(images)})
    until(lambda: len(deck.drawn) == 15)
    rig.surface.show({device.id: Frame(images | {device.slots[14].id: Image.new("RGB", (72, 72), RED)})})
    until(lambda: len(deck.drawn) > 15)
    assert [key for _, key in deck.drawn[15:]] == [14]


def test_the_events_of_a_plus_name_their_slots_and_are_stamped_when_they_happen(world, start):
    deck = world.plug("plus", "P")
    rig = start()
    rig.fill(BLUE)
    until(lambda: deck.keys)
    before = time.monotonic()
    deck.press(6)
    deck.push(2)
    deck.tap(799)
    deck.tap(210, held=True)
    deck.turn(3, 1)
    deck.turn(0, -3)
    deck.turn(1, -2)
    until(lambda: len(rig.events) == 8)
    key = SlotId("deck-P", Shape.KEY, 1, 2)
    panels = [SlotId("deck-P", Shape.PANEL, 0, column) for column in range(4)]
    at = [event.at for event in rig.events]
    assert rig.events == [
        Pressed(key, at[0]),
        Released(key, at[1]),
        Pressed(panels[2], at[2]),
        Released(panels[2], at[3]),
        Tapped(panels[3], at[4]),
        Tapped(panels[1], at[5], held=True),
        PageTurned("deck-P", -1, at[6]),
        BrightnessTurned("deck-P", -2, at[7]),
    ]
    assert before <= at[0] <= at[7] <= time.monotonic()


def test_the_touch_keys_of_a_neo_turn_pages(world, start):
    deck = world.plug("neo")
    rig = start()
    rig.fill(BLUE)
    until(lambda: deck.keys)
    deck.press(8)
    deck.press(9)
    until(lambda: len(rig.events) == 2)
    assert [event.step for event in rig.events] == [-1, 1]


def test_a_stalled_deck_costs_only_itself_and_recovers_with_the_newest_frame(world, start, monkeypatch):
    monkeypatch.setattr(deck_module, "_STALLED_AFTER", 0.2)
    stuck = world.plug("mk2", "A")
    other = world.plug("mini", "B")
    rig = start("all")
    rig.fill(BLUE)
    until(lambda: is_all(stuck, BLUE))
    stuck.stall()
    rig.fill(RED)
    until(lambda: [problem.subject for problem in rig.surface.problems] == ["Stream Deck MK.2 A"])
    assert rig.problem(ProblemKind.DECK_STALLED)
    for _ in range(10):
        rig.fill(RED)
    rig.fill(GREEN, view=7)
    until(lambda: is_all(other, GREEN) and rig.events)
    assert is_all(stuck, BLUE)
    assert [(sent.device, sent.view) for sent in rig.events] == [("deck-B", 7)]

    resumed_at = time.monotonic()
    stuck.resume()
    until(lambda: is_all(stuck, GREEN) and len(rig.events) == 2 and not rig.surface.problems)
    assert rig.events[1] == ViewSent("deck-A", 7, rig.events[1].at)
    assert rig.events[1].at >= resumed_at
    assert len(stuck.drawn) <= 3 * 15


def test_a_view_is_reported_once_however_often_it_is_shown(world, start):
    deck = world.plug()
    rig = start()
    (device,) = rig.surface.devices
    images = filled(device, BLUE)
    for brightness, view in enumerate([1, 1, 1, 2, None]):
        rig.surface.show({device.id: Frame(images, brightness, view=view)})
        until(lambda brightness=brightness: deck.brightness == brightness)
    assert [sent.view for sent in rig.events] == [1, 2]


def test_a_strip_that_changes_does_not_put_off_the_presses_on_a_view(world, start):
    deck = world.plug("plus")
    rig = start()
    (device,) = rig.surface.devices
    images = filled(device, BLUE)
    panel = device.slots[8]
    for colour in (RED, GREEN, RED):
        rig.surface.show(
            {device.id: Frame(images | {panel.id: Image.new("RGB", panel.size, colour)}, view=1)}
        )
        until(lambda colour=colour: colour_at(deck.screen) == colour)
    assert [sent.view for sent in rig.events] == [1]


def test_a_deck_stalled_from_the_start_holds_up_neither_the_other_nor_the_end(world, start):
    world.plug("mk2", "A").stall()
    other = world.plug("mini", "B")
    rig = start("all")
    rig.fill(BLUE)
    until(lambda: is_all(other, BLUE))
    rig.surface.close()
    assert until(lambda: is_all(other, BLACK))


@pytest.mark.parametrize("jump", [3600, -3600], ids=["suspend", "back"])
def test_a_clock_jump_repaints_and_starts_a_generation(world, start, monkeypatch, jump):
    deck = world.plug()
    rig = start()
    (device,) = rig.surface.devices
    rig.fill(BLUE)
    until(lambda: is_all(deck, BLUE))
    deck.keys.clear()
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + jump)
    until(lambda: is_all(deck, BLUE) and rig.surface.devices[0].generation != device.generation)
    assert rig.surface.devices[0].slots == device.slots


def test_a_deck_that_lost_its_pictures_unnoticed_is_repainted(world, start, monkeypatch):
    monkeypatch.setattr(deck_module, "REPAINT_EVERY", 0.2)
    deck = world.plug()
    start().fill(BLUE)
    until(lambda: is_all(deck, BLUE))
    deck.keys.clear()
    assert until(lambda: is_all(deck, BLUE))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("fault", ["fail-write", "fail-read"])
def test_a_deck_that_fails_is_opened_again_as_a_new_generation(world, start, fault):
    deck = world.plug()
    rig = start()
    (before,) = rig.surface.devices
    rig.fill(BLUE)
    until(lambda: is_all(deck, BLUE))
    world.write(world.usb / fault, "")
    deck.press(0)
    rig.fill(RED)
    until(lambda: [now for now in rig.surface.devices if now.id == before.id and now != before])
    rig.fill(GREEN)
    until(lambda: is_all(deck, GREEN))
    assert deck.faults == []


def test_a_reader_that_is_slow_to_start_is_not_taken_for_dead(world, start, monkeypatch):
    # A new thread calls this when it has its `ident`, but does not yet count as alive.
    native_id = threading.get_native_id
    monkeypatch.setattr(threading, "get_native_id", lambda: time.sleep(0.2) or native_id())
    deck = world.plug()
    rig = start("all")  # which keeps it looking
    before = rig.surface.devices
    rig.fill(BLUE)
    until(lambda: is_all(deck, BLUE) or rig.surface.problems)
    assert (rig.surface.problems, rig.surface.devices) == ((), before)


def test_all_decks_are_counted_by_serial_and_one_that_is_away_keeps_its_positions(world, start):
    world.plug("mini", "B")
    rig = start("all")
    assert rig.row == [("deck-B", 1)]
    first = world.plug("mk2", "A")
    until(lambda: rig.row == [("deck-A", 1), ("deck-B", 16)])
    first.unplug()
    until(lambda: rig.row == [("deck-B", 16)])
    first.plug()
    assert until(lambda: rig.row == [("deck-A", 1), ("deck-B", 16)])


def test_one_long_lived_thread_does_all_enumerating_as_macos_needs(world, start, monkeypatch):
    """There, hidapi keeps the run loop of the first thread to ask, even after that thread has ended."""
    askers = set()
    hidapi = transport._hidapi
    enumerate_usb = hidapi.enumerate

    def noting_the_thread(*ids):
        askers.add(threading.current_thread())
        return enumerate_usb(*ids)

    monkeypatch.setattr(hidapi, "enumerate", noting_the_thread)
    deck = world.plug("mk2", "A")
    rig = start()
    deck.unplug()
    until(lambda: rig.row == [("png", 1)])
    deck.plug()
    until(lambda: rig.row == [("deck-A", 1)])
    assert [thread.is_alive() for thread in askers] == [True]


def test_a_list_gives_the_order_and_one_that_cannot_be_opened_stops_no_other(world, start):
    world.plug("mk2", "A")
    world.plug("mini", "B")
    world.plug("xl", "UNWANTED")
    world.write(world.usb / "009a-LOCKED.sock", "")
    rig = start("b", "ABSENT", "A", "LOCKED")
    assert rig.row == [("deck-B", 1), ("deck-A", 7)]
    assert [(problem.kind, problem.subject) for problem in rig.surface.problems] == [
        (ProblemKind.DECK_ABSENT, "ABSENT"),
        (ProblemKind.DECK_REFUSED, "Stream Deck Neo LOCKED"),
    ]


def test_nothing_is_enumerated_while_every_wanted_deck_is_open(world, start, monkeypatch):
    world.plug("mk2", "A")
    start("A")
    looks = []
    searches = []
    loss = deck_module.Deck.why_lost
    monkeypatch.setattr(deck_module.Deck, "why_lost", lambda deck: looks.append(deck) or loss(deck))
    monkeypatch.setattr(transport._hidapi, "enumerate", lambda *ids: searches.append(ids) or [])
    until(lambda: len(looks) > 10)
    assert searches == []


def test_a_pedal_and_another_serial_are_left_alone(world, start):
    world.write(world.usb / "0086-WANTED.sock", "")
    world.plug()
    assert list(map(str, start("WANTED").surface.problems)) == [
        "No Stream Deck WANTED is plugged in. There is a Stream Deck MK.2 AB12C3D45678."
    ]


def test_while_elgatos_app_runs_only_the_flag_takes_the_deck(world, start, monkeypatch):
    # A process that really had this name would stop the tests that run beside this one.
    monkeypatch.setattr(psutil.Process, "name", lambda process: "Stream Deck")
    world.plug("mk2", "A")
    patient = start("A")
    assert "ringdeck plugin install" in patient.problem(ProblemKind.ELGATO_RUNS).fix
    assert patient.row == [("png", 1)]
    assert start("OTHER", forced=["a"]).row == [("deck-A", 1)]


@pytest.fixture
def start_app(monkeypatch):
    """Only this process sees the name: a real one would stop the tests that run beside this one."""
    names = {}
    apps = []
    monkeypatch.setattr(psutil.Process, "name", lambda process: names.get(process.pid, ""))

    def start_app(name):
        apps.append(subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE))
        names[apps[-1].pid] = name
        return apps[-1]

    yield start_app
    for app in apps:
        if app.poll() is None:
            app.communicate(b"\n")


@pytest.mark.parametrize("name", ["Stream Deck", "opendeck", "OpenDeck.exe"])
def test_a_press_in_a_view_is_posted_only_once_another_app_is_known(world, start, start_app, name):
    deck = world.plug("mk2", "A")
    rig = start(forced=["A"])
    rig.fill(BLUE, view=1)
    until(lambda: rig.events)
    deck.move(14, down=True)
    start_app(name)
    deck.move(14, down=False)
    until(lambda: len(rig.events) == 3)
    assert [device.may_answer for device in rig.surface.devices] == [False]


def test_beside_opendeck_no_view_is_drawn_but_all_else_is(world, start, start_app):
    deck = world.plug()
    rig = start()
    rig.fill(BLUE)
    until(lambda: is_all(deck, BLUE))
    start_app("opendeck")
    rig.fill(RED, view=1)
    until(lambda: rig.events or not rig.surface.devices[0].may_answer)
    rig.fill(GREEN)
    until(lambda: is_all(deck, GREEN))
    assert (len(deck.drawn), rig.events) == (2 * 15, [])


def test_elgatos_app_gets_the_deck_until_it_quits_unless_the_flag_names_it(
    world, start, start_app, monkeypatch
):
    monkeypatch.setattr(surface_module, "_LOOK_FOR_APPS_EVERY", 0.05)
    world.plug("mk2", "A")
    world.plug("mini", "B")
    polite, forced = start("A"), start(forced=["B"])
    app = start_app("Stream Deck")
    until(lambda: polite.problem(ProblemKind.ELGATO_RUNS) and not forced.surface.devices[0].may_answer)
    until(lambda: polite.row == [("png", 1)])
    assert forced.row == [("deck-B", 1)]
    app.communicate(b"\n")
    assert until(lambda: polite.row == [("deck-A", 1)] and forced.surface.devices[0].may_answer)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the system itself guards the deck or its lock")
def test_a_deck_stays_locked_when_the_state_folder_is_deleted(world, start):
    world.plug()
    start()
    shutil.rmtree(state_folder())
    assert "in use by another" in str(start().surface.failure)


@pytest.mark.skipif(
    sys.platform != "linux" or os.getuid() != 0, reason="only root can start another user's process"
)
def test_another_user_cannot_keep_a_deck_dark_by_taking_the_name_of_its_lock(world, start):
    world.plug("mk2", "A")
    with socket.socket(socket.AF_UNIX) as name:
        name.bind(f"\0ringdeck-{zlib.crc32(bytes(state_folder() / 'deck-A.lock'))}")
        world.spawn(
            shutil.which("sleep", path=os.defpath), "600", pass_fds=[name.fileno()], user=65534, cwd="/"
        )
    assert start().row == [("deck-A", 1)]


def test_it_ends_only_if_others_hold_every_deck_at_the_start(world, start):
    world.plug("mk2", "A")
    start()
    for serials in [(), ("A",), ("all",)]:
        assert "in use by another" in str(start(*serials).surface.failure)
    waiting = start("A", "B")
    assert waiting.problem(ProblemKind.DECK_TAKEN)
    assert not waiting.surface.has_ended


def test_it_waits_for_its_own_deck_while_another_ringdeck_has_the_other(world, start):
    own = world.plug("mk2", "A")
    world.plug("mini", "B")
    rig = start()
    assert start().row == [("deck-B", 1)]
    own.unplug()
    until(lambda: rig.problem(ProblemKind.DECK_TAKEN))
    own.plug()
    until(lambda: rig.row == [("deck-A", 1)])
    assert not rig.surface.has_ended


@pytest.mark.parametrize("is_plugged", [True, False])
def test_a_deck_that_the_config_gives_up_is_cleared_and_unlocked(world, start, is_plugged):
    deck = world.plug("mk2", "A")
    rig = start()
    rig.fill(BLUE)
    until(lambda: is_all(deck, BLUE))
    other = start("A", "C")
    if not is_plugged:
        deck.unplug()
        until(lambda: rig.row == [("png", 1)])
    rig.want("B")
    until(lambda: rig.problem(ProblemKind.DECK_ABSENT))
    if is_plugged:
        until(lambda: is_all(deck, BLACK))
    else:
        deck.plug()
    assert until(lambda: other.row == [("deck-A", 1)])


def test_without_a_deck_a_png_of_the_last_model_is_kept_and_then_blanked(world, start, caplog):
    caplog.set_level(logging.INFO, "ringdeck")
    png = world.home / "preview.png"

    def first_key():
        return png.exists() and Image.open(io.BytesIO(patiently(png.read_bytes))).getpixel((30, 30))

    rig = start()
    assert [(len(device.slots), device.may_answer) for device in rig.surface.devices] == [(15, False)]
    rig.fill(RED)
    until(lambda: first_key() == RED)
    deck = world.plug("mini", "A")
    until(lambda: rig.row == [("deck-A", 1)] and first_key() == BLACK)
    deck.unplug()
    until(lambda: rig.row == [("png", 1)])
    assert len(rig.surface.devices[0].slots) == 6
    rig.fill(GREEN)
    until(lambda: first_key() == GREEN)
    rig.surface.close()
    until(lambda: first_key() == BLACK)
    keeping = f"Keeping a preview current at {png}"
    assert caplog.messages == [keeping, "Drawing on Stream Deck Mini A.", keeping]


def test_a_search_that_outlasts_the_close_starts_no_new_preview(start, caplog, monkeypatch):
    rig = start()
    searching, closed = threading.Event(), threading.Event()

    def slow_search():
        searching.set()
        closed.wait()
        return []

    monkeypatch.setattr(surface_module, "_CLOSE_TIMEOUT", 0.05)
    monkeypatch.setattr(manager, "plugged_decks", slow_search)
    until(searching.is_set)
    caplog.set_level(logging.INFO, "ringdeck")
    caplog.clear()
    rig.surface.close()
    closed.set()
    rig.surface._worker.join(30)
    assert caplog.messages == []


@pytest.mark.parametrize("command", ["doctor", "setup --yes --without service", "run"])
def test_only_the_main_thread_imports_hidapi_as_macos_requires(world, command):
    spy = (
        "import os, sys, threading\n"
        "class Spy:\n"
        "    def find_spec(name, *_):\n"
        "        if name in ('hid', 'hidraw'):\n"
        "            print('imported by', threading.current_thread().name, flush=True)\n"
        "            os._exit(0)\n"
        "sys.meta_path.insert(0, Spy)\n"
        "import runpy; runpy.run_module('ringdeck', run_name='__main__')"
    )
    assert "imported by MainThread" in world.call(sys.executable, "-c", spy, *command.split()).stdout
