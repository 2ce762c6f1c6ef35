"""Writes the plugin's folder, and removes it."""

import contextlib
import json
import os
import shutil
import uuid
from importlib.metadata import version
from pathlib import Path

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import write_atomically
from ringdeck.surfaces.plugin.folders import installed_folders, remember
from ringdeck.surfaces.plugin.icons import icon_files
from ringdeck.surfaces.plugin.launcher import LAUNCHER_NAME, SETTINGS_NAME, LaunchSettings, launcher_content
from ringdeck.surfaces.plugin.manifest import documents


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
        raise Failure(f"cannot write {folder}: {reason(error)}.") from None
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
        raise Failure(f"cannot remove {folder}: {reason(error)}. Quit the app, and try again.") from None
    remember(installed_folders())
    return True
