"""A stand-in for Elgato's Stream Deck app, or for OpenDeck. It runs one plugin, on loopback.

    folder = install_plugin(world)                    # or any folder that `plugin install` wrote
    with PluginApp(folder, world.home, [MK2, PLUS], kind="mac") as app:
        key = app.place(SESSION, MK2, row=0, column=0)
        dial = app.place(SESSION, PLUS, row=0, column=0, controller="Encoder")
        app.wait_for(lambda: key.image)               # a dial's panel is its `image` too
        key.arrivals                                  # when each picture came, by time.monotonic()
        app.press(key), app.rotate(dial, 1), app.tap(dial)
        app.remove(key), app.show(key)                # to another page, and back
        assert app.quit() == 0                        # app.process is the plugin's

It starts the manifest's launcher with a bare environment. With no folder it starts nothing, and the test
connects to `app.port` itself. A plugin on Elgato's own SDK runs on it (tests/system/test_plugin_tools.py),
but it has never been compared with either app. Where an app might forgive, it does not: it forgets a picture
at each `willAppear`, and leaving the `with` fails if the plugin sent anything malformed.
"""

import base64
import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from uuid import uuid4

from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.harness.system import NO_BUSES

FOLDER_NAME = "dev.ringdeck.plugin.sdPlugin"
SESSION = "dev.ringdeck.plugin.session"
NEXT = "dev.ringdeck.plugin.next"
USAGE = "dev.ringdeck.plugin.usage"

