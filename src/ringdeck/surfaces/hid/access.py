"""This decides who may have a deck: not two ringdecks, and not ringdeck and Elgato's app."""

import contextlib
import os
import re
import sys

import psutil
from filelock import FileLock, Timeout

from ringdeck.base.errors import UserError
from ringdeck.base.files import state_folder
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.surfaces.hid.transport import PluggedDeck

UDEV_RULE = 'KERNEL=="hidraw*", ATTRS{idVendor}=="0fd9", TAG+="uaccess"'


class DeckTaken(UserError):
    """Another ringdeck has locked the deck."""

    def __init__(self, deck: PluggedDeck, pid: str) -> None:
        holder = f"another `ringdeck run` (pid {pid})" if pid else "another `ringdeck run`"
        fix = "Stop that one first; if it is the login service, with `ringdeck service uninstall`."
        self.problem = Problem(ProblemKind.DECK_TAKEN, str(deck), holder, fix)
        super().__init__(str(self.problem))


def elgato_app_runs() -> bool:
    for process in psutil.process_iter():
        # On Windows, a process that is starting or ending can fail with any OSError.
        with contextlib.suppress(psutil.Error, OSError):
            if process.name() in ("Stream Deck", "StreamDeck.exe"):
                return True
    return False


def elgato_problem(deck: PluggedDeck) -> Problem:
    """Return the problem that says that Elgato's app has this deck."""
    fix = (
        "To keep the app, use `ringdeck plugin install` instead. "
        f"Otherwise quit the app, or pass --deck {deck.serial} to `ringdeck run`."
    )
    return Problem(ProblemKind.ELGATO_RUNS, str(deck), fix=fix)


def refusal_problem(deck: PluggedDeck, error: Exception) -> Problem:
    """Return the problem that says that the system would not open this deck."""
    return Problem(ProblemKind.DECK_REFUSED, str(deck), str(error), fix_for_refusal())


def fix_for_refusal() -> str:
    """Say what to do about a deck that cannot be opened."""
    if sys.platform == "linux":
        return (
            "Install the udev rule (config/70-ringdeck.rules), then plug the deck in again: "
            f"echo '{UDEV_RULE}' | sudo tee /etc/udev/rules.d/70-ringdeck.rules "
            "&& sudo udevadm control --reload"
        )
    else:  # noqa: RET505 (mypy needs the branch)
        return "Quit Elgato's Stream Deck app, and any other program that uses the deck."


def lock_deck(deck: PluggedDeck) -> contextlib.ExitStack:
    """Lock a deck against other ringdecks, until the result is closed or this process ends."""
    path = state_folder() / f"deck-{re.sub(r'[^A-Za-z0-9]', '', deck.serial)}.lock"
    holder = path.with_suffix(".pid")
    lock = contextlib.ExitStack()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.enter_context(FileLock(path, blocking=False, thread_local=False))
        holder.write_text(str(os.getpid()))
    except Timeout as error:
        pid = ""
        with contextlib.suppress(OSError):
            pid = holder.read_text(errors="replace")[:10]
        raise DeckTaken(deck, pid) from error
    except OSError:
        pass
    return lock
