"""The real KWin and GNOME Shell. Each is asked by a script of the tests' own, and gets real keys."""

import json
import shutil
import uuid

from jeepney import DBusAddress, new_method_call
from jeepney.io.blocking import open_dbus_connection

from ringdeck.base import dbus
from ringdeck.base.errors import UserError
from tests.harness.desktop import Desktop
from tests.harness.world import SYSTEM_PATH, until

# A bus that starts no service, since a desktop's would take long to start and longer to fail.
_BUS = """<busconfig><listen>unix:path={}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
_KWIN = ("org.kde.KWin", "/Scripting", "org.kde.kwin.Scripting")
_KWIN_NAMES = """const six = "activeWindow" in workspace;
const active = six ? workspace.activeWindow : workspace.activeClient;
const windows = (six ? workspace.windowList() : workspace.clientList()).filter((w) => w.normalWindow);"""
_SHELL = DBusAddress("/org/gnome/Shell", "org.gnome.Shell", "org.gnome.Shell")


class WaylandDesktop(Desktop):
    def start_buses(self):
        self.env |= {"XDG_SESSION_TYPE": "wayland", "GSETTINGS_BACKEND": "keyfile", "LANG": "C.UTF-8"}
        for socket in (self.runtime / "bus", self.runtime / "none"):
            config = self.world.write(socket.with_suffix(".conf"), _BUS.format(socket))
            self.start(f"dbus-daemon --nofork --config-file={config}")
            until(socket.exists)

    def bus(self):
        return dbus.connected(self.env["DBUS_SESSION_BUS_ADDRESS"], 30)

    def wait_until_true(self, script):
        def is_true():
            try:
                return self.evaluate(script)
            except UserError:
                return False

        until(is_true, 90)

    @staticmethod
    def program(name):
        found = shutil.which(name, path=SYSTEM_PATH)
        assert found, f"{name} is not installed; see docs/testing.md"
        return found


class KdeDesktop(WaylandDesktop):
    """KWin runs in a window that fills a private X display, from which it gets its keys."""

    def log_in(self):
        self.start_buses()
        self._display = self.start_xvfb()
        self.world.write(self.world.home / "config/kwinrc", "[Desktops]\nNumber=2\n")
        # Debian's file asks for a capability that containers lack. A copy does not.
        kwin = shutil.copy(self.program("kwin_wayland"), self.runtime)
        options = f"--x11-display {self._display} --width 1280 --height 800 --no-lockscreen --socket rig"
        self.start(f"env KWIN_COMPOSE=Q {kwin} {options}")
        self.wait_until_true("true")
        self.env |= {"WAYLAND_DISPLAY": "rig", "XDG_CURRENT_DESKTOP": "KDE", "QT_QPA_PLATFORM": "wayland"}

    def evaluate(self, expression):
        name = uuid.uuid4().hex
        with self.bus() as bus:
            answer = f"callDBus('{bus.own_name}', '/', 'a.b', 'c', JSON.stringify([{expression}]))"
            script = self.world.write(self.runtime / f"{name}.js", _KWIN_NAMES + answer)
            bus.call(_KWIN, "loadScript", "ss", str(script), name)
            bus.call(_KWIN, "start")
            [result] = json.loads(bus.wait_for_call()[0])
            bus.call(_KWIN, "unloadScript", "s", name)
        return result

    def windows(self):
        return dict(self.evaluate("windows.map((w) => [String(w.internalId), w.caption])"))

    def focused(self):
        return self.evaluate("active && String(active.internalId)")

    def xdotool(self, *arguments):
        self.call("env", f"DISPLAY={self._display}", "xdotool", *arguments)

    def type(self, text):
        self.xdotool("type", text)

    def press_ctrl_shift(self, letter):
        self.xdotool("key", f"ctrl+shift+{letter}")

    def minimise(self):
        self.evaluate("active.minimized = true")

    def go_to_another_workspace(self):
        with self.bus() as bus:
            bus.call(("org.kde.KWin", "/KWin", "org.kde.KWin"), "setCurrentDesktop", "i", 2)
        until(lambda: not self.focused())


class GnomeDesktop(WaylandDesktop):
    """Its unsafe mode lets the tests run scripts in the Shell. ringdeck runs none."""

    def log_in(self):
        self.start_buses()
        self.env["XDG_CURRENT_DESKTOP"] = "GNOME"
        self.call("gsettings", "set", "org.gnome.shell", "welcome-dialog-last-shown-version", "'999'")
        self.ringdeck("gnome", "install")
        options = "--headless --unsafe-mode --virtual-monitor 1280x800 --no-x11 --wayland-display rig"
        self.start(f"{self.program('gnome-shell')} {options}")
        self.wait_until_true("!Main.layoutManager._startingUp")
        seat = "global.stage.context?.get_backend() ?? imports.gi.Clutter.get_default_backend()"
        self.evaluate(f"global.keys = ({seat}).get_default_seat().create_virtual_device(1); true")
        self.evaluate("Main.overview.hide()")
        self.wait_until_true("!Main.overview.visible")
        self.env["WAYLAND_DISPLAY"] = "rig"

    def ringdeck(self, *arguments):
        """Runs it as from a terminal on this desktop, but with only the world's programs."""
        if not (self.world.bin / "gsettings").exists():
            self.world.link_real_programs("gsettings", "gnome-shell")
        return self.world.ringdeck(*arguments, env=self.env | {"PATH": str(self.world.bin)})

    def evaluate(self, script):
        with open_dbus_connection(self.env["DBUS_SESSION_BUS_ADDRESS"], auth_timeout=30) as bus:
            reply = bus.send_and_get_reply(new_method_call(_SHELL, "Eval", "s", (script,)), timeout=30)
        if reply.body[0] is not True:
            raise UserError(str(reply.body))
        return json.loads(reply.body[1] or "null")

    def windows(self):
        listing = "global.get_window_actors().map((a) => [a.meta_window.get_id(), a.meta_window.title ?? ''])"
        return dict(self.evaluate(listing))

    def focused(self):
        return self.evaluate("global.display.focus_window?.get_id()")

    def _send_keys(self, changes):
        self.evaluate(f"{changes}.forEach(([key, down]) => global.keys.notify_keyval(0, key, down))")

    def type(self, text):
        symbols = [0xFF0D if letter == "\n" else ord(letter) for letter in text]
        self._send_keys([[symbol, down] for symbol in symbols for down in (1, 0)])

    def minimise(self):
        self.evaluate("global.display.focus_window.minimize()")

    def go_to_another_workspace(self):
        self.wait_until_true("global.workspace_manager.n_workspaces > 1")
        self.evaluate("global.workspace_manager.get_workspace_by_index(1).activate(0)")
        until(lambda: not self.focused())

    def open_overview(self):
        self.evaluate("Main.overview.show()")
        self.wait_until_true("Main.overview.visible && !Main.overview.animationInProgress")
