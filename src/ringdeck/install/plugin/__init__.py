"""The plugin for Elgato's app and OpenDeck is a folder among the app's plugins.

The app starts its launcher, and the settings beside that make up for the app's bare environment.
"""

import contextlib
import json
import os
import shlex
import shutil
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from importlib import resources
from importlib.metadata import version
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, write_atomically
from ringdeck.base.programs import find_program, output_of, own_path, refuse_private_app_data
from ringdeck.install import Blocker, InstallState, PartStatus, merge_variables
from ringdeck.install.record import remember_install, remembered_folders
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME, documents

SETTINGS_NAME = "launch.json"
# Not a .cmd: cmd.exe would parse the app's JSON again, and leave Python running when it is killed.
LAUNCHER_NAME = "ringdeck-plugin.exe" if sys.platform == "win32" else "launch.sh"

_OPENDECK, _OPENDECK_FLATPAK = OPENDECK_NAMES = "OpenDeck", "OpenDeck's Flatpak"
_KIND = "plugin"
_AGENT = "SSH_AUTH_SOCK"
_FOLDER_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
)

_SCRIPT = """#!/bin/sh
# Written by `ringdeck plugin install`.
case $0 in */*) cd "${{0%/*}}" || exit ;; esac
set -- {ringdeck} plugin run --settings "$PWD/{settings}" "$@"
# OpenDeck's Flatpak starts this in its sandbox, from which no session can be seen.
[ -n "$FLATPAK_ID" ] && exec flatpak-spawn --host --watch-bus "$@"
exec "$@"
"""

_START_TIMEOUT = 20.0


class LaunchSettings(Struct, frozen=True):
    """These settings carry what the plugin needs of the shell that installed it."""

    variables: dict[str, str] = {}
    config: str | None = None
    debug: bool = False

    def encode(self) -> bytes:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        return json.dumps(msgspec.structs.asdict(self), indent=2).encode() + b"\n"

    def apply_to_environment(self) -> None:
        variables = dict(self.variables)
        # Most agents have a new socket at each login, and then only the app can know it.
        if _AGENT in os.environ and not os.path.exists(variables.get(_AGENT, "")):
            variables.pop(_AGENT, None)
        os.environ.update(variables)


def variables_of_this_shell() -> dict[str, str]:
    """Return the environment variables that are saved for the plugin."""
    variables = {name: os.environ[name] for name in ("PATH", "LANG", _AGENT) if os.environ.get(name)}
    for name in _FOLDER_VARIABLES:
        if folder := os.environ.get(name):
            variables[name] = os.path.abspath(os.path.expanduser(folder))
    return variables


def read_launch_settings(path: Path) -> LaunchSettings:
    try:
        return msgspec.convert(json.loads(read_small(path)), LaunchSettings)
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"cannot read {path}: {reason(error)}") from error


def launcher_content() -> bytes:
    """Return the bytes of the launcher, which names ringdeck by a path that an upgrade keeps."""
    return _read_windows_launcher() if sys.platform == "win32" else shell_script(own_path())


def shell_script(ringdeck: Path) -> bytes:
    """Return the launcher for Linux and macOS, which starts that ringdeck as the plugin."""
    return os.fsencode(_SCRIPT.format(ringdeck=shlex.quote(str(ringdeck)), settings=SETTINGS_NAME))


def _read_windows_launcher() -> bytes:
    """Read the .exe that was made from our gui-script. It holds its Python's full path, so a copy works."""
    for folder in (Path(sysconfig.get_path("scripts")), own_path().parent):
        if (folder / LAUNCHER_NAME).is_file():
            return (folder / LAUNCHER_NAME).read_bytes()
    raise UserError(f"cannot find {LAUNCHER_NAME} beside the ringdeck command. Install ringdeck again.")


