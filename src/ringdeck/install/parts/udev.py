"""The udev rule that lets the user open a deck on Linux. It stays, since others may come to rely on it."""

import os
import subprocess
import sys
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.install.part import Machine, Part, PartState, Status
from ringdeck.surfaces.hid.access import UDEV_RULE_PATH, udev_commands


class UdevPart(Part):
    name = "udev"
    title = "The udev rule"
    place = UDEV_RULE_PATH.name
    gives = "lets your user open a Stream Deck. If the deck stays dark without it, run its commands."
    stays = f"`sudo rm {UDEV_RULE_PATH}` removes it."
    root_commands = tuple(udev_commands())

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return [UDEV_RULE_PATH.parent] if sys.platform == "linux" else []

    def why_needless(self) -> str | None:
        if self.machine.has_only_the_plugin:
            return "is not needed, since your app opens the deck."
        decks = self.machine.decks
        if decks and all(os.access(deck.path, os.R_OK | os.W_OK) for deck in decks):
            return "is not needed, since you can open your deck."
        return None

    def status(self) -> Status:
        # Any content counts, since a machine with no local login needs another rule.
        return Status(PartState.CURRENT if os.path.exists(self.path) else PartState.ABSENT)

    def write(self) -> bool:
        code = subprocess.call(["/bin/sh", "-c", " && ".join(self.root_commands)], stdout=subprocess.DEVNULL)
        if code:
            raise UserError(f"its commands exited with {code}. Run them yourself, as root.")
        return True
