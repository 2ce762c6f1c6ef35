"""The extensions by which Pi and OpenCode write a status file for each session."""

import json
import os
import re
from abc import abstractmethod
from argparse import ArgumentParser
from importlib import resources
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program, refuse_private_app_data
from ringdeck.install import record
from ringdeck.install.part import FilesPart, Machine, State, Status, content_of
from ringdeck.install.settings import JsonObject, SettingsError, edit_settings, undo_in_settings
from ringdeck.sources.other_agents import status_folder

_ENTRY = "./ringdeck.js"  # OpenCode takes it as relative to tui.json
_QUOTED_ENTRY = json.dumps(_ENTRY)
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|/\*.*?\*/', re.DOTALL)


class ExtensionPart(FilesPart):
    """One script in an agent's own folder, which is the same on every system."""

    command = "extension"
    job = "give the sessions of Pi or OpenCode keys"
    mark = b"`ringdeck extension install` wrote it"
    agent: str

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
        return (
            [cls.agents_folder()]
            if machine.is_about(cls) or machine.is_removing or cls.is_agent_here()
            else []
        )

    @classmethod
    def add_arguments(cls, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("agent", type=str.lower, choices=("pi", "opencode"))

    @property
    def install_command(self) -> str:
        return f"{super().install_command} {self.name}"

    def files(self) -> dict[Path, bytes]:
        scripts = resources.files("ringdeck.install") / "extension"
        # It names the status folder itself, since the agent's variables may differ.
        folder = json.dumps(str(status_folder())).encode()
        writer = (scripts / "writer.js").read_bytes().replace(b'"<folder>"', folder)
        return {self.path: writer + b"\n" + (scripts / f"{self.name}.js").read_bytes()}

    def write(self) -> bool:
        refuse_private_app_data()
        status_folder().mkdir(parents=True, exist_ok=True)
        return super().write()


class PiPart(ExtensionPart):
    name = "pi"
    agent = "Pi"

    @staticmethod
    def agents_folder() -> Path:
        return Path(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")).absolute()

    @property
    def path(self) -> Path:
        return self.folder / "extensions/ringdeck.js"


class OpenCodePart(ExtensionPart):
    """OpenCode's script is also listed in tui.json. A file with comments is left for the user to edit."""

    name = "opencode"
    agent = "OpenCode"

    @staticmethod
    def agents_folder() -> Path:
        return Path(
            os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"), "opencode"
        ).absolute()

    @property
    def path(self) -> Path:
        return self.folder / "ringdeck.js"

    @property
    def _settings(self) -> Path:
        return self.folder / "tui.json"

    def status(self) -> Status:
        status = super().status()
        is_listed = self._listed_in() is not None
        if status.state is State.ABSENT and is_listed:
            return Status(State.BROKEN, "is listed as a plugin, but is gone")
        if status.state is not State.ABSENT and not is_listed:
            return Status(State.BROKEN, f"is not loaded: {self._settings} does not list {_QUOTED_ENTRY}")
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
        was_listed = self._listed_in() is not None
        cause = ""
        try:
            undo_in_settings(self._settings, _remove_entry)
        except SettingsError as error:
            cause = f" ({error})"
        if file := self._listed_in():
            raise UserError(f"take {_QUOTED_ENTRY} out of {file} yourself{cause}, and run this again.")
        return super().remove() or was_listed

    def leftovers(self) -> list[Path]:
        return super().leftovers() + record.copies_of(self._settings)

    def _listed_in(self) -> Path | None:
        """Return the settings file that names the script. It may have comments, so it is read as text."""
        for file in (self._settings, self._settings.with_suffix(".jsonc")):
            if _QUOTED_ENTRY in _STRING_OR_COMMENT.findall(content_of(file).decode(errors="replace")):
                return file
        return None

    def _add_entry(self, settings: JsonObject) -> None:
        plugins = settings.setdefault("plugin", [])
        if not isinstance(plugins, list):
            raise SettingsError(f"`plugin` in {self._settings} is not a list")
        if _ENTRY not in plugins:
            plugins.append(_ENTRY)


def _remove_entry(settings: JsonObject) -> None:
    plugins = settings.get("plugin")
    if isinstance(plugins, list) and _ENTRY in plugins:
        settings["plugin"] = [plugin for plugin in plugins if plugin != _ENTRY]
        if not settings["plugin"]:
            del settings["plugin"]


EXTENSIONS = (PiPart, OpenCodePart)
