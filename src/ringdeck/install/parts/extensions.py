"""The extensions by which Pi and OpenCode write a status file for each session, and join the link."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.install import record
from ringdeck.install.part import Blocker, Machine, PartState, Status, content_of
from ringdeck.install.script import ScriptPart
from ringdeck.install.settings import JsonObject, SettingsError, edit_settings, undo_in_settings
from ringdeck.sources.other_agents import status_folder

_HEADER = b"// `ringdeck extension install` wrote it, and `ringdeck extension uninstall` removes it.\n"
_ENTRY = "./ringdeck.js"  # OpenCode takes it as relative to tui.json
_QUOTED_ENTRY = json.dumps(_ENTRY)
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)


class ExtensionPart(ScriptPart):
    """A folder of scripts inside the agent's own, and a one-line script wherever the agent looks for one."""

    command = "extension"
    job = "give the sessions of Pi or OpenCode keys"
    arguments: ClassVar = {"agent": {"type": str.lower, "choices": ("pi", "opencode")}}
    mark = b"`ringdeck extension install` wrote it"
    agent: str
    loaders: ClassVar[dict[str, str]]  # the place of each one-line script, and the script that it loads

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.title = f"The {cls.agent} extension"
        cls.not_found = f"{cls.agent} was not found."
        cls.gives = f"gives each {cls.agent} session a key."
        cls.lack = f"{cls.agent} has no keys"
        cls.next_step = f"Start {cls.agent} again to get its keys."
        cls.after_removal = f"A running {cls.agent} writes its status until you quit it."

    @staticmethod
    @abstractmethod
    def agents_folder() -> Path: ...

    @classmethod
    def is_agent_here(cls) -> bool:
        return find_program(cls.name) is not None or os.path.isdir(cls.agents_folder())

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        is_usual = machine.is_about(cls) or machine.is_removing or cls.is_agent_here()
        return [cls.agents_folder()] if is_usual else []

    @property
    def install_command(self) -> str:
        return f"{super().install_command} {self.name}"

    def files(self) -> dict[Path, bytes]:
        files = self._scripts("extension", place="extension", writes_to=status_folder())
        # These come last and go first, since a running OpenCode 2 loads a script as soon as it is there.
        for place, loaded in self.loaders.items():
            files[self.folder / place] = f'export {{ default }} from "{loaded}"\n'.encode()
        return {file: _HEADER + content for file, content in files.items()}

    def write(self) -> bool:
        for loader in (self.folder / place for place in self.loaders):
            if os.path.lexists(loader) and self.mark not in content_of(loader):
                raise UserError(f"{loader} is not ringdeck's, so nothing was changed. Rename it.")
        status_folder().mkdir(parents=True, exist_ok=True)
        return super().write()

    def remove(self) -> bool:
        self._proof_of_running.unlink(missing_ok=True)
        return super().remove()

    def remarks(self) -> Iterator[Blocker]:
        if not self._proof_of_running.exists():
            fix = f"Start {self.agent}. If it gets no key, run `{self.install_command}`, or update ringdeck."
            yield Blocker(f"the {self.agent} extension has never reported", fix)

    @property
    def _proof_of_running(self) -> Path:
        return status_folder() / f".{self.name}"

    def _is_ours(self) -> bool:
        return self.mark in next(filter(None, map(content_of, reversed(self.files()))), b"")


class PiPart(ExtensionPart):
    name = "pi"
    agent = "Pi"
    place = "extensions/ringdeck"
    consent_names = ("control",)  # it asks no permission of its own
    loaders: ClassVar = {"extensions/ringdeck.js": "./ringdeck/extension/pi.js"}

    @staticmethod
    def agents_folder() -> Path:
        return Path(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")).absolute()


class OpenCodePart(ExtensionPart):
    """OpenCode 1 also needs its script listed in tui.json. A file with comments is left to the user."""

    name = "opencode"
    agent = "OpenCode"
    place = "plugins/ringdeck"
    loaders: ClassVar = {
        "plugins/ringdeck/tui.js": "./extension/opencode2.js",
        "ringdeck.js": "./plugins/ringdeck/extension/opencode1.js",
    }

    @staticmethod
    def agents_folder() -> Path:
        config = os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
        return Path(config, "opencode").absolute()

    @property
    def _settings(self) -> Path:
        return self.folder / "tui.json"

    def status(self) -> Status:
        status = super().status()
        is_listed = self._listed_in() is not None
        if status.state is PartState.ABSENT and is_listed:
            return Status(PartState.BROKEN, "is listed as a plugin, but is gone")
        if status.state is not PartState.ABSENT and not is_listed:
            return Status(PartState.BROKEN, f"is not loaded: {self._settings} does not list {_QUOTED_ENTRY}")
        return status

    def write(self) -> bool:
        has_written = super().write()
        if self._listed_in():
            return has_written
        try:
            return edit_settings(self._settings, self._add_entry)
        except SettingsError as error:
            raise UserError(
                f"wrote {self.path}, but left tui.json as it is: {error}. "
                f'Add {_QUOTED_ENTRY} to its list "plugin" yourself, as in "plugin": [{_QUOTED_ENTRY}].'
            ) from error

    def remove(self) -> bool:
        copy = self.folder / "cli.json"  # into which OpenCode 2 copies tui.json's list when it first starts
        was_listed = self._listed_in(copy) is not None
        cause = ""
        try:
            undo_in_settings(self._settings, partial(_remove_entry, "plugin"))
            undo_in_settings(copy, partial(_remove_entry, "plugins"))
        except SettingsError as error:
            cause = f" ({error})"
        if file := self._listed_in(copy):
            raise UserError(f"take {_QUOTED_ENTRY} out of {file} yourself{cause}, and run this again.")
        return super().remove() or was_listed

    def leftovers(self) -> list[Path]:
        return super().leftovers() + record.copies_of(self._settings)

    def _listed_in(self, *others: Path) -> Path | None:
        """Return the settings file that names the script. It may have comments, so it is read as text."""
        for file in (self._settings, self._settings.with_suffix(".jsonc"), *others):
            if _QUOTED_ENTRY in _STRING_OR_COMMENT.findall(content_of(file).decode(errors="replace")):
                return file
        return None

    def _add_entry(self, settings: JsonObject) -> None:
        plugins = settings.setdefault("plugin", [])
        if not isinstance(plugins, list):
            raise SettingsError(f"`plugin` in {self._settings} is not a list")
        if _ENTRY not in plugins:
            plugins.append(_ENTRY)


def _remove_entry(key: str, settings: JsonObject) -> None:
    plugins = settings.get(key)
    if isinstance(plugins, list) and _ENTRY in plugins:
        settings[key] = [plugin for plugin in plugins if plugin != _ENTRY]
        if not settings[key]:
            del settings[key]


EXTENSIONS = (PiPart, OpenCodePart)