_PATIENCE = 60
# Windows gives these to every program. The last kind keeps platformdirs inside a test's home.
_WINDOWS_VARIABLES = ("SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "APPDATA", "LOCALAPPDATA", "WIN_PD_")


@dataclass(frozen=True)
class Deck:
    id: str
    type: int
    rows: int
    columns: int
    name: str

    @property
    def info(self):
        return {"name": self.name, "type": self.type, "size": {"columns": self.columns, "rows": self.rows}}


MK2 = Deck("A-MK2", 0, 3, 5, 'R&D "déck" 100%')
PLUS = Deck("B-PLUS", 7, 2, 4, "Stream Deck +")
XL = Deck("C-XL", 2, 4, 8, "Stream Deck XL")


@dataclass
class Placed:
    """An action on a key or a dial."""

    action: str
    context: str
    deck: Deck
    controller: str
    row: int
    column: int
    in_multi_action: bool = False
    image: Image.Image | None = None  # the last since it appeared
    arrivals: list[float] = field(default_factory=list)


def install_plugin(world, *options, **how):
    world.ringdeck("plugin", "install", "--into", world.home / "plugins", *options, **how)
    return world.home / "plugins" / FOLDER_NAME


def bare_environment(home):
    """A desktop app's PATH has none of the user's tools. This one has nothing, so no real `claude` either."""
    environment = {"HOME": str(home), "PATH": str(home / "no-tools"), **NO_BUSES}
    if sys.platform == "win32":
        environment |= {name: os.environ[name] for name in os.environ if name.startswith(_WINDOWS_VARIABLES)}
        environment["USERPROFILE"] = str(home)
    return environment


class PluginApp:
    """`kind` is "mac" or "windows" for Elgato's app, or "opendeck". `runner` goes before the launcher."""

    def __init__(self, folder, home, decks=(MK2,), kind="mac", env=None, runner=()):
        self.folder = folder
        self.decks = decks
        self.is_opendeck = kind == "opendeck"
        self.platform = "linux" if self.is_opendeck else kind
        self.plugin_id = FOLDER_NAME if self.is_opendeck else uuid4().hex.upper()
        self.manifest = self._read_manifest() if folder else None
        self.process = None
        self.placed = {}  # what is in sight, by context
        self.messages = []  # the event and the context of all that the plugin sent
        self.faults = []
        self.answers = True  # else it reads on, but ignores the plugin
        self.is_reading = threading.Event()  # clear it to stall
        self.is_reading.set()
        self._environment = bare_environment(home) | (env or {})
        self._runner = runner
        self._output = home / f"plugin-output-{uuid4().hex}"
        self._link = None

    def __enter__(self):
        self._server = serve(
            self._listen, "127.0.0.1", 0, compression=None, ping_interval=None, max_size=None
        )
        self.port = self._server.socket.getsockname()[1]
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        try:
            if self.folder:
                self._start_plugin()
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_):
        self._stop()
        assert not self.faults, self.faults

    @property
    def output(self):
        """What the plugin has printed."""
        return self._output.read_text("utf-8", "replace") if self.process else ""

    @property
    def is_registered(self):
        return self._link is not None

    def place(self, action, deck, row, column, controller="Keypad", in_multi_action=False):
        if self.manifest:
            assert controller in self._offer(action)["Controllers"]
        place = f"{deck.id}.Default.{controller}.{row * deck.columns + column}.{int(in_multi_action)}"
        context = place if self.is_opendeck else uuid4().hex
        return self.show(Placed(action, context, deck, controller, row, column, in_multi_action))

    def fill(self, deck, count):
        """Session actions on the first keys."""
        return [self.place(SESSION, deck, *divmod(key, deck.columns)) for key in range(count)]

    def show(self, placed):
        placed.image = None
        self.placed[placed.context] = placed
        self.tell(placed, "willAppear")
        self.tell(placed, "titleParametersDidChange", title="", titleParameters={"showTitle": False})
        return placed

    def remove(self, placed):
        """Also how a change of page, folder or profile looks to the plugin."""
        del self.placed[placed.context]
        self.tell(placed, "willDisappear")

    def down(self, placed):
        self.tell(placed, "dialDown" if placed.controller == "Encoder" else "keyDown")

    def up(self, placed):
        self.tell(placed, "dialUp" if placed.controller == "Encoder" else "keyUp")

    def press(self, placed):
        self.down(placed)
        self.up(placed)

    def hold_and_press(self, held, *pressed):
        """One try at a view. It is lost if its request has not come yet, or the view is too new."""
        self.down(held)
        time.sleep(1.5)
        self.up(held)
        for placed in pressed:
            time.sleep(1)
            self.press(placed)
        time.sleep(1)

    def rotate(self, placed, ticks):
        self.tell(placed, "dialRotate", ticks=ticks, pressed=False)

    def tap(self, placed, hold=False):
        self.tell(placed, "touchTap", tapPos=[100, 50], hold=hold)

    def plug(self, deck):
        for placed in self._on(deck):
            placed.image = None
        self.send({"event": "deviceDidConnect", "device": deck.id, "deviceInfo": deck.info})

    def unplug(self, deck):
        """OpenDeck takes the actions away first. Elgato's app may not, so here it does not."""
        if self.is_opendeck:
            for placed in self._on(deck):
                self.remove(placed)
        self.send({"event": "deviceDidDisconnect", "device": deck.id})

    def wake(self):
        """Elgato's app announces every action again, with no `willDisappear` before it."""
        for placed in list(self.placed.values()):
            placed.image = None
            if not self.is_opendeck:
                self.show(placed)
        self.send({"event": "systemDidWakeUp"})

    def hang_up(self, crash=False):
        if crash:  # with no closing handshake
            self._link.socket.shutdown(socket.SHUT_RDWR)
        else:
            self._link.close(1001)

    def quit(self, crash=False):
        """The plugin's exit code. It is sent no signal."""
        self.hang_up(crash)
        return self.process.wait(_PATIENCE)

    def wait_for(self, holds, seconds=_PATIENCE):
        deadline = time.monotonic() + seconds
        while not (found := holds()):
            assert not self.faults, self.faults
            assert time.monotonic() < deadline, f"the condition never held. The plugin said:\n{self.output}"
            time.sleep(0.01)
        return found

    def send(self, message, text=None):
        """Text and bytes go as they are."""
        self._link.send(json.dumps(message) if isinstance(message, dict) else message, text=text)

    def tell(self, placed, event, **more):
        payload = {"controller": placed.controller, "settings": {}, **more}
        if self.is_opendeck or not placed.in_multi_action:
            payload["coordinates"] = {"column": placed.column, "row": placed.row}
        if event.startswith(("will", "key")):
            payload["isInMultiAction"] = placed.in_multi_action
        about = {"action": placed.action, "context": placed.context, "device": placed.deck.id}
        self.send({"event": event, **about, "payload": payload})

    def _on(self, deck):
        return [placed for placed in self.placed.values() if placed.deck == deck]

    def _read_manifest(self):
        manifest = json.loads((self.folder / "manifest.json").read_bytes())
        if self.is_opendeck:
            manifest |= json.loads((self.folder / "manifest.linux.json").read_bytes())
        assert self.platform in [system["Platform"] for system in manifest["OS"]]
        return manifest

    def _offer(self, action):
        [offer] = [offer for offer in self.manifest["Actions"] if offer["UUID"] == action]
        return offer

    def _start_plugin(self):
        command = [*self._runner, str(self.folder / self.manifest["CodePath"])]
        command += ["-port", str(self.port), "-pluginUUID", self.plugin_id]
        command += ["-registerEvent", "registerPlugin", "-info", json.dumps(self._info())]
        with self._output.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self.process = subprocess.Popen(command, cwd=self.folder, env=self._environment, **streams)
        self.wait_for(lambda: self.is_registered or self.process.poll() is not None)
        assert self.is_registered, f"the plugin exited with {self.process.returncode}:\n{self.output}"
        for deck in self.decks:
            self.plug(deck)

    def _info(self):
        """OpenDeck starts its plugins while it is still looking for decks."""
        application = {"font": "Arial", "language": "en", "platformVersion": "15.0", "version": "7.1.0"}
        return {
            "application": application | {"platform": self.platform},
            "colors": {},
            "devicePixelRatio": 0 if self.is_opendeck else 2,
            "devices": [] if self.is_opendeck else [{"id": deck.id, **deck.info} for deck in self.decks],
            "plugin": {"uuid": self.manifest["UUID"], "version": self.manifest["Version"]},
        }

    def _listen(self, link):
        with contextlib.suppress(ConnectionClosed):
            for frame in link:
                came_at = time.monotonic()
                self.is_reading.wait()
                try:
                    assert isinstance(frame, str), "a binary frame, which OpenDeck drops"
                    self._obey(link, json.loads(frame), came_at)
                except (AssertionError, LookupError, OSError, TypeError, ValueError) as error:
                    self.faults.append(f"{error!r} in {frame[:120]!r}")

    def _obey(self, link, message, came_at):
        event = message["event"]
        placed = self.placed.get(message.get("context"))
        if link is not self._link:
            assert message == {"event": "registerPlugin", "uuid": self.plugin_id}, "not the registration"
            self._link = link
        elif placed and event in ("setImage", "setFeedback"):
            assert (event == "setFeedback") == (placed.controller == "Encoder")
            item = "image" if event == "setImage" else self._pixmap_of(placed)
            image = _decode(message["payload"][item])
            placed.arrivals.append(came_at)
            placed.image = image
        elif placed and event == "getSettings" and self.answers:
            self.tell(placed, "didReceiveSettings")
        self.messages.append((event, message.get("context")))

    def _pixmap_of(self, dial):
        if not self.manifest:
            return "face"
        layout = json.loads((self.folder / self._offer(dial.action)["Encoder"]["layout"]).read_bytes())
        [pixmap] = [item for item in layout["items"] if item["type"] == "pixmap"]
        return pixmap["key"]

    def _stop(self):
        self.is_reading.set()
        if self._link:
            self._link.close(1001)
        if self.process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()
            self.process.wait()
        self._server.shutdown()


def _decode(uri):
    header, _, data = uri.partition(",")
    assert header == "data:image/png;base64"
    return Image.open(io.BytesIO(base64.b64decode(data, validate=True)), formats=["PNG"]).convert("RGB")
