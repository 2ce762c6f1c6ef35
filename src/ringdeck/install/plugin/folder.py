"""This finds the apps' plugin folders, and writes and removes ringdeck's own among them."""

import contextlib
import json
import os
import shutil
import sys
import uuid
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, state_folder, write_atomically
from ringdeck.install.plugin.icons import icon_files
from ringdeck.install.plugin.launcher import LAUNCHER_NAME, SETTINGS_NAME, LaunchSettings, launcher_content
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME, documents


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


def install(folder: Path, settings: LaunchSettings) -> None:
    """File by file, since the app may be running the plugin, and with the manifest last."""
    launcher = launcher_content()
    files = icon_files()
    for name, document in documents(LAUNCHER_NAME, version("ringdeck")).items():
        files[name] = json.dumps(document, indent=2).encode() + b"\n"
    try:
        write_atomically(folder / SETTINGS_NAME, settings.encode())
        _replace_program(folder / LAUNCHER_NAME, launcher)
        for name, content in files.items():
            write_atomically(folder / name, content, 0o644)
    except OSError as error:
        raise UserError(f"cannot write {folder}: {reason(error)}.") from None
    remember([*installed_folders(), folder])


def _replace_program(path: Path, content: bytes) -> None:
    """Windows lets a running program be renamed, but neither replaced nor deleted."""
    with contextlib.suppress(FileNotFoundError):
        path.rename(path.with_name(f"{uuid.uuid4().hex}.old"))
    write_atomically(path, content, 0o755)
    for old in path.parent.glob("*.old"):
        with contextlib.suppress(PermissionError):
            old.unlink()


def uninstall(folder: Path) -> bool:
    """Whether it was there. Of a link, only the link goes."""
    if not os.path.lexists(folder):
        return False
    try:
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder)
    except OSError as error:
        raise UserError(f"cannot remove {folder}: {reason(error)}. Quit the app, and try again.") from None
    remember(installed_folders())
    return True
