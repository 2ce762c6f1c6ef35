"""The record of what installs did, by which an uninstall finds it from any shell, and the copies they leave.

Each list is a JSON file in the state folder. One that is damaged is never written over.
"""

import contextlib
import glob
import hashlib
import itertools
import json
import logging
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, state_folder, write_or_explain
from ringdeck.link.channel import address

log = logging.getLogger(__name__)

_CREATED = "created"
_CHOICES = "choices.json"
_CHECKSUMS = "checksums.json"
KEPT = ".ringdeck-kept-"  # in the name of a file that was set aside


def remembered_folders(name: str) -> list[Path]:
    """Return the folders in which such a part was ever installed. It may be gone from them."""
    return [Path(folder) for folder in _list_or_nothing(_folders_file(name)) if os.path.isabs(folder)]


def remember_folder(name: str, folder: Path) -> None:
    _change_list(_folders_file(name), [str(folder)])


def require_readable(name: str) -> None:
    _read_list(_folders_file(name))


def require_reachable(name: str, folder: Path) -> None:
    if not os.path.exists(folder):
        raise UserError(
            f"cannot look into {folder}, where a part was once installed. "
            f"Mount it, or if it is gone for good, take it out of {_folders_file(name)}."
        )


def remember_missing_parents(file: Path) -> None:
    """Remember the folders that ringdeck has yet to create, for that file and for its own state."""
    parents = [*file.parents, *(parent for own in own_folders() for parent in own.parents)]
    _change_list(_folders_file(_CREATED), [str(parent) for parent in parents if not os.path.lexists(parent)])


def created_folders() -> list[Path]:
    """Return the folders that were created for ringdeck, each after those inside it."""
    return sorted(remembered_folders(_CREATED), reverse=True)


def was_chosen(name: str) -> bool:
    return f"with {name}" in _list_or_nothing(state_folder() / _CHOICES)


def was_declined(name: str) -> bool:
    return f"without {name}" in _list_or_nothing(state_folder() / _CHOICES)


def remember_choice(name: str, is_wanted: bool) -> None:
    choice, opposite = ("with", "without") if is_wanted else ("without", "with")
    remember_missing_parents(state_folder())
    _change_list(state_folder() / _CHOICES, add=[f"{choice} {name}"], drop=[f"{opposite} {name}"])


def remember_contents(files: Mapping[Path, bytes]) -> None:
    _change_list(state_folder() / _CHECKSUMS, [_checksum_entry(*file) for file in files.items()])


def is_edited(file: Path, content: bytes) -> bool:
    """Say whether ringdeck never wrote this into a file. Of one that 0.3 wrote, nothing tells."""
    entries = _list_or_nothing(state_folder() / _CHECKSUMS)
    is_known = any(entry.partition(" ")[2] == str(file) for entry in entries)
    return is_known and _checksum_entry(file, content) not in entries


def _checksum_entry(file: Path, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {file}"


def own_folders() -> list[Path]:
    """Return the state folder, and the folder of the socket where that is another."""
    sockets = state_folder() if sys.platform == "win32" else Path(address()).parents[1]
    return list(dict.fromkeys([state_folder(), sockets]))


def set_aside(file: Path, why: str) -> None:
    """Give a file of the user's a free name under which it has no effect, and say so."""
    names = (file.with_name(f"{file.name}{KEPT}{number}") for number in itertools.count(1))
    kept = next(name for name in names if not os.path.lexists(name))
    file.rename(kept)
    log.warning("%s %s, so it is kept as %s.", file, why, kept)


def copies_of(file: Path) -> list[Path]:
    """Find the backups of a file, and what was set aside of it."""
    return sorted(file.parent.glob(f"{glob.escape(file.name)}.ringdeck-*"))


def remove_drafts(file: Path) -> None:
    """Remove the hidden drafts of a file and of its backups, which a ringdeck that was killed has left."""
    for place in {file, Path(os.path.realpath(file))}:
        name = re.escape(place.name)
        for hidden in place.parent.glob(".*"):
            if re.fullmatch(rf"\.+{name}(\.ringdeck-\d+|(\.ringdeck-[\w-]+)?\.\w{{8}}\.tmp)", hidden.name):
                hidden.unlink(missing_ok=True)


def remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def _read_list(file: Path) -> list[str]:
    try:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        entries = msgspec.convert(json.loads(read_small(file)), list[str])
        if "\0" in "".join(entries):
            raise ValueError("it holds a NUL")
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"cannot read {file}: {reason(error)}. Mend it, or delete it.") from error
    return entries


def _list_or_nothing(file: Path) -> list[str]:
    try:
        return _read_list(file)
    except UserError:
        return []


def _change_list(file: Path, add: Sequence[str] = (), drop: Sequence[str] = ()) -> None:
    try:
        before = _read_list(file)
        after = [entry for entry in dict.fromkeys([*before, *add]) if entry not in drop]
        if after != before:
            write_or_explain(file, json.dumps(after).encode())
    except UserError as failure:
        log.warning("This change is not remembered: %s", failure)


def _folders_file(name: str) -> Path:
    return state_folder() / f"{name}-folders.json"