class PluginPart:
    """This installs the plugin in one app's plugin folder. `config` and `debug` are passed on to it."""

    def __init__(
        self, plugins: Path, app_name: str = "the app", config: str | None = None, debug: bool = False
    ) -> None:
        self.path = plugins / FOLDER_NAME
        self.app_name = app_name
        self._settings = LaunchSettings(variables_of_this_shell(), config, debug)

    def blocker(self) -> Blocker | None:
        # An app makes its own folder at its first start, but perhaps not the one for plugins.
        if os.path.isdir(self.path.parent.parent):
            return None
        return Blocker(f"there is no {self.path.parent.parent}", f"Start {self.app_name} once.")

    def status(self) -> PartStatus:
        if not os.path.isfile(self.path / "manifest.json"):
            return PartStatus(InstallState.ABSENT)
        try:
            saved = read_launch_settings(self.path / SETTINGS_NAME)
            output_of([str(self.path / LAUNCHER_NAME), "--check"], _START_TIMEOUT, cwd=str(self.path))
        except UserError as failure:
            return PartStatus(InstallState.BROKEN, (f"the plugin in {self.path} does not start: {failure}",))
        faults = tuple(self._differences_from_this_shell(saved.variables))
        if not self._has_this_ringdecks_files():
            faults += (f"the plugin in {self.path} is from another release, or starts another ringdeck",)
        return PartStatus(InstallState.OUTDATED if faults else InstallState.CURRENT, faults)

    def install(self) -> bool:
        refuse_private_app_data()
        launcher = launcher_content()
        remember_install(_KIND, self.path, self.path)
        try:
            # File by file, since the app may be running the plugin, and with the manifest last.
            write_atomically(self.path / SETTINGS_NAME, self._settings.encode())
            _replace_program(self.path / LAUNCHER_NAME, launcher)
            for name, content in _fixed_files().items():
                write_atomically(self.path / name, content, 0o644)
        except OSError as error:
            raise UserError(f"cannot write {self.path}: {reason(error)}.") from error
        return True

    def uninstall(self) -> bool:
        if not os.path.lexists(self.path):
            return False
        try:
            if self.path.is_symlink():
                self.path.unlink()
            else:
                shutil.rmtree(self.path)
        except OSError as error:
            raise UserError(
                f"cannot remove {self.path}: {reason(error)}. Quit the app, and try again."
            ) from error
        return True

    def saved_settings(self) -> LaunchSettings:
        """Return the settings that the plugin was installed with, or none if they cannot be read."""
        try:
            return read_launch_settings(self.path / SETTINGS_NAME)
        except UserError:
            return LaunchSettings()

    def keep_saved_settings(self) -> None:
        """Have the next install keep each saved setting for which this shell has no value."""
        saved, new = self.saved_settings(), self._settings
        variables = merge_variables(saved.variables, new.variables)
        self._settings = LaunchSettings(variables, new.config or saved.config, saved.debug)

    def _has_this_ringdecks_files(self) -> bool:
        files = _fixed_files() | {LAUNCHER_NAME: launcher_content()}
        try:
            return all(read_small(self.path / name) == content for name, content in files.items())
        except OSError:
            return False

    def _differences_from_this_shell(self, saved: dict[str, str]) -> Iterator[str]:
        """Describe each saved variable by which the plugin would find other files than this shell does."""
        if find_program("claude") and not find_program("claude", saved.get("PATH", "")):
            yield "`claude` is not on the PATH that the plugin was installed with"
        here = self._settings.variables
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
            if saved.get(name) != here.get(name):
                there = saved.get(name, "unset")
                yield f"{name} is {there} for the plugin, but {here.get(name, 'unset')} here"


def _fixed_files() -> dict[str, bytes]:
    """Return the icons, the layouts and last the manifest, which are the same in every install."""
    icons = (resources.files(__name__) / "icons").iterdir()
    files = {f"icons/{icon.name}": icon.read_bytes() for icon in icons}
    for name, document in documents(LAUNCHER_NAME, version("ringdeck")).items():
        files[name] = json.dumps(document, indent=2).encode() + b"\n"
    return files


def known_apps(platform: str = sys.platform) -> dict[Path, str]:
    """Return the folder in which each app would keep its plugins, with the app's name."""
    if platform == "darwin":
        support = Path.home() / "Library/Application Support"
        return {
            support / "com.elgato.StreamDeck/Plugins": "Elgato's Stream Deck app",
            support / "opendeck/plugins": _OPENDECK,
        }
    if platform == "win32":
        roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming")
        return {
            roaming / "Elgato/StreamDeck/Plugins": "Elgato's Stream Deck app",
            roaming / "opendeck/plugins": _OPENDECK,
        }
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return {
        config / "opendeck/plugins": _OPENDECK,
        Path.home() / ".var/app/me.amankhanna.opendeck/config/opendeck/plugins": _OPENDECK_FLATPAK,
    }


def installed_plugin_folders() -> list[Path]:
    """Find each copy of the plugin, in the apps' own folders and wherever `--into` put one."""
    candidates = [*(plugins / FOLDER_NAME for plugins in known_apps()), *remembered_folders(_KIND)]
    return [folder for folder in dict.fromkeys(candidates) if os.path.isfile(folder / "manifest.json")]


def _replace_program(path: Path, content: bytes) -> None:
    """Replace a program that may be running. Windows lets it be renamed, but not replaced or deleted."""
    with contextlib.suppress(FileNotFoundError):
        path.rename(path.with_name(f"{uuid.uuid4().hex}.old"))
    write_atomically(path, content, 0o755)
    for old in path.parent.glob("*.old"):
        with contextlib.suppress(PermissionError):
            old.unlink()
