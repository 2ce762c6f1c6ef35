"""The settings that keep the user's hooks and status line from running."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.install.settings import Json, SettingsError, read_settings, settings_path
from ringdeck.sources.claude.folders import managed_files
from ringdeck.sources.claude.settings.files import settings_files


class Setting(Struct, frozen=True):
    name: str
    value: object
    file: Path
    is_managed: bool

    @property
    def cause(self) -> str:
        return f"`{self.name}` is set in {self.file}"

    @property
    def fix(self) -> str:
        if self.is_managed:
            return f"Ask your administrator to remove `{self.name}` from that file."
        return f"Remove `{self.name}` from that file."


def hook_blocker(claude_dir: Path, project: Path | None = None) -> Setting | None:
    """What stops both, in every project or in that one."""
    candidates = (
        _nearest("allowManagedHooksOnly", []),
        _nearest("disableAllHooks", [*_project_files(claude_dir, project), settings_path(claude_dir)]),
    )
    return next((setting for setting in candidates if setting and setting.value is True), None)


def outranking_status_line(claude_dir: Path, project: Path | None = None) -> Setting | None:
    """A managed status line, or that project's. In the home folder, the project's settings are the user's."""
    own = os.path.realpath(settings_path(claude_dir))
    others = [file for file in _project_files(claude_dir, project) if os.path.realpath(file) != own]
    return _nearest("statusLine", others)


def _project_files(claude_dir: Path, project: Path | None) -> list[Path]:
    return [file for source, file in settings_files(claude_dir, project) if source in ("local", "project")]


def _nearest(name: str, unmanaged: Sequence[Path]) -> Setting | None:
    managed = managed_files()[::-1]
    for file in (*managed, *unmanaged):
        settings = _read_if_valid(file)
        if name in settings:
            return Setting(name, settings[name], file, is_managed=file in managed)
    return None


def _read_if_valid(file: Path) -> Json:
    """Claude Code passes over a file that it cannot read, too."""
    try:
        return read_settings(file)
    except SettingsError:
        return {}
