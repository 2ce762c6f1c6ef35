"""`ringdeck answer install` and `uninstall`."""

import logging
from argparse import Namespace
from pathlib import Path

from ringdeck.base.errors import Failure
from ringdeck.base.programs import own_path
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.sources.claude.answers.install import install, uninstall
from ringdeck.sources.claude.folders import claude_dirs
from ringdeck.sources.claude.setup.blockers import hook_blocker

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    is_install = options.action == "install"
    try:
        config = ConfigFile(options.config).load()
    except ConfigError as error:
        # A typo should not stand in the way of removing the hook.
        if is_install:
            raise
        log.warning("Using the defaults. %s", error)
        config = Config()
    change = _install_in if is_install else _uninstall_from
    exit_code = 0
    for claude_dir in claude_dirs(config.claude_dirs):
        try:
            print(plain(change(claude_dir) or f"Nothing to change in {claude_dir}."))
        except Failure as failure:
            log.error("%s", failure)
            exit_code = 1
    if is_install and exit_code == 0:
        print("When a key says `allow?` or `question`, hold it to read the request and answer it.")
    return exit_code


def _install_in(claude_dir: Path) -> str | None:
    changed = install(claude_dir, own_path())
    if blocker := hook_blocker(claude_dir):
        log.warning("%s, so Claude Code will not run the hook. %s", blocker.cause, blocker.fix)
    return f"Installed in {changed}." if changed else None


def _uninstall_from(claude_dir: Path) -> str | None:
    changed = uninstall(claude_dir)
    return f"Removed from {changed}." if changed else None
