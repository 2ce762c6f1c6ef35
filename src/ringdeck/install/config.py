"""This writes a first config file. From then on the file is the user's, and no install changes it."""

import os
import pkgutil
from pathlib import Path

from ringdeck.base.files import write_or_explain
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.install.record import remember_missing_parents
from ringdeck.model.decks import DeckModel

_FEW_KEYS = 6  # such a deck cannot spare a second key


class ConfigPart:
    """This writes the example config. Given a deck, it puts Next and Usage on that deck's last keys."""

    def __init__(self, path: Path, deck: DeckModel | None = None) -> None:
        self.path = path
        self._deck = deck

    def blocker(self) -> Blocker | None:
        return None

    def status(self) -> PartStatus:
        return PartStatus(InstallState.CURRENT if os.path.lexists(self.path) else InstallState.ABSENT)

    def install(self) -> bool:
        if os.path.lexists(self.path):
            return False
        example = pkgutil.get_data("ringdeck.config", "example.toml") or b""
        rules = _rules_for_last_keys(self._deck) if self._deck else ""
        remember_missing_parents(self.path)
        write_or_explain(self.path, example + rules.encode())
        return True

    def uninstall(self) -> bool:
        """Leave the file, which is the user's. Only `uninstall --purge` deletes it."""
        return False


def _rules_for_last_keys(deck: DeckModel) -> str:
    shown = ["next"] if deck.key_count <= _FEW_KEYS else ["next", "usage"]
    first = deck.key_count - len(shown) + 1
    rules = [
        f'[[key]]\nposition = {position}\nshow = "{what}"\n' for position, what in enumerate(shown, first)
    ]
    return f"\n# These positions are for a Stream Deck {deck.title}.\n" + "\n".join(rules)
