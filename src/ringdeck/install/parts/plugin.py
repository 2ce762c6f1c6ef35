"""The plugin for Elgato's app and OpenDeck: a folder among the app's plugins, whose launcher it starts."""

import contextlib
import json
import os
import shlex
import sys
import sysconfig
import time
import uuid
from collections.abc import Iterator
from importlib import resources
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, Self

from ringdeck.base.errors import UsageError, UserError
from ringdeck.base.files import write_or_explain
from ringdeck.base.log import log_path
from ringdeck.base.programs import find_program, output_of, own_path
from ringdeck.config.file import ConfigFile
from ringdeck.install.apps import found_apps, known_apps
from ringdeck.install.launch import FOLDER_VARIABLES, SETTINGS_NAME, SSH_AGENT, Launch, read_launch
from ringdeck.install.part import Blocker, FilesPart, Machine, PartState, Status
from ringdeck.install.parts.service import ServicePart
from ringdeck.surfaces.plugin.app import last_connection
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME, documents

# Not a .cmd: cmd.exe would parse the app's JSON again, and leave Python running when it is killed.
LAUNCHER_NAME = "ringdeck-plugin.exe" if sys.platform == "win32" else "launch.sh"
_VARIABLES = ("PATH", "LANG", SSH_AGENT, *FOLDER_VARIABLES, "XDG_RUNTIME_DIR")
_START_TIMEOUT = 20.0
_SCRIPT = """#!/bin/sh
# Written by `ringdeck plugin install`.
case $0 in */*) cd "${{0%/*}}" || exit ;; esac
set -- {ringdeck} plugin run --settings "$PWD/{settings}" "$@"
# OpenDeck's Flatpak starts this in its sandbox, from which no session can be seen.
[ -n "$FLATPAK_ID" ] && exec flatpak-spawn --host --watch-bus "$@"
exec "$@"
"""


