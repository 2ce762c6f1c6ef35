"""`ringdeck statusline`, and its `install` and `uninstall`."""

import logging
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from ringdeck.base.errors import Failure, UsageError, reason
from ringdeck.base.programs import own_path
from ringdeck.base.text import plain
from ringdeck.cli.context import one_line
from ringdeck.cli.relay import relay
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.sources.claude.folders import claude_dirs
from ringdeck.sources.claude.library import read_session
from ringdeck.sources.claude.setup.blockers import hook_blocker
from ringdeck.sources.claude.statusline import arrival
from ringdeck.sources.claude.statusline.install import install, uninstall
from ringdeck.sources.claude.statusline.payload import LARGEST_PAYLOAD, Payload

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if options.user_command:
        return relay(options.user_command)
    file = ConfigFile(options.config)
    try:
        config = file.load()
    except ConfigError as error:
        # A typo should neither blank the status line nor stand in the way of removing it.
        if options.action == "install":
            raise
        log.warning(f"Using the defaults. {error}")
        config = Config()
    if options.action == "install":
        return _in_every_folder(_install, "Installed in", config)
    if options.action == "uninstall":
        return _in_every_folder(uninstall, "Removed from", config)
    return _print_gauge(config)


def _in_every_folder(change: Callable[[Path], Path | None], done: str, config: Config) -> int:
    code = 0
    for claude_dir in claude_dirs(config.claude_dirs):
        try:
            changed = change(claude_dir)
        except Failure as failure:
            log.warning("%s", failure)
            code = 1
        else:
            print(plain(f"{done} {changed}." if changed else f"Nothing to change in {claude_dir}."))
    return code


def _install(claude_dir: Path) -> Path | None:
    changed = install(claude_dir, own_path())
    if blocker := hook_blocker(claude_dir):
        log.warning("%s, so Claude Code will not run the status line. %s", blocker.cause, blocker.fix)
    return changed


def _print_gauge(config: Config) -> int:
    if sys.stdin.isatty():
        raise UsageError("Claude Code runs this command. To set that up: `ringdeck statusline install`")
    try:
        payload = Payload(sys.stdin.buffer.read(LARGEST_PAYLOAD + 1), arrival.told_by_shell())
    except ValueError as error:
        raise Failure(str(error)) from None
    try:
        payload.save()
    except OSError as error:
        log.warning(f"no snapshot was saved: {reason(error)}")
    print(one_line(read_session(config, payload.transcript, payload.session_id)))
    return 0
