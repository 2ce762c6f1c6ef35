"""`ringdeck uninstall` removes every part, wherever it was put, and then ringdeck's state and backups."""

import logging
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from ringdeck.base.channel import is_anyone_listening
from ringdeck.base.errors import UsageError, UserError, describe
from ringdeck.base.files import read_small
from ringdeck.cli import offers
from ringdeck.cli.offers import Offer
from ringdeck.cli.questions import ask, ignoring_ctrl_c, require_terminal, say
from ringdeck.config.file import ConfigError, ConfigFile, default_config_path
from ringdeck.config.values import Config
from ringdeck.install import inventory
from ringdeck.install.extension import extension_parts
from ringdeck.install.record import created_folders, own_folders, remove_if_empty
from ringdeck.install.settings import is_redundant
from ringdeck.install.udev import UdevRulePart

log = logging.getLogger(__name__)


def main(options: Namespace) -> int:
    if not options.yes:
        require_terminal()
    file = inventory.config_in_use(options.config)
    purged = [file.path] if options.purge and os.path.lexists(file.path) else []
    if purged:
        _require_config(file)
    config = file.load_or_defaults() if os.path.lexists(file.path) else Config()
    everything = list(_all_offers(config))
    backups = inventory.backup_files(config)

    lines = list(_describe_removal(everything, backups, purged))
    if lines and not options.yes:
        say("This removes:")
        for line in lines:
            say(f"  {line}")
        if not ask("Go on?", True):
            say("Nothing was changed.")
            return 0

    with ignoring_ctrl_c():
        if not _remove_parts(everything):
            say("The state and the backups are kept. Mend what failed, and run `ringdeck uninstall` again.")
            return 1
        still_runs = is_anyone_listening()
        is_clean = _remove_files([*filter(is_redundant, backups), *purged])
    if not lines:
        say("Nothing of ringdeck's is installed.")
    for line in _what_is_left(file, still_runs):
        say(line)
    for backup in filter(os.path.lexists, backups):
        say(f"- {backup}, which has settings that are no longer in the file beside it.")
    return 0 if is_clean else 1


def _require_config(file: ConfigFile) -> None:
    """Refuse to purge anything but a valid config, or a file in the place of ringdeck's own."""
    if file.path == default_config_path() and file.path.is_file():
        return
    try:
        file.load()
    except ConfigError as error:
        raise UsageError(
            f"--purge removes only a ringdeck config, so nothing was changed. {error}"
        ) from error


def _all_offers(config: Config) -> Iterator[Offer]:
    """List every place where a part may be. What draws comes first, so that it stops writing state."""
    yield replace(offers.SERVICE, parts=inventory.all_services())
    yield replace(offers.PLUGIN, parts=inventory.all_plugins())
    for offer, part_in in reversed(offers.CLAUDE_PARTS.values()):
        parts = map(part_in, inventory.all_claude_dirs(config))
        yield replace(offer, parts=[part for part in parts if _may_name_ringdeck(part.path)])
    for agent in extension_parts():
        yield offers.extension_offer(inventory.all_extensions(agent))


def _may_name_ringdeck(path: Path) -> bool:
    """Rule out a settings file that ringdeck is not in, so that a mistake in it stops no uninstall."""
    try:
        return b"ringdeck" in read_small(path).replace(b"\0", b"")  # an editor may have saved it as UTF-16
    except OSError:
        return True


def _describe_removal(
    everything: Sequence[Offer], backups: Sequence[Path], purged: Sequence[Path]
) -> Iterator[str]:
    for offer in everything:
        yield from (
            f"{offer.title}, from {part.path}" for part in offer.parts if inventory.is_installed(part)
        )
    yield from (f"The backup {backup}" for backup in backups)
    folders = dict.fromkeys(file.parent for file in inventory.state_files())
    yield from (f"ringdeck's state and logs, from {folder}" for folder in folders)
    yield from (f"The config file {path}" for path in purged)


def _remove_parts(everything: Sequence[Offer]) -> bool:
    """Remove each part, though one fails, and return whether all are out."""
    are_all_out = True
    for offer in everything:
        for part in offer.parts:
            try:
                if part.uninstall():
                    say(f"{offer.title} is removed from {part.path}. {offer.after_removal}".strip())
            except (UserError, OSError) as failure:
                log.error("%s was not removed: %s", offer.title, describe(failure))
                are_all_out = False
    return are_all_out


def _remove_files(files: Sequence[Path]) -> bool:
    """Remove those files, the state and the folders that were made for either. Return whether all went."""
    folders = [*own_folders(), default_config_path().parent, *created_folders()]
    state = inventory.state_files()
    are_all_gone = True
    for path in (*files, *state):
        try:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            log.error("cannot remove %s", describe(error))
            are_all_gone = False
        else:
            if path in files:
                say(f"Removed {path}.")
    if state and are_all_gone:
        say("Removed ringdeck's state and logs.")
    for folder in folders:
        remove_if_empty(folder)
    return are_all_gone


def _what_is_left(file: ConfigFile, still_runs: bool) -> Iterator[str]:
    yield ""
    yield "Left:"
    if still_runs:
        yield "- A ringdeck that still runs, and writes new state. Stop it or its app, and run this again."
    if os.path.lexists(file.path):
        yield f"- Your config, {file.path}. `ringdeck uninstall --purge` removes it."
    for folder in dict.fromkeys([*own_folders(), default_config_path().parent]):
        if others := sorted(path.name for path in folder.glob("*") if path != file.path):
            yield f"- In {folder}: {', '.join(others)}."
    rule = UdevRulePart()
    if sys.platform == "linux" and inventory.is_installed(rule):
        yield f"- The udev rule. `{rule.uninstall_command}` removes it."
    yield "- The `ringdeck` command. `uv tool uninstall ringdeck` or `pipx uninstall ringdeck` removes it."
