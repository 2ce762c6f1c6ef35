"""This puts the mod, by which the deck compacts, stops and prompts, into a config folder of Claude Code's."""

import json
import os
import sys
from importlib import resources
from pathlib import Path

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, write_atomically
from ringdeck.install import Blocker, InstallState, PartStatus
from ringdeck.install.claude import CLAUDE_FOLDERS, mod_blocker
from ringdeck.install.record import created_folders, remember_install, remove_if_empty
from ringdeck.sources.claude.folders import require_folder

_MANIFEST = ".claude-plugin/plugin.json"
# Its author tells the mod from a plugin of the user's own that has the same name.
_IDENTITY = {"name": "ringdeck", "author": {"name": "ringdeck control install"}}
_DESCRIPTION = "Lets a key on your Stream Deck compact this session, stop its turn or send it a prompt"
NOT_ON_WINDOWS = Blocker(
    "on Windows, ringdeck has no way to reach a mod that keeps other users out",
    "Compact, stop and prompt in the terminal.",
)


class ModPart:
    """This installs the mod in one config folder. Claude Code loads it with no change to its settings."""

    def __init__(self, claude_dir: Path) -> None:
        self.path = claude_dir / "skills" / "ringdeck"
        self._claude_dir = claude_dir

    def blocker(self) -> Blocker | None:
        return NOT_ON_WINDOWS if sys.platform == "win32" else mod_blocker(self._claude_dir)

    def status(self) -> PartStatus:
        if not self._is_ours():
            return PartStatus(InstallState.ABSENT)
        if self._files_to_write():
            return PartStatus(InstallState.OUTDATED, (f"the mod in {self.path} is not this ringdeck's",))
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        if self.blocker() is NOT_ON_WINDOWS:
            raise UserError(f"{NOT_ON_WINDOWS.cause}. Nothing was installed.")
        require_folder(self._claude_dir)
        if not self._is_ours() and any(files for _, _, files in os.walk(self.path)):
            raise UserError(f"{self.path} is not ringdeck's mod. Rename it, and run this again.")
        remember_install(CLAUDE_FOLDERS, self._claude_dir, self.path)
        files = self._files_to_write()
        try:
            for name, content in files.items():
                write_atomically(self.path / name, content)
        except OSError as error:
            raise UserError(f"cannot write {self.path}: {reason(error)}") from error
        return bool(files)

    def uninstall(self) -> bool:
        """Remove the mod's files, and each folder of its own that this leaves empty."""
        if not self._is_ours():
            return False
        files = [self.path / name for name in reversed(_mod_files())]
        try:
            for file in files:
                file.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"cannot remove {self.path}: {reason(error)}") from error
        for folder in (*(file.parent for file in files), self.path):
            remove_if_empty(folder)
        if self.path.parent in created_folders():
            remove_if_empty(self.path.parent)
        return True

    def _is_ours(self) -> bool:
        try:
            manifest = json.loads(self._read(_MANIFEST))
        except (ValueError, RecursionError):
            return False
        return isinstance(manifest, dict) and _IDENTITY.items() <= manifest.items()

    def _files_to_write(self) -> dict[str, bytes]:
        return {name: content for name, content in _mod_files().items() if self._read(name) != content}

    def _read(self, name: str) -> bytes:
        try:
            return read_small(self.path / name)
        except OSError:
            return b""


def _mod_files() -> dict[str, bytes]:
    """Return each file's content. The manifest comes first, so that half an install is known as ours."""
    manifest = _IDENTITY | {"version": "1.0.0", "description": _DESCRIPTION}
    return {
        _MANIFEST: json.dumps(manifest, indent=2).encode() + b"\n",
        "hooks/register.js": resources.files("ringdeck.install").joinpath("mod.js").read_bytes(),
        "hooks/hooks.json": b'{"modules": ["./register.js"]}\n',
    }
