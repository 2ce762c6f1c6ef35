"""A first config file. From then on the file is the user's, and no install changes it."""

import os
import pkgutil
from pathlib import Path

from ringdeck.base.files import write_or_explain
from ringdeck.install.part import Machine, Part, PartState, Status
from ringdeck.model.decks import DEFAULT_MODEL, DeckModel

_FEW_KEYS = 6  # such a deck cannot spare a second key


class ConfigPart(Part):
    name = "config"
    title = "The config file"
    gives = "shows you the settings, with examples. For the service it adds keys for Next and plan usage."
    stays = "`ringdeck uninstall --purge` removes it."

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return [machine.config_file.path.parent]

    @property
    def path(self) -> Path:
        return self.machine.config_file.path

    def status(self) -> Status:
        return Status(PartState.CURRENT if os.path.lexists(self.path) else PartState.ABSENT)

    def write(self) -> bool:
        if self.is_installed():
            return False
        content = pkgutil.get_data("ringdeck.config", "example.toml") or b""
        if "service" in self.machine.present:  # with the plugin, the user places these keys in the app
            decks = self.machine.decks
            content += _rules_for_first_keys(decks[0].model if decks else DEFAULT_MODEL).encode()
        write_or_explain(self.path, content)
        return True


def _rules_for_first_keys(deck: DeckModel) -> str:
    """Place Next and Usage. On the last keys they would lie under a view's controls."""
    shown = ["next"] if deck.key_count <= _FEW_KEYS else ["next", "usage"]
    rules = [f'\n[[key]]\nposition = {position}\nshow = "{what}"\n' for position, what in enumerate(shown, 1)]
    return "".join(rules)
