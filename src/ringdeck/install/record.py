"""This remembers where parts were put, so that an uninstall finds them from any shell.

Each kind of place has one file in the state folder, which holds a JSON list of folders.
"""

import contextlib
import itertools
import json
import logging
import os
import sys
from pathlib import Path

import msgspec

from ringdeck.base.errors import reason
from ringdeck.base.files import read_small, state_folder, write_atomically

log = logging.getLogger(__name__)

_CREATED = "created"


def remembered_folders(kind: str) -> list[Path]:
    """Return the folders in which that kind of part was ever installed. It may be gone from them."""
    try:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        names = msgspec.convert(json.loads(read_small(_list_file(kind))), list[str])
    except (OSError, ValueError, RecursionError):
        return []
    return [Path(name) for name in names if os.path.isabs(name)]


def remember_install(kind: str, folder: Path, file: Path) -> None:
    """Remember the folder that a part goes into. Call this before its file is written."""
    remember_missing_parents(file)
    _add_to_list(kind, [folder])


def remember_missing_parents(file: Path) -> None:
    """Remember the folders that ringdeck has yet to create, for that file and for its own state."""
    parents = [*file.parents, *(parent for own in own_folders() for parent in own.parents)]
    _add_to_list(_CREATED, [parent for parent in parents if not os.path.lexists(parent)])


def created_folders() -> list[Path]:
    """Return the folders that were created for ringdeck, each after those inside it."""
    return sorted(remembered_folders(_CREATED), reverse=True)


def own_folders() -> list[Path]:
    """Return the state folder, and the folder of the channels' sockets where that is another."""
    if sys.platform == "win32":
        return [state_folder()]
    else:  # noqa: RET505 (mypy needs the branch)
        from ringdeck.base.channel import address

        return list(dict.fromkeys([state_folder(), Path(address()).parents[1]]))


def set_aside(file: Path, why: str) -> None:
    """Give a file of the user's a free name under which it has no effect, and say so."""
    names = (file.with_name(f"{file.name}.ringdeck-kept-{number}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    file.rename(kept)
    log.warning("%s %s, so it is kept as %s.", file, why, kept)


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _add_to_list(kind: str, folders: list[Path]) -> None:
    before = remembered_folders(kind)
    after = list(dict.fromkeys([*before, *folders]))
    if after == before:
        return
    try:
        write_atomically(_list_file(kind), json.dumps([str(folder) for folder in after]).encode())
    except OSError as error:
        log.warning("Cannot write %s: %s. An uninstall may miss this part.", _list_file(kind), reason(error))


def _list_file(kind: str) -> Path:
    return state_folder() / f"{kind}-folders.json"
