"""`ringdeck uninstall` removes every part, wherever it was put, and then the state. It names what stays."""

import itertools
import os
import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

from ringdeck.base.errors import UsageError
from ringdeck.base.files import state_folder
from ringdeck.cli.install import remove_everywhere
from ringdeck.cli.questions import ask, ignoring_ctrl_c, require_terminal, say
from ringdeck.config.file import ConfigError, ConfigFile, default_config_path
from ringdeck.install.part import Part
from ringdeck.install.parts import PARTS, machine_in_use
from ringdeck.install.record import created_folders, own_folders, remove_if_empty
from ringdeck.link.wire import ask_who_is_linked

# These are named one by one, since on macOS and Windows the user's own files may be in the same folder.
_STATE_FILES = (
    *("acts", "agents", "answers", "editors", "link", "snapshots"),
    *("calibrated.json", "plugin-connection.json", "seen.json", "usage.json", "preview.png"),
    *("deck-*.lock", "deck-*.pid", "seen.lock", "statusline.lock", ".*.tmp"),
    *("plugin.log*", "ringdeck.log", "run.log*"),
    *("checksums.json", "choices.json", "*-folders.json"),
)


def main(options: Namespace) -> int:
    if not options.yes:
        require_terminal()
    machine = machine_in_use(options, needs_valid_config=False)
    purged = _config_to_purge(machine.config_file) if options.purge else None
    places = {kind: kind.everywhere(machine) for kind in PARTS}
    parts = list(itertools.chain(*places.values()))
    lines = list(_describe_removal(parts, purged))
    if not lines:
        say("Nothing of ringdeck's is installed.")
    elif not options.yes:
        for line in lines:
            say(f"- {line}")
        if not ask("Remove these?", True):
            say("Nothing was changed.")
            return 0

    with ignoring_ctrl_c():
        # What draws is first in the list, so it stops writing state.
        outcomes = [remove_everywhere(kind, places[kind]) for kind in PARTS]
        if not all(outcomes):
            say("The state is kept. Mend what failed, and run `ringdeck uninstall` again.")
            return 1
        still_runs = ask_who_is_linked() is not None
        _remove_state(purged)
    say(f"ringdeck looked for its parts in the usual folders, and in those on its list in {state_folder()}.")
    say()
    say("Left:")
    for line in dict.fromkeys(_what_is_left(parts, still_runs)):
        say(f"- {line}")
    return 0


def _config_to_purge(file: ConfigFile) -> Path | None:
    """Return the config if there is one. Refuse all but a valid one, or a file in ringdeck's own place."""
    if not os.path.lexists(file.path):
        return None
    try:
        file.load()
    except ConfigError as error:
        if not (file.path == default_config_path() and file.path.is_file()):
            raise UsageError(f"--purge removes only a config, so nothing was changed. {error}") from error
    return file.path


def _state_files() -> list[Path]:
    return [file for folder in own_folders() for pattern in _STATE_FILES for file in folder.glob(pattern)]


def _describe_removal(parts: Sequence[Part], purged: Path | None) -> Iterator[str]:
    yield from (f"{part.title}, from {part.path}" for part in parts if not part.stays and part.is_installed())
    for folder in dict.fromkeys(file.parent for file in _state_files()):
        yield f"ringdeck's state and logs, from {folder}"
    if purged:
        yield f"The config file {purged}"


def _remove_state(purged: Path | None) -> None:
    """Remove the state, that config, and the folders that were made for either or for a part."""
    folders = [*own_folders(), default_config_path().parent, *created_folders()]
    if purged:
        purged.unlink()
        say(f"Removed {purged}.")
    state = _state_files()
    for path in state:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    if state:
        say("Removed ringdeck's state and logs.")
    for folder in folders:
        remove_if_empty(folder)


def _what_is_left(parts: Sequence[Part], still_runs: bool) -> Iterator[str]:
    if still_runs:
        yield "A ringdeck that still runs, and writes new state. Stop it or its app, and run this again."
    for part in parts:
        if part.stays and part.is_installed():
            yield f"{part.title}, {part.path}. {part.stays}"
        yield from (f"{path}, which holds something of yours." for path in part.leftovers())
    named = {part.path for part in parts}
    for folder in [*own_folders(), default_config_path().parent]:
        if others := sorted(path.name for path in folder.glob("*") if path not in named):
            yield f"In {folder}: {', '.join(others)}."
    yield "The `ringdeck` command. `uv tool uninstall ringdeck` or `pipx uninstall ringdeck` removes it."
