"""What `statusline` and `answer` share: each is installed in every Claude Code config folder."""

import logging
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.programs import own_path
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.install.blockers import hook_blocker
from ringdeck.sources.claude.folders import claude_dirs

log = logging.getLogger(__name__)


def install_everywhere(what: str, install: Callable[[Path, Path], Path | None], options: Namespace) -> int:
    def change(claude_dir: Path) -> Path | None:
        changed = install(claude_dir, own_path())
        if blocker := hook_blocker(claude_dir):
            log.warning("%s, so Claude Code will not run %s. %s", blocker.cause, what, blocker.fix)
        return changed

    return _in_every_folder(change, "Installed in", ConfigFile(options.config).load())


def uninstall_everywhere(uninstall: Callable[[Path], Path | None], options: Namespace) -> int:
    return _in_every_folder(uninstall, "Removed from", config_or_defaults(options))


def config_or_defaults(options: Namespace) -> Config:
    """A typo should neither blank the status line nor stand in the way of removing anything."""
    try:
        return ConfigFile(options.config).load()
    except ConfigError as error:
        log.warning("Using the defaults. %s", error)
        return Config()


def _in_every_folder(change: Callable[[Path], Path | None], done: str, config: Config) -> int:
    """The exit code. One folder's failure does not stop the others."""
    exit_code = 0
    for claude_dir in claude_dirs(config.claude_dirs):
        try:
            changed = change(claude_dir)
        except UserError as failure:
            log.error("%s", failure)
            exit_code = 1
        else:
            print(plain(f"{done} {changed}." if changed else f"Nothing to change in {claude_dir}."))
    return exit_code
