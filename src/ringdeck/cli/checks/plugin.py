"""Whether the plugin is installed, starts, and has met its app."""

import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.log import log_path
from ringdeck.base.programs import find_program, output_of
from ringdeck.cli.checks import Finding
from ringdeck.config.values import Config
from ringdeck.install.plugin.folder import installed_folders, known_apps
from ringdeck.install.plugin.launcher import (
    LAUNCHER_NAME,
    SETTINGS_NAME,
    LaunchSettings,
    read_settings,
    variables_of_this_shell,
)
from ringdeck.model.report import Report
from ringdeck.surfaces.plugin.host import last_connection
from ringdeck.surfaces.plugin.manifest import FOLDER_NAME

_START_WITHIN = 20.0


def check_plugin(report: Report, config: Config) -> Iterator[Finding]:
    folders = installed_folders()
    if not folders:
        yield Finding("ok", "the plugin is not installed; only Elgato's app and OpenDeck need it")
        return
    for folder in folders:
        yield from _check_folder(folder)
    yield from _check_connection()
    yield Finding("ok", f"the plugin's log is {log_path('plugin')}")


def _check_folder(folder: Path) -> Iterator[Finding]:
    is_an_apps = any(folder == app.plugins / FOLDER_NAME for app in known_apps() if app.is_here)
    into = "" if is_an_apps else f" --into {_quoted(folder.parent)}"
    reinstall = f"Run `ringdeck plugin install{into}`, then quit the app and start it again."
    try:
        settings = read_settings(folder / SETTINGS_NAME)
        output_of([str(folder / LAUNCHER_NAME), "--check"], _START_WITHIN, cwd=str(folder))
    except UserError as failure:
        yield Finding("FAIL", f"the plugin in {folder} does not start: {failure}", reinstall)
        return
    yield Finding("ok", f"the plugin is installed in {folder}, and its launcher starts")
    for difference in _differences_from_this_shell(settings):
        yield Finding("warn", difference, reinstall)


def _quoted(path: Path) -> str:
    return f'"{path}"' if sys.platform == "win32" else shlex.quote(str(path))


def _differences_from_this_shell(settings: LaunchSettings) -> Iterator[str]:
    saved = settings.variables
    if find_program("claude") and not find_program("claude", saved.get("PATH", "")):
        yield "`claude` is not on the PATH that the plugin was installed with"
    here = variables_of_this_shell()
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        if saved.get(name) != here.get(name):
            yield f"{name} is {saved.get(name, 'unset')} for the plugin, but {here.get(name, 'unset')} here"


def _check_connection() -> Iterator[Finding]:
    connection = last_connection()
    if connection is None:
        yield Finding("warn", "no app has started the plugin yet", "Quit the app and start it again.")
        return
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(connection.at))
    if connection.to_elgato:
        yield Finding("ok", f"the plugin last connected to Elgato's app at {when}")
        return
    yield Finding("ok", f"the plugin last connected to OpenDeck, or an app like it, at {when}")
    yield Finding(
        "ok",
        "answering from the deck is off there: OpenDeck takes key presses from the network, "
        "and saves key images to disk",
    )
