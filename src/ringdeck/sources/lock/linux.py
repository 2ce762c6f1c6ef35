"""The lock on Linux. GNOME and KDE tell logind, other desktops a screen saver, and some lockers nobody."""

import contextlib
import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import psutil

from ringdeck.base import dbus
from ringdeck.base.processes import UNREADABLE, name_of, process_identity, variables_of
from ringdeck.base.programs import exit_code_and_output_of, find_program

assert sys.platform == "linux"  # mypy reads no further on other systems

POLL_EVERY = 2.0
_LOGIND = "org.freedesktop.login1"
_SAVERS = [f"org.{maker}.ScreenSaver" for maker in ("freedesktop", "gnome", "cinnamon", "mate", "xfce")]
_LOCKERS = ("swaylock", "hyprlock", "gtklock", "waylock", "i3lock", "xsecurelock")  # run only while locked
_XSCREENSAVER = "xscreensaver-gfx"  # runs while the screen is blank, locked or not


def logind() -> Iterator[bool | None]:
    """Ask about the user's main session. This process may be in another, such as that of an ssh login."""
    user = (_LOGIND, f"/org/freedesktop/login1/user/_{os.getuid()}", dbus.PROPERTIES)
    with dbus.connected("SYSTEM") as bus:
        for _ in bus.at_each_signal(f"sender={_LOGIND}", services=[_LOGIND]):
            try:
                _, (_, path) = bus.call(user, "Get", "ss", f"{_LOGIND}.User", "Display")
                found = bus.call((_LOGIND, path, dbus.PROPERTIES), "GetAll", "s", f"{_LOGIND}.Session")
            except dbus.Refused:
                yield None
                continue
            session = {name: value for name, (_, value) in found.items()}
            yield session["LockedHint"] or (session["Type"] in ("x11", "wayland") and not session["Active"])


def screen_saver() -> Iterator[bool | None]:
    without_one = None
    with dbus.connected(dbus.session_address(os.environ)) as bus:
        for _ in bus.at_each_signal("member=ActiveChanged", services=_SAVERS):
            # GNOME Shell's is active on a screen that is only blank, and it tells logind of a real lock.
            is_gnome = bus.call(dbus.DAEMON, "NameHasOwner", "s", "org.gnome.Shell")
            answers = []
            for saver in () if is_gnome else _SAVERS:
                with contextlib.suppress(dbus.Refused):
                    answers.append(bus.call((saver, "/" + saver.replace(".", "/"), saver), "GetActive"))
                    without_one = False  # once it has quit, its lock has gone with it
            yield any(answers) if answers else without_one


def locker() -> Iterator[bool]:
    """Poll the processes, on a machine that has a locker. Only the names of new ones are read."""
    # A process is new for four polls, since a script may work a while before it becomes a locker.
    earlier_pids: deque[set[int]] = deque([set()], maxlen=4)
    # They are listed only after a start, and then twice, since a pid is given out before its process shows.
    newest_pids: deque[bytes] = deque([b""], maxlen=2)
    lockers: set[int] = set()
    if any(map(find_program, [*_LOCKERS, "xscreensaver"])):
        while True:
            newest = Path("/proc/loadavg").read_bytes().split()[-1]
            pids = earlier_pids[-1] if newest == newest_pids[0] else set(psutil.pids())
            newest_pids.append(newest)
            lockers = set(filter(_is_users_locker, (pids - earlier_pids[0]) | lockers))
            earlier_pids.append(pids)
            yield any(map(_has_locked, lockers))
            time.sleep(POLL_EVERY)


def _is_users_locker(pid: int) -> bool:
    with contextlib.suppress(*UNREADABLE):
        if name_of(pid) in (*_LOCKERS, _XSCREENSAVER) and psutil.Process(pid).uids().real == os.getuid():
            home = variables_of(pid, ["HOME"]).get("HOME")  # a sandbox has another, and a locker may hide it
            return home in (None, os.environ.get("HOME")) and process_identity(pid) is not None
    return False


def _has_locked(pid: int) -> bool:
    if name_of(pid) != _XSCREENSAVER:
        return True
    env = os.environ | variables_of(pid, ["DISPLAY", "XAUTHORITY"])
    _, said = exit_code_and_output_of(["xscreensaver-command", "-time"], dbus.TIMEOUT, env)
    return "blanked" not in said
