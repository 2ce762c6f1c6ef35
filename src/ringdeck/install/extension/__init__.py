"""This installs the script that has Pi or OpenCode write a status file, and takes it out again."""

import json
import os
import pkgutil
from pathlib import Path

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, write_atomically
from ringdeck.base.programs import find_program, refuse_private_app_data
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.install.record import remember_install
from ringdeck.install.settings import JsonObject, SettingsError, edit_settings
from ringdeck.sources.other_agents import status_folder

_MARK = b"`ringdeck extension install` wrote it"
_ENTRY = "./ringdeck.js"  # OpenCode takes it as relative to tui.json
_QUOTED_ENTRY = json.dumps(_ENTRY)


class ExtensionPart:
    """This installs one script in an agent's own folder. Pi needs no more than that."""

    def __init__(self, agent: str, title: str, folder: Path, script: str) -> None:
        self.agent = agent
        self.title = title
        self.path = folder / script
        self.edited_files: list[Path] = []  # the user's own
        self._folder = folder

    def blocker(self) -> Blocker | None:
        if find_program(self.agent) or os.path.isdir(self._folder):
            return None
        return Blocker(f"{self.title} was not found", "Install it.")

    def status(self) -> PartStatus:
        content = self._installed_script()
        if content is None:
            return PartStatus(InstallState.ABSENT)
        if content != self._script():
            fault = f"{self.path} is from another release, or for another state folder"
            return PartStatus(InstallState.OUTDATED, (fault,))
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        refuse_private_app_data()
        installed = self._installed_script()
        if installed is None and os.path.lexists(self.path):
            raise UserError(f"{self.path} is not ringdeck's, so nothing was changed. Rename it.")
        script = self._script()
        remember_install(self.agent, self._folder, self.path)
        try:
            status_folder().mkdir(parents=True, exist_ok=True)
            if installed != script:
                write_atomically(self.path, script, 0o644)
        except OSError as error:
            raise UserError(f"cannot write {error.filename or self.path}: {reason(error)}.") from error
        return installed != script

    def uninstall(self) -> bool:
        if self._installed_script() is None:
            return False
        self.path.unlink()
        return True

    def _script(self) -> bytes:
        """Return the script. It names the status folder itself, since the agent's variables may differ."""
        writer, own = (pkgutil.get_data(__name__, f"{name}.js") or b"" for name in ("writer", self.agent))
        return writer.replace(b'"<folder>"', json.dumps(str(status_folder())).encode()) + b"\n" + own

    def _installed_script(self) -> bytes | None:
        content = _content_of(self.path)
        return content if _MARK in content else None


class _OpenCodePart(ExtensionPart):
    """This also lists the script in tui.json. A file with comments is left for the user to edit."""

    def __init__(self, folder: Path) -> None:
        super().__init__("opencode", "OpenCode", folder, "ringdeck.js")
        self._settings = folder / "tui.json"
        self.edited_files = [self._settings]

    def status(self) -> PartStatus:
        status = super().status()
        is_listed = self._listed_in() is not None
        if status.state is InstallState.ABSENT and is_listed:
            return PartStatus(InstallState.BROKEN, (f"{self.path} is listed as a plugin, but is gone",))
        if status.state is not InstallState.ABSENT and not is_listed:
            return PartStatus(InstallState.BROKEN, (f"{self._settings} does not list {_QUOTED_ENTRY}",))
        return status

    def install(self) -> bool:
        has_written = super().install()
        if self._listed_in():
            return has_written
        try:
            return edit_settings(self._settings, self._add_entry)
        except SettingsError as error:
            raise UserError(
                f"wrote {self.path}, but left tui.json as it is: {error.cause}. "
                f'Add {_QUOTED_ENTRY} to its list "plugin" yourself, as in "plugin": [{_QUOTED_ENTRY}].'
            ) from error

    def uninstall(self) -> bool:
        was_listed = self._listed_in() is not None
        cause = ""
        if self._listed_in() == self._settings:
            try:
                edit_settings(self._settings, _remove_entry, undoing=True)
            except SettingsError as error:
                cause = f" ({error.cause})"
        if file := self._listed_in():
            raise UserError(f"take {_QUOTED_ENTRY} out of {file} yourself{cause}, and run this again.")
        return super().uninstall() or was_listed

    def _listed_in(self) -> Path | None:
        """Return the settings file that names the script. It may have comments, so it is read as text."""
        for file in (self._settings, self._settings.with_suffix(".jsonc")):
            lines = _content_of(file).decode(errors="replace").splitlines()
            if any(_QUOTED_ENTRY in line and not line.lstrip().startswith("//") for line in lines):
                return file
        return None

    def _add_entry(self, settings: JsonObject) -> None:
        plugins = settings.setdefault("plugin", [])
        if not isinstance(plugins, list):
            raise SettingsError(f"`plugin` in {self._settings} is not a list")
        plugins.append(_ENTRY)


def _remove_entry(settings: JsonObject) -> None:
    plugins = settings.get("plugin")
    if isinstance(plugins, list) and _ENTRY in plugins:
        plugins.remove(_ENTRY)
        if not plugins:
            del settings["plugin"]


def _content_of(path: Path) -> bytes:
    try:
        return read_small(path)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except OSError as error:
        raise UserError(f"cannot read {path}: {reason(error)}.") from error


def extension_parts() -> dict[str, ExtensionPart]:
    """Return the part for each agent that takes one. Both agents use these folders on every system."""
    pi = Path(os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"))
    config = Path(os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"))
    folders = {"pi": pi, "opencode": config / "opencode"}
    return {agent: extension_in(agent, folder.absolute()) for agent, folder in folders.items()}


def extension_in(agent: str, folder: Path) -> ExtensionPart:
    """Return the part for an agent whose own folder is that one."""
    if agent == "opencode":
        return _OpenCodePart(folder)
    return ExtensionPart("pi", "Pi", folder, "extensions/ringdeck.js")
