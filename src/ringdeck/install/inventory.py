"""This finds the parts that belong on this machine, and those that an earlier install put elsewhere."""

import os
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.install import InstallState, Part
from ringdeck.install.claude import CLAUDE_FOLDERS, settings_path
from ringdeck.install.extension import ExtensionPart, extension_in, extension_parts
from ringdeck.install.plugin import PluginPart, installed_plugin_folders, known_apps
from ringdeck.install.record import own_folders, remembered_folders
from ringdeck.install.service import SERVICE_FOLDERS, ServicePart, installed_service_launch, service_part
from ringdeck.install.settings import backup_paths
from ringdeck.sources.claude.folders import claude_dirs

# These are named one by one, since on macOS and Windows the user's own files may be in the same folder.
_STATE_FILES = (
    *("acts", "agents", "answers", "snapshots"),
    *("calibrated.json", "plugin-connection.json", "seen.json", "usage.json", "preview.png"),
    *("deck-*.lock", "deck-*.pid", "seen.lock", "statusline.lock", ".*.tmp"),
    *("plugin.log*", "ringdeck.log", "run.log*"),
    "*-folders.json",
)


def config_in_use(named: str | None) -> ConfigFile:
    """Return the named config file, else one that the service or the plugin was installed with."""
    file = ConfigFile(named)
    if file.named_path:
        return file
    saved = [installed_service_launch().config, *(plugin.saved_settings().config for plugin in all_plugins())]
    return ConfigFile(next(filter(None, saved), None))


def all_plugins(config: str | None = None, debug: bool = False) -> list[PluginPart]:
    """Return the plugin in each app that is on this machine, and in each other folder that has it."""
    apps = known_apps()
    plugins = [PluginPart(folder, name, config, debug) for folder, name in apps.items()]
    others = [folder.parent for folder in installed_plugin_folders() if folder.parent not in apps]
    plugins += [PluginPart(folder, config=config, debug=debug) for folder in others]
    return [plugin for plugin in plugins if not plugin.blocker()]


def all_services() -> list[ServicePart]:
    """Return the service, at this shell's place for it and at each that it was installed in."""
    service = service_part(None)
    folders = dict.fromkeys([service.path.parent, *remembered_folders(SERVICE_FOLDERS)])
    return [replace(service, path=folder / service.path.name) for folder in folders]


def all_claude_dirs(config: Config) -> list[Path]:
    """Return Claude Code's config folders that ringdeck reads, and then others that it has installed in."""
    return claude_dirs([*config.claude_dirs, *filter(os.path.isdir, remembered_folders(CLAUDE_FOLDERS))])


def claude_parts(part_in: Callable[[Path], Part], config: Config) -> list[Part]:
    """Return a part in each config folder that ringdeck reads, and in each other one that has it."""
    read = claude_dirs(config.claude_dirs)
    others = [part_in(folder) for folder in all_claude_dirs(config) if folder not in read]
    return [*map(part_in, read), *filter(is_installed, others)]


def all_extensions(agent: str) -> list[ExtensionPart]:
    """Return an agent's extension in the folder that it uses, and in each other one that has it."""
    usual = extension_parts()[agent]
    others = [extension_in(agent, folder) for folder in remembered_folders(agent)]
    return [usual, *(other for other in others if other.path != usual.path and is_installed(other))]


def backup_files(config: Config) -> list[Path]:
    """Find the copies that installs have made of the agents' settings."""
    edited = [settings_path(folder) for folder in all_claude_dirs(config)]
    for agent, usual in extension_parts().items():
        parts = [usual, *(extension_in(agent, folder) for folder in remembered_folders(agent))]
        edited += [file for part in parts for file in part.edited_files]
    return [
        backup for file in dict.fromkeys(edited) for backup in backup_paths(file) if os.path.lexists(backup)
    ]


def state_files() -> list[Path]:
    """Find each file and folder in which ringdeck keeps its state or a log."""
    files = [file for folder in own_folders() for pattern in _STATE_FILES for file in folder.glob(pattern)]
    service_log = Path(service_part(None).log)  # on macOS it is among the user's other logs
    if service_log.is_absolute() and os.path.lexists(service_log):
        files.append(service_log)
    return list(dict.fromkeys(files))


def is_installed(part: Part) -> bool:
    """Say whether a part is there in any state. One whose files cannot be read may be."""
    try:
        return part.status().state is not InstallState.ABSENT
    except (UserError, OSError):
        return True
