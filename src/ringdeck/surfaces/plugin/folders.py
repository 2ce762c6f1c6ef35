"""Where the apps keep their plugins, and where ringdeck's is."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.files import read_small, state_folder, write_atomically
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME


class App(Struct, frozen=True):
    name: str
    plugins: Path

    @property
    def is_here(self) -> bool:
        """An app makes its own folder at its first start, but perhaps not the one for plugins."""
        return os.path.isdir(self.plugins.parent)


def known_apps(platform: str = sys.platform) -> list[App]:
    if platform == "darwin":
        support = Path.home() / "Library/Application Support"
        return [
            App("Elgato's Stream Deck app", support / "com.elgato.StreamDeck/Plugins"),
            App("OpenDeck", support / "opendeck/plugins"),
        ]
    if platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        return [
            App("Elgato's Stream Deck app", roaming / "Elgato/StreamDeck/Plugins"),
            App("OpenDeck", roaming / "opendeck/plugins"),
        ]
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [
        App("OpenDeck", config / "opendeck/plugins"),
        App("OpenDeck's Flatpak", Path.home() / ".var/app/me.amankhanna.opendeck/config/opendeck/plugins"),
    ]


def installed_folders() -> list[Path]:
    """In the apps' own folders, and wherever `--into` put one."""
    candidates = [*(app.plugins / FOLDER_NAME for app in known_apps()), *_remembered()]
    return [folder for folder in dict.fromkeys(candidates) if os.path.isfile(folder / "manifest.json")]


def is_installed() -> bool:
    return bool(installed_folders())


def remember(folders: Iterable[Path]) -> None:
    names = [str(folder) for folder in dict.fromkeys(folders)]
    if names:
        write_atomically(_list_path(), json.dumps(names).encode())
    else:
        _list_path().unlink(missing_ok=True)


def _remembered() -> list[Path]:
    try:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        return [Path(name) for name in msgspec.convert(json.loads(read_small(_list_path())), list[str])]
    except (OSError, ValueError):
        return []


def _list_path() -> Path:
    return state_folder() / "plugin-folders.json"
