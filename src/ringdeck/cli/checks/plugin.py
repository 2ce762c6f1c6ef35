"""This checks whether the plugin is installed, starts, and has met its app."""

import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.log import log_path
from ringdeck.cli.checks import Finding
from ringdeck.install import InstallState
from ringdeck.install.plugin import PluginPart, installed_plugin_folders, known_apps
from ringdeck.surfaces.plugin.host import last_connection


def check_plugin() -> Iterator[Finding]:
    folders = installed_plugin_folders()
    if not folders:
        yield Finding("ok", "the plugin is not installed; only Elgato's app and OpenDeck need it")
        return
    for folder in folders:
        yield from _check_plugin_folder(folder)
    yield from _check_last_app_connection()
    yield Finding("ok", f"the plugin's log is {log_path('plugin')}")


def _check_plugin_folder(folder: Path) -> Iterator[Finding]:
    plugin = PluginPart(folder.parent)
    into = ""
    if folder.parent not in known_apps():
        quoted = f'"{folder.parent}"' if sys.platform == "win32" else shlex.quote(str(folder.parent))
        into = f" --into {quoted}"
    reinstall = f"Run `ringdeck plugin install{into}`, then quit the app and start it again."
    status = plugin.status()
    is_broken = status.state is InstallState.BROKEN
    if not is_broken:
        yield Finding("ok", f"the plugin is installed in {folder}, and its launcher starts")
    for fault in status.faults:
        yield Finding("FAIL" if is_broken else "warn", fault, reinstall)


def _check_last_app_connection() -> Iterator[Finding]:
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
