"""Who may have a deck: not two ringdecks, and not ringdeck and Elgato's app."""

import contextlib
import os
import re
import sys

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from ringdeck.base.errors import Failure
from ringdeck.base.files import state_folder
from ringdeck.deck.transport import Plugged

UDEV_RULE = 'KERNEL=="hidraw*", ATTRS{idVendor}=="0fd9", TAG+="uaccess"'
ELGATO_RUNS = "Elgato's Stream Deck app is running, and ringdeck takes the whole deck. Quit the app"


class DeckTaken(Failure):
    pass


def elgato_app_runs() -> bool:
    return any(
        process.info["name"] in ("Stream Deck", "StreamDeck.exe") for process in psutil.process_iter(["name"])
    )


def fix_for_refusal() -> str:
    if sys.platform == "linux":
        return (
            "Install the udev rule (config/70-ringdeck.rules), then plug the deck in again: "
            f"echo '{UDEV_RULE}' | sudo tee /etc/udev/rules.d/70-ringdeck.rules "
            "&& sudo udevadm control --reload"
        )
    else:  # noqa: RET505 (mypy needs the branch)
        return "Quit Elgato's Stream Deck app, and any other program that uses the deck."


def claim(deck: Plugged) -> BaseFileLock | None:
    """A lock that is freed however this process ends. None if the state folder has no room for one."""
    path = state_folder() / f"deck-{re.sub(r'[^A-Za-z0-9]', '', deck.serial)}.lock"
    holder = path.with_suffix(".pid")
    lock = FileLock(path, blocking=False)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        pid = ""
        with contextlib.suppress(OSError):
            pid = holder.read_text(errors="replace")[:10]
        raise DeckTaken(
            f"{deck} is in use by another `ringdeck run`{f' (pid {pid})' if pid else ''}. "
            "Stop that one first; if it is the login service, with `ringdeck service uninstall`."
        ) from None
    except OSError:
        return None
    with contextlib.suppress(OSError):
        holder.write_text(str(os.getpid()))
    return lock
