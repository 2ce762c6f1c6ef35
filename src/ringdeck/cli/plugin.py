"""`ringdeck plugin install` and `ringdeck plugin uninstall`."""

import logging
import os
from argparse import Namespace
from pathlib import Path

from ringdeck.base.errors import UsageError, UserError
from ringdeck.base.programs import find_program, refuse_private_app_data
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.install.plugin.folder import App, install, installed_folders, known_apps, uninstall
from ringdeck.install.plugin.launcher import LaunchSettings, variables_of_this_shell
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME

log = logging.getLogger(__name__)


def main(options: Namespace) -> None:
    apps = [app for app in known_apps() if app.is_here] if options.into is None else [_app_at(options.into)]
    if options.action == "install":
        apps = apps or [_app_at(str(folder)) for folder in installed_folders()]
        _install(apps, ConfigFile(options.config), getattr(options, "debug", False))
    else:
        _uninstall(apps)


def _app_at(into: str) -> App:
    if not into:
        raise UsageError("--into needs the folder in which the app keeps its plugins.")
    folder = Path(os.path.abspath(os.path.expanduser(into)))
    return App("the app", folder.parent if folder.name == FOLDER_NAME else folder)


def _install(apps: list[App], file: ConfigFile, debug: bool) -> None:
    refuse_private_app_data()
    if not apps:
        places = " or ".join(str(app.plugins.parent) for app in known_apps())
        raise UserError(
            f"found neither Elgato's Stream Deck app nor OpenDeck: there is no {places}. Start the app once, "
            "or name its plugin folder with --into DIR. With no such app, use `ringdeck run`."
        )
    settings = LaunchSettings(variables_of_this_shell(), str(file.path) if file.is_named else None, debug)
    for app in apps:
        install(app.plugins / FOLDER_NAME, settings)
        print(plain(f"Installed {app.plugins / FOLDER_NAME}."))
    names = " or ".join(app.name for app in apps)
    print(f"Quit {names} and start it again. Then, from ringdeck in its list of actions,")
    print("drag Session onto a few keys or dials: each shows one Claude Code session.")
    _warn_of_what_will_not_work(file)


def _warn_of_what_will_not_work(file: ConfigFile) -> None:
    if find_program("claude") is None:
        log.warning("`claude` is not on this shell's PATH, so the plugin will not find it either.")
    try:
        file.load()
    except ConfigError as error:
        log.warning("The keys will show a config error until this is mended. %s", error)


def _uninstall(apps: list[App]) -> None:
    has_removed = False
    for app in apps:
        if uninstall(app.plugins / FOLDER_NAME):
            print(plain(f"Removed {app.plugins / FOLDER_NAME}. Quit {app.name} and start it again."))
            has_removed = True
    others = installed_folders()
    for folder in others:
        print(plain(f"The plugin is still in {folder.parent}. To remove that, name it with --into."))
    if not has_removed and not others:
        print("The plugin is not installed.")
