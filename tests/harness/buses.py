"""A world's own system bus and session bus, with stand-ins for logind and a screen saver on them."""

import contextlib
import os
import shutil
import subprocess
import threading

from jeepney import (
    DBusAddress,
    HeaderFields,
    MessageType,
    message_bus,
    new_error,
    new_method_return,
    new_signal,
)
from jeepney.io.threading import ReceiveStopped, open_dbus_connection

from tests.harness.world import SYSTEM_PATH

# With no folder of services, a bus can start none.
_CONFIG = """<busconfig><listen>unix:path={}</listen><policy context="default"><allow own="*"/>
<allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""
_LOGIND = "org.freedesktop.login1"
_SESSION = "/org/freedesktop/login1/session/_32"


class Bus:
    """A real dbus-daemon, which whatever the world starts from now on will find."""

    def __init__(self, world, kind):
        self._world = world
        self._socket = world.home / f"{kind}.bus"
        self.address = world.env[f"DBUS_{kind}_BUS_ADDRESS"] = f"unix:path={self._socket}"
        self.start()

    def start(self):
        config = self._world.write(self._socket.with_suffix(".conf"), _CONFIG.format(self._socket))
        command = shutil.which("dbus-daemon", path=SYSTEM_PATH), f"--config-file={config}", "--print-address"
        self.daemon = self._world.spawn(*command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        with self.daemon.stdout:
            assert self.daemon.stdout.readline()

    def stop(self):
        self.daemon.terminate()
        self.daemon.wait()


def addresses_in(world):
    """The variables that lead to its buses."""
    return {name: address for name, address in world.env.items() if name.startswith("DBUS_")}


class Service:
    """Owns a name, and answers calls until it quits or its bus ends."""

    def __init__(self, bus, name):
        self.name = name
        self.calls = 0
        self.answers = True
        self._connection = open_dbus_connection(bus.address, auth_timeout=30)
        self._connection.send(message_bus.RequestName(name))
        while self._connection.receive(timeout=30).header.message_type is not MessageType.method_return:
            pass
        threading.Thread(target=self._serve, daemon=True).start()

    def quit(self):
        self._connection.interrupt()

    def reply_to(self, path, method, arguments):
        """The signature and the value, or None for what it does not have."""

    def _serve(self):
        with self._connection, contextlib.suppress(ReceiveStopped, OSError):
            while message := self._connection.receive():
                if message.header.message_type is MessageType.method_call:
                    self.calls += 1
                    if self.answers:
                        self._connection.send(self._answer(message))

    def _answer(self, call):
        fields = call.header.fields
        if reply := self.reply_to(fields[HeaderFields.path], fields[HeaderFields.member], call.body):
            signature, value = reply
            return new_method_return(call, signature, (value,))
        return new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")


class Logind(Service):
    """The user has one session, on Wayland."""

    def __init__(self, bus, **properties):
        self.properties = {"Type": "wayland", "Active": True, "LockedHint": False} | properties
        super().__init__(bus, _LOGIND)

    def set(self, announce=True, **changes):
        self.properties |= changes
        if announce:
            source = DBusAddress(_SESSION, interface="org.freedesktop.DBus.Properties")
            body = (f"{_LOGIND}.Session", _as_variants(changes), [])
            self._connection.send(new_signal(source, "PropertiesChanged", "sa{sv}as", body))

    def reply_to(self, path, method, arguments):
        user = f"/org/freedesktop/login1/user/_{os.getuid()}"
        return {
            (user, "Get", (f"{_LOGIND}.User", "Display")): ("v", ("(so)", ("2", _SESSION))),
            (_SESSION, "GetAll", (f"{_LOGIND}.Session",)): ("a{sv}", _as_variants(self.properties)),
        }.get((path, method, arguments))


class ScreenSaver(Service):
    def __init__(self, bus, maker="freedesktop", is_active=False):
        self._is_active = is_active
        self._path = f"/org/{maker}/ScreenSaver"
        super().__init__(bus, f"org.{maker}.ScreenSaver")

    def set(self, is_active, announce=True):
        self._is_active = is_active
        if announce:
            source = DBusAddress(self._path, interface=self.name)
            self._connection.send(new_signal(source, "ActiveChanged", "b", (is_active,)))

    def reply_to(self, path, method, arguments):
        return ("b", self._is_active) if (path, method) == (self._path, "GetActive") else None


def _as_variants(properties):
    return {name: ("b" if isinstance(value, bool) else "s", value) for name, value in properties.items()}