class PluginPart(FilesPart):
    name = "plugin"
    title = "The plugin"
    place = FOLDER_NAME
    job = "put ringdeck's keys into Elgato's app or OpenDeck"
    arguments: ClassVar = {"--into": {"metavar": "DIR", "help": "default: the app's plugin folder"}}
    gives = "puts ringdeck's keys among your others, in your Stream Deck app."
    not_found = (
        "found neither Elgato's Stream Deck app nor OpenDeck. Start the app once, or name its plugin folder "
        "with `ringdeck plugin install --into DIR`. With no such app, use `ringdeck run`."
    )
    next_step = (
        "Quit your Stream Deck app and start it again. Then, from ringdeck in its list of actions, "
        "drag Session onto a few keys or dials: each shows one session."
    )
    after_removal = "Restart the app. Until then it may write new state, which a second uninstall removes."
    check_timeout = 2 * _START_TIMEOUT

    def __init__(self, folder: Path, machine: Machine | None = None, is_usual: bool = True) -> None:
        super().__init__(folder.parent if folder.name == FOLDER_NAME else folder, machine, is_usual)

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return list(known_apps() if machine.is_removing else found_apps())

    @classmethod
    def everywhere(cls, machine: Machine) -> list[Self]:
        into = getattr(machine.options, "into", None)
        if into == "":
            raise UsageError("--into needs the folder in which the app keeps its plugins.")
        if into:
            return [cls(Path(os.path.abspath(os.path.expanduser(into))), machine)]
        return super().everywhere(machine)

    @property
    def install_command(self) -> str:
        quoted = f'"{self.folder}"' if sys.platform == "win32" else shlex.quote(str(self.folder))
        return super().install_command + ("" if self.is_usual else f" --into {quoted}")

    def is_default(self) -> bool:
        return not any(service.is_installed() for service in ServicePart.everywhere(self.machine))

    def files(self) -> dict[Path, bytes]:
        files = {self.path / SETTINGS_NAME: self._launch().encode(), self.path / LAUNCHER_NAME: _launcher()}
        for icon in (resources.files("ringdeck.install") / "icons").iterdir():
            files[self.path / "icons" / icon.name] = icon.read_bytes()
        for name, document in documents(LAUNCHER_NAME, version("ringdeck")).items():
            files[self.path / name] = json.dumps(document, indent=2).encode() + b"\n"
        return files

    def saved(self) -> Launch:
        try:
            return read_launch(self.path / SETTINGS_NAME)
        except UserError:
            return Launch()

    def status(self) -> Status:
        if not self._is_ours():
            return Status(PartState.ABSENT)
        try:
            saved = read_launch(self.path / SETTINGS_NAME).variables
            output_of([str(self.path / LAUNCHER_NAME), "--check"], _START_TIMEOUT, cwd=str(self.path))
        except UserError as failure:
            return Status(PartState.BROKEN, f"does not start: {failure}")
        if find_program("claude") and not find_program("claude", saved.get("PATH", "")):
            return Status(PartState.OUTDATED, "was installed with a PATH that `claude` is not on")
        here = self._launch().variables
        for name in FOLDER_VARIABLES:
            if name in here and saved.get(name) != here[name]:
                return Status(PartState.OUTDATED, f"has {name} {saved.get(name, 'unset')}, not {here[name]}")
        # Any other difference in its variables, such as another PATH, is no fault.
        is_current = self._files_to_write().keys() <= {self.path / SETTINGS_NAME}
        return Status(PartState.CURRENT) if is_current else super().status()

    def remarks(self) -> Iterator[str | Blocker]:
        yield f"the plugin's log is {log_path('plugin')}"
        for name, folder in self.saved().variables.items():
            if name in FOLDER_VARIABLES and not os.environ.get(name):
                fix = f"If that is not meant, run `{self.install_command}`."
                yield Blocker(f"the plugin has {name} {folder}, which this shell lacks", fix)
        connection = last_connection()
        if connection is None:
            yield Blocker("no app has started the plugin yet", "Quit the app and start it again.")
            return
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(connection.at))
        if connection.to_elgato:
            yield f"the plugin last connected to Elgato's app at {when}"
        else:
            yield f"the plugin last connected to OpenDeck, or an app like it, at {when}"
            yield "answering from the deck is off there: OpenDeck takes key presses from the network"

    def write(self) -> bool:
        launcher = self.path / LAUNCHER_NAME
        settings = self._launch().encode()
        self._set_edits_aside()
        write_or_explain(self.path / SETTINGS_NAME, settings)
        # Windows lets a program that runs be renamed, but not replaced or deleted.
        with contextlib.suppress(FileNotFoundError):
            launcher.rename(self.path / f"{uuid.uuid4().hex}.old")
        write_or_explain(launcher, _launcher(), 0o755)
        self._remove_old_launchers()
        super().write()
        return True

    def remove(self) -> bool:
        if self.path.is_symlink():
            self.path.unlink()
            return True
        self._remove_old_launchers()
        return super().remove()

    def _is_ours(self) -> bool:
        """Say whether the folder has a plugin. Its name tells that it is ringdeck's."""
        return any(os.path.lexists(self.path / name) for name in (SETTINGS_NAME, "manifest.json"))

    def _launch(self) -> Launch:
        """Return what an install saves. The plugin's own command starts afresh."""
        options = self.machine.options
        earlier = Launch() if self.machine.is_about(type(self)) else self.saved()
        return earlier.updated(_VARIABLES, ConfigFile(options.config).named_path, options.debug)

    def _remove_old_launchers(self) -> None:
        for old in self.path.glob("[0-9a-f]" * 32 + ".old"):
            with contextlib.suppress(PermissionError):
                old.unlink()


def installed_plugins() -> list[PluginPart]:
    return [plugin for plugin in PluginPart.everywhere(Machine()) if plugin._is_ours()]


def shell_script(ringdeck: Path) -> bytes:
    """Return the launcher for Linux and macOS, which starts that ringdeck as the plugin."""
    return os.fsencode(_SCRIPT.format(ringdeck=shlex.quote(str(ringdeck)), settings=SETTINGS_NAME))


def _launcher() -> bytes:
    """Return a script, or on Windows the .exe of our gui-script, which holds its Python's full path."""
    if not LAUNCHER_NAME.endswith(".exe"):
        return shell_script(own_path())
    for folder in (Path(sysconfig.get_path("scripts")), own_path().parent):
        if (folder / LAUNCHER_NAME).is_file():
            return (folder / LAUNCHER_NAME).read_bytes()
    raise UserError(f"cannot find {LAUNCHER_NAME} beside the ringdeck command. Install ringdeck again.")
