"""A world as after months of use, and ringdeck running in it."""

import contextlib
import json
import os
import termios
import threading
import time

import psutil

from ringdeck.base.files import MB
from tests.bench.measure import turns
from tests.conformance.lab import use_real_claude
from tests.harness.buses import Bus, Logind, ScreenSaver, addresses_in
from tests.harness.pixels import arc, has_arc
from tests.harness.plugin_app import MK2, PluginApp, install_plugin
from tests.harness.world import RINGDECK, World, until

OLD_PROJECTS = 100
TERMINAL_SIZE = (50, 160)
WARM_UP = 3


@contextlib.contextmanager
def desk(sessions, real_claude=False):
    with contextlib.closing(World()) as world:
        Logind(Bus(world, "SYSTEM"))
        ScreenSaver(Bus(world, "SESSION"))
        if real_claude:
            use_real_claude(world)
        for number in range(OLD_PROJECTS):
            (world.claude_dir / f"projects/old-{number}").mkdir(parents=True)
        for number in range(sessions):
            session = world.add(f"project-{number}")
            session.append(turns(MB))
            if number == 0:
                session.tell_status_line(50_000, 13)
                snapshot = json.loads((world.state / f"snapshots/{session.id}.json").read_bytes())
            world.write(world.state / f"snapshots/{session.id}.json", snapshot | {"saved_at": time.time()})
        yield world


class OnDeck:
    """`ringdeck run` on a virtual deck."""

    def __init__(self, world, model="mk2", serial="AB12C3D45678", terminal=True, within=()):
        self.deck = world.plug(model, serial)
        reader, writer = os.openpty() if terminal else os.pipe()
        if terminal:
            termios.tcsetwinsize(writer, TERMINAL_SIZE)
        command = *within, RINGDECK, "run", "--deck", serial
        run = world.spawn(*command, env={"TERM": "xterm"}, stdout=writer, stderr=writer)
        os.close(writer)
        threading.Thread(target=_drain, args=[reader], daemon=True).start()
        self.process = psutil.Process(run.pid)
        until(lambda: self.first_key_shows(13), 120)

    def first_key_shows(self, percent):
        return has_arc(self.deck, 0, "green", percent)

    @property
    def first_key_arrivals(self):
        return [at for at, key in self.deck.drawn if key == 0]

    @property
    def images_sent(self):
        return len(self.deck.drawn)


class InApp:
    """The plugin on every key of an MK.2, under the stand-in for Elgato's app."""

    def __init__(self, app):
        self._keys = app.fill(MK2, 15)
        self.process = psutil.Process(app.process.pid)
        assert "plugin" in self.process.cmdline(), "the launcher should have become the plugin"
        until(lambda: self.first_key_shows(13), 120)

    def first_key_shows(self, percent):
        image = self._keys[0].image
        return image is not None and arc(image) in [("green", percent + slack) for slack in (-1, 0, 1)]

    @property
    def first_key_arrivals(self):
        return self._keys[0].arrivals

    @property
    def images_sent(self):
        return sum(len(key.arrivals) for key in self._keys)


@contextlib.contextmanager
def in_app(world):
    with PluginApp(install_plugin(world), world.home, [MK2], env=addresses_in(world)) as app:
        yield InApp(app)


def warm_up():
    time.sleep(WARM_UP)


def _drain(reader):
    with contextlib.suppress(OSError), open(reader, "rb", buffering=0) as output:
        while output.read(65536):
            pass
