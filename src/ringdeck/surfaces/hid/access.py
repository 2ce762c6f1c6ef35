"""Who may have a deck: not two ringdecks, and not ringdeck and Elgato's app."""

import contextlib
import errno
import os
import re
import socket
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from ringdeck.base.errors import OutOfFiles, UserError
from ringdeck.base.files import make_folder, state_folder, write_atomically
from ringdeck.base.processes import name_of
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.hid.transport import PluggedDeck

UDEV_RULE = 'KERNEL=="hidraw*", ATTRS{idVendor}=="0fd9", TAG+="uaccess"'
UDEV_RULE_PATH = Path("/etc/udev/rules.d/70-ringdeck.rules")
_ELGATO_NAMES = {"stream deck", "streamdeck.exe"}
_OPENDECK_NAMES = {"opendeck", "opendeck.exe"}


class DeckTaken(UserError):
    def __init__(self, deck: PluggedDeck, pid: str) -> None:
        holder = f"another `ringdeck run` (pid {pid})" if pid else "another `ringdeck run`"
        fix = "Stop that one first; if it is the login service, with `ringdeck service uninstall`."
        self.problem = Problem(ProblemKind.DECK_TAKEN, str(deck), holder, fix)
        super().__init__(str(self.problem))


class DeckApps:
    """Tells whether Elgato's app or OpenDeck runs, either of which may draw over a view.

    Any thread but the loop's may look, since that lists every process. The lock keeps the newest result.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.are_absent = True  # False also while that cannot be told
        self.elgato_runs = False
        self._on_change = on_change
        self._names: dict[int, str] = {}  # by pid
        self._lock = threading.Lock()

    def look(self, *, new_only: bool = False) -> None:
        """Look for the apps. `new_only` is far cheaper, but misses a pid that has become another program."""
        with self._lock:
            were_absent = self.are_absent
            known = self._names if new_only else {}
            try:
                self._names = {pid: known.get(pid) or name_of(pid) for pid in psutil.pids()}
            except (OSError, OutOfFiles):
                self.are_absent = False
            else:
                self.elgato_runs = not _ELGATO_NAMES.isdisjoint(self._names.values())
                self.are_absent = not self.elgato_runs and _OPENDECK_NAMES.isdisjoint(self._names.values())
            if self.are_absent != were_absent:
                self._on_change()


def elgato_app_runs() -> bool:
    return not _ELGATO_NAMES.isdisjoint(map(name_of, psutil.pids()))


def elgato_problem(deck: PluggedDeck) -> Problem:
    fix = (
        "To keep the app, use `ringdeck plugin install` instead. "
        f"Otherwise quit the app, or pass --deck {deck.serial} to `ringdeck run`."
    )
    return Problem(ProblemKind.ELGATO_RUNS, str(deck), fix=fix)


def udev_commands() -> list[str]:
    """Return the shell commands that add the udev rule, and apply it to a deck that is plugged in."""
    return [
        f"echo '{UDEV_RULE}' | sudo tee {UDEV_RULE_PATH}",
        "sudo udevadm control --reload",
        "sudo udevadm trigger --subsystem-match=hidraw",
    ]


def fix_for_refused_deck() -> str:
    if sys.platform == "linux":
        return f"Let your user open it, with `ringdeck setup` or with: {' && '.join(udev_commands())}"
    else:  # noqa: RET505 (mypy needs the branch)
        return "Quit Elgato's Stream Deck app, and any other program that uses the deck."


def lock_deck(deck: PluggedDeck) -> contextlib.ExitStack:
    """Lock a deck against other ringdecks, until the result is closed or this process ends."""
    path = state_folder() / f"deck-{re.sub(r'[^A-Za-z0-9]', '', deck.serial)}.lock"
    holder = path.with_suffix(".pid")
    name = f"ringdeck-{zlib.crc32(bytes(path))}"
    lock = contextlib.ExitStack()
    try:
        make_folder(path.parent)
        lock.enter_context(FileLock(path, blocking=False, thread_local=False, mode=0o600))
        # A deleted lock file guards nothing, but an abstract socket's name cannot be deleted. Windows
        # keeps a locked file, and macOS lets only one program open a deck.
        if sys.platform == "linux":
            lock.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0{name}")
        write_atomically(holder, str(os.getpid()).encode())
    except OSError as error:  # any other, such as a full disk, is no obstacle
        if isinstance(error, Timeout) or (error.errno == errno.EADDRINUSE and _user_holds(name)):
            lock.close()
            pid = ""
            with contextlib.suppress(OSError):
                pid = holder.read_text(errors="replace")[:10]
            raise DeckTaken(deck, pid) from error
    return lock


def _user_holds(name: str) -> bool:
    """Say whether an abstract socket is this user's. Any user can take any name."""
    holders = {each.pid for each in psutil.net_connections("unix") if str(each.laddr) == f"@{name}"}
    users = {each.info["username"] for each in psutil.process_iter(["username"]) if each.pid in holders}
    return psutil.Process().username() in users
