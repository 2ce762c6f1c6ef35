"""`ringdeck plugin run` is the plugin. Elgato's app or OpenDeck starts it, through the launcher."""

import contextlib
import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.log import log_path, log_to_stderr
from ringdeck.base.workers import Inbox
from ringdeck.board.board import Event
from ringdeck.cli.process import long_running
from ringdeck.config.file import ConfigFile
from ringdeck.install.launch import SETTINGS_NAME, Launch, read_launch
from ringdeck.loop import Loop
from ringdeck.surfaces.plugin.app import is_plainly_elgato, note_connection, open_connection
from ringdeck.surfaces.plugin.surface import PluginSurface

log = logging.getLogger(__name__)


def main(arguments: list[str]) -> int:
    options = _parse_app_arguments(arguments)
    if options.check:
        return 0
    unreadable = None
    try:
        settings = read_launch(options.settings) if options.settings else Launch()
    except UserError as failure:
        # OpenDeck never starts a plugin again, and Elgato's app soon gives up on one.
        settings = Launch()
        unreadable = failure
    settings.apply_to_environment()
    log_to_stderr(options.debug or settings.debug)
    with long_running(log_path("plugin")):
        if unreadable:
            log.warning("%s. Run `ringdeck plugin install` again.", unreadable)
        _run_plugin(options, ConfigFile(options.config or settings.config))
    return 0


def from_windows_launcher() -> int:
    """Run the plugin from its Windows .exe, which takes no arguments of ours and should have no console."""
    if sys.platform == "win32" and sys.stdout and sys.stdout.isatty():
        import ctypes

        # Some releases of uv give it a window all the same, and closing that would end the plugin.
        ctypes.windll.kernel32.FreeConsole()
        sys.stdout = sys.stderr = None
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or sys.stdout
    settings = Path(sys.argv[0]).absolute().with_name(SETTINGS_NAME)
    return main(["--settings", str(settings), *sys.argv[1:]])


def _parse_app_arguments(arguments: list[str]) -> Namespace:
    parser = ArgumentParser(prog="ringdeck plugin run", description=__doc__, allow_abbrev=False)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("-port", type=int)
    task.add_argument("--check", action="store_true", help="end at once, to show that it starts")
    parser.add_argument("-pluginUUID", dest="plugin_id", default="")
    parser.add_argument("-registerEvent", dest="register_event", default="registerPlugin")
    parser.add_argument("-info", default="")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="as `plugin install` wrote them")
    parser.add_argument("--config", metavar="FILE")
    parser.add_argument("--debug", action="store_true")
    options, _ = parser.parse_known_args(arguments)  # a later app may pass more
    if not options.check and not 0 < options.port < 2**16:
        parser.error("-port must be from 1 to 65535")
    return options


def _run_plugin(options: Namespace, config_file: ConfigFile) -> None:
    """Connect to the app, and draw its keys until it or the user stops us."""
    # What a press opens would inherit the plugin's folder, and on Windows keep it from being removed.
    with contextlib.suppress(OSError):
        os.chdir(Path.home())
    is_elgato = is_plainly_elgato(options.plugin_id, options.info)
    connection = open_connection(options.port, options.register_event, options.plugin_id)
    log.info("Connected to %s.", "Elgato's app" if is_elgato else "OpenDeck, or an app like it")
    note_connection(is_elgato)
    inbox: Inbox[Event] = Inbox()
    surface = PluginSurface(inbox, connection, is_elgato)
    Loop(config_file, surface, inbox).run()
