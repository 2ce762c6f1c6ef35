"""Where Elgato's app and OpenDeck keep their plugins."""

import os
import sys
from pathlib import Path

ELGATO = "Elgato's Stream Deck app"
_OPENDECK = "OpenDeck"


def known_apps(platform: str = sys.platform) -> dict[Path, str]:
    """Return the folder in which each app would keep its plugins, with the app's name."""
    if platform == "darwin":
        support = Path.home() / "Library/Application Support"
        return {support / "com.elgato.StreamDeck/Plugins": ELGATO, support / "opendeck/plugins": _OPENDECK}
    if platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        return {roaming / "Elgato/StreamDeck/Plugins": ELGATO, roaming / "opendeck/plugins": _OPENDECK}
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return {
        config / "opendeck/plugins": _OPENDECK,
        Path.home() / ".var/app/me.amankhanna.opendeck/config/opendeck/plugins": "OpenDeck's Flatpak",
    }


def found_apps() -> dict[Path, str]:
    """Return the apps that are here. Each makes its folder at its first start, if not that for plugins."""
    return {plugins: name for plugins, name in known_apps().items() if os.path.isdir(plugins.parent)}
