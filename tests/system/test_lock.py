"""The lock on Linux, on private buses and with real lockers."""

import os
import shutil
import signal
import threading
from contextlib import closing
from itertools import islice

import pytest

from ringdeck.base.errors import UserError
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.devices import Shape
from ringdeck.model.faces import Control, DisplayState, Ring, SessionFace, Tone
from ringdeck.sources.lock import source
from tests.harness.buses import Bus, Logind, ScreenSaver, Service, addresses_in
from tests.harness.desktop import X11Desktop
from tests.harness.hand import Hand
from tests.harness.pixels import alike
from tests.harness.plugin_app import MK2, PluginApp, install_plugin
from tests.harness.scripts import Script
from tests.harness.world import RINGDECK, SYSTEM_PATH, until

pytestmark = pytest.mark.system


class Lock:
    """The source alone, in this process."""

    def __init__(self, world):
        os.environ.update(world.env)
        self.source = source.ScreenLock(wake=lambda: None)

    def becomes(self, is_locked):
        until(lambda: self.source.is_locked is is_locked)

    def lets_through(self):
        acts = []
        self.source.if_still_unlocked(lambda: acts.append(True))
        until(lambda: all(thread.name != "lock check" for thread in threading.enumerate()))
        return bool(acts)


@pytest.fixture
def follow(world, monkeypatch):
    monkeypatch.setattr(source, "REPLY_WITHIN", 30)  # so that a slow machine is not taken for a hung bus
    monkeypatch.setattr(source, "ASK_AGAIN_AFTER", 0.05)
    locks = []
    yield lambda: locks.append(Lock(world)) or locks[-1]
    for lock in locks:
        lock.source.close()


def doctor(world):
    return world.call(RINGDECK, "doctor", "--all").stdout


def test_with_no_desktop_the_deck_is_unlocked_and_doctor_says_so(world, follow):
    Bus(world, "SESSION")
    lock = follow()
    assert (lock.source.is_locked, lock.lets_through()) == (False, True)
    assert "nothing here tells whether the screen is locked" in doctor(world)


def test_a_lock_from_before_the_start_is_known_at_once(world, follow):
    Logind(Bus(world, "SYSTEM"), LockedHint=True)
    assert follow().source.is_locked
    assert "the deck locks when logind tells of a lock" in doctor(world)


def test_a_console_that_is_not_in_front_is_no_lock(world, follow):
    Logind(Bus(world, "SYSTEM"), Type="tty", Active=False)
    assert not follow().source.is_locked


@pytest.mark.parametrize("maker", ["freedesktop", "gnome", "cinnamon", "mate", "xfce"])
def test_a_screen_saver_locks_from_when_it_starts_until_it_quits(world, follow, maker):
    bus = Bus(world, "SESSION")
    lock = follow()
    saver = ScreenSaver(bus, maker, is_active=True)
    lock.becomes(True)
    saver.quit()
    lock.becomes(False)
    assert lock.lets_through()


def test_under_gnome_shell_a_screen_that_is_only_blank_is_not_locked(world, follow):
    logind, session = Logind(Bus(world, "SYSTEM")), Bus(world, "SESSION")
    Service(session, "org.gnome.Shell")
    ScreenSaver(session, "gnome", is_active=True)
    lock = follow()
    assert (lock.source.is_locked, lock.lets_through()) == (False, True)
    logind.set(LockedHint=True)
    lock.becomes(True)


@pytest.mark.parametrize("is_locked", [True, False])
def test_a_bus_that_goes_away_changes_nothing_and_lets_no_press_through(world, follow, is_locked):
    bus = Bus(world, "SYSTEM")
    Logind(bus, LockedHint=is_locked)
    lock = follow()
    bus.stop()
    assert (lock.lets_through(), lock.source.is_locked) == (False, is_locked)
    bus.start()
    Logind(bus, LockedHint=not is_locked)
    lock.becomes(not is_locked)


def test_a_lock_outlasts_a_restart_of_logind(world, follow):
    bus = Bus(world, "SYSTEM")
    logind = Logind(bus, LockedHint=True)
    lock = follow()
    logind.quit()
    until(lambda: source.ask_afresh("logind") is None)
    assert (lock.lets_through(), lock.source.is_locked) == (False, True)
    Logind(bus)
    lock.becomes(False)


@pytest.mark.parametrize("what", ["the bus", "logind"])
def test_what_hangs_refuses_a_press_and_doctor_names_it(world, follow, monkeypatch, what):
    bus = Bus(world, "SYSTEM")
    logind = Logind(bus)
    if what == "the bus":
        bus.daemon.send_signal(signal.SIGSTOP)
    else:
        logind.answers = False
    monkeypatch.setattr(source, "REPLY_WITHIN", 0.2)
    lock = follow()
    assert (lock.lets_through(), lock.source.is_locked) == (False, False)
    assert "logind does not say whether the screen is locked" in doctor(world)
    bus.daemon.send_signal(signal.SIGCONT)


