"""The extension for VS Code and its forks. ringdeck builds it, and each editor's own command installs it."""

import io
import json
import logging
import os
import shutil
import zipfile
from importlib import resources
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.files import state_folder, write_or_explain
from ringdeck.base.programs import find_program, output_of
from ringdeck.desktop.terminals.editors import socket_folder
from ringdeck.install.part import FilesPart, Machine, PartState, Status, content_of

log = logging.getLogger(__name__)

APPLICATIONS = Path("/Applications")
_COMMANDS = (
    *("code", "code-insiders", "code-server", "codium"),
    *("antigravity", "antigravity-ide", "cursor", "devin-desktop", "windsurf"),
)
_ID = "ringdeck.ringdeck"
_TIMEOUT = 60.0
_MANIFEST = {
    "publisher": "ringdeck",
    "name": "ringdeck",
    "version": "1.0.0",  # raise it with each change to the script
    "description": "Lets a press on a session's key show its terminal.",
    "engines": {"vscode": "^1.75.0"},
    "main": "main.js",
    "activationEvents": ["onStartupFinished"],
    "extensionKind": ["ui", "workspace"],  # in a remote window too, it runs on the machine that shows it
    "capabilities": {"untrustedWorkspaces": {"supported": True}},
}


class EditorPart(FilesPart):
    """One editor's. Its folder is named for that editor's command, and keeps the package that went in."""

    name = "editor"
    title = "The editor extension"
    place = "ringdeck.vsix"
    job = "let a press show a terminal in VS Code and its forks"
    not_found = "neither `code` nor the command of one of its forks is on PATH."
    gives = "lets a press show a session's terminal in VS Code and its forks. It can do nothing else."
    next_step = "Reload the editor's open windows."
    mark = b"ringdeck's extension for VS Code"
    check_timeout = _TIMEOUT

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return [state_folder() / "editors" / command for command in _COMMANDS if _find_editor(command)]

    def files(self) -> dict[Path, bytes]:
        script = (resources.files("ringdeck.desktop") / "extensions/editor.js").read_bytes()
        package = io.BytesIO()
        with zipfile.ZipFile(package, "w") as archive:
            # A ZipInfo has a fixed date, so the same script gives the same package.
            archive.writestr(zipfile.ZipInfo("extension/main.js"), script)
            archive.writestr(zipfile.ZipInfo("extension/package.json"), json.dumps(_MANIFEST))
        return {self.path: package.getvalue()}

    def status(self) -> Status:
        status = super().status()
        if status.state is PartState.CURRENT and not self._is_in_editor():
            return Status(PartState.OUTDATED, f"is not among the extensions of `{self.folder.name}`")
        return status

    def write(self) -> bool:
        if self.status().state is PartState.CURRENT:
            return False
        earlier = content_of(self.path)
        super().write()
        try:
            self._run_editor("--install-extension", str(self.path), "--force")
        except UserError:
            if earlier:
                write_or_explain(self.path, earlier)  # the editor still has that one
            else:
                self.path.unlink()
            raise
        return True

    def remove(self) -> bool:
        command = self.folder.name
        if self._is_ours() and not _find_editor(command):
            log.warning("`%s` is not on PATH. If that editor is still here, remove ringdeck in it.", command)
        elif self._is_ours() and self._is_in_editor():
            self._run_editor("--uninstall-extension", _ID)
        shutil.rmtree(socket_folder(), ignore_errors=True)  # an open window runs it until it is reloaded
        return super().remove()

    def _is_in_editor(self) -> bool:
        return _ID in self._run_editor("--list-extensions").split()

    def _run_editor(self, *arguments: str) -> str:
        return output_of([_find_editor(self.folder.name) or self.folder.name, *arguments], _TIMEOUT)


def _find_editor(command: str) -> str | None:
    """Return an editor's command. A macOS app has it inside, and puts it on PATH only when asked to."""
    # Forks bring a `code` too, and VS Code's own app comes late in the alphabet.
    in_apps = sorted(APPLICATIONS.glob("*.app/Contents/Resources/app/bin"), reverse=True)
    return find_program(command) or find_program(command, os.pathsep.join(map(str, in_apps)))