def test_a_bus_that_ends_in_the_middle_of_a_question_is_no_crash(world):
    bus = Bus(world, "SYSTEM")
    Logind(bus).reply_to = lambda *_: bus.stop()
    os.environ.update(world.env)
    with pytest.raises(UserError, match="D-Bus"):
        next(source.DETECTORS["logind"]())


def test_a_script_that_becomes_a_locker_locks_unless_it_has_another_home(world, follow, monkeypatch):
    monkeypatch.setattr("ringdeck.sources.lock.linux.POLL_EVERY", 0.5)
    swaylock = shutil.copy(shutil.which("sleep", path=SYSTEM_PATH), world.bin / "swaylock")
    world.spawn(swaylock, "600", env={"HOME": "/sandbox"})
    lock = follow()
    assert (lock.source.is_locked, lock.lets_through()) == (False, True)
    locker = world.spawn("sh", "-c", "sleep 0.6; exec swaylock 600")
    lock.becomes(True)
    locker.kill()  # and nobody has waited for it yet
    lock.becomes(False)


def test_the_processes_are_listed_only_after_one_has_started(world, monkeypatch):
    from ringdeck.sources.lock import linux  # it cannot be imported on other systems

    world.program("swaylock", "")
    os.environ.update(world.env)
    load = world.write(world.home / "loadavg", "0.1 0.1 0.1 1/99 700\n")
    listings = []
    monkeypatch.setattr(linux, "POLL_EVERY", 0)
    monkeypatch.setattr(linux, "Path", lambda _: load)
    monkeypatch.setattr(linux.psutil, "pids", lambda: listings.append(1) or [])
    polls = linux.locker()
    assert (list(islice(polls, 6)), len(listings)) == ([False] * 6, 2)
    load.write_text("0.1 0.1 0.1 1/99 701\n")
    assert (list(islice(polls, 6)), len(listings)) == ([False] * 6, 4)


def is_locked(image, shape=Shape.KEY):
    """Whether it is all that may show of the session that `add_secret` makes."""
    face = SessionFace((), Ring("25", 25, Tone.CALM, 91.75), DisplayState.WAITING)
    return image is not None and alike(image, Painter(shape, image.size, bundled()).paint(face))


def add_secret(world):
    return world.add(
        "secret", 100_000, status="waiting", waitingFor="permission prompt", statusUpdatedAt=1000
    )


def ways_to_lock(world):
    logind, saver = Logind(Bus(world, "SYSTEM")), ScreenSaver(Bus(world, "SESSION"))
    return {
        "logind": lambda locked, **how: logind.set(LockedHint=locked, **how),
        "a screen saver": saver.set,
        "another user": lambda locked, **how: logind.set(Active=not locked, **how),
    }


def test_the_words_leave_the_keys_the_strip_and_the_plugin_and_no_press_counts_until_they_are_back(world):
    def shown_locked():
        panel = deck.screen.crop((0, 0, 200, 100))
        return [is_locked(deck.keys.get(0)), is_locked(panel, Shape.PANEL), is_locked(in_app.image)]

    ways = ways_to_lock(world)
    presses = world.recorder("raise")
    world.write(world.config, '[[key]]\nname = "*"\npress = ["raise"]')
    add_secret(world)
    deck, run = world.plug("plus"), world.start("run", "--debug")
    with PluginApp(install_plugin(world), world.home, env=addresses_in(world)) as app:
        [in_app] = app.fill(MK2, 1)
        until(lambda: deck.keys and in_app.image)
        for count, set_locked in enumerate(ways.values(), 1):
            set_locked(True)
            until(lambda: all(shown_locked()))
            deck.press(0)
            until(lambda count=count: run.log.count("Released") == count)
            set_locked(False)
            until(lambda: not any(shown_locked()))
    assert presses() == []
    deck.press(0)
    until(presses)


def test_an_allow_just_after_the_lock_does_nothing_and_afterwards_it_does(world):
    ways = ways_to_lock(world)
    session = add_secret(world)
    hand, run = Hand(world.plug()), world.start("run")
    with closing(Script(session.pid, session.id)) as script:
        for count, set_locked in enumerate(ways.values(), 1):
            script.ask()
            hand.open(showing=Control.DENY)
            set_locked(True, announce=False)  # as if its signal were still on the way
            hand.press(Control.ALLOW)
            until(lambda count=count: run.log.count("The press was refused") == count)
            assert script.commands == []
            set_locked(False)
            hand.open(showing=Control.DENY)
            hand.press(Control.ALLOW)
            assert script.command()["allows"]


def test_i3lock_itself_locks_the_deck(world):
    desktop = X11Desktop(world)
    desktop.log_in("openbox")
    world.link_real_programs("i3lock")
    add_secret(world)
    deck, _ = world.plug(), world.start("run")
    until(lambda: 0 in deck.keys)
    assert not is_locked(deck.keys[0])
    locker = desktop.start("i3lock --nofork")
    until(lambda: is_locked(deck.keys[0]))
    locker.terminate()
    until(lambda: not is_locked(deck.keys[0]))
