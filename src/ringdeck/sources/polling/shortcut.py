"""Asks a few folders instead of many files: a folder's time moves when a file comes or is replaced."""

import os
import time
from pathlib import Path

from ringdeck.base.watched import SETTLED_AFTER, Stamp, Stamps, stamp_of

# Some file systems do not keep a folder's time, so now and then the files are asked all the same.
_USES = 30
_USES_WHILE_NEW = 1


class Shortcut:
    def __init__(self, stamps: Stamps, replaced_in: Path) -> None:
        """The files in `replaced_in` are never written in place."""
        self._stamps = stamps
        self._replaced_in = os.fsencode(replaced_in)
        self._fewer: Stamps | None = None
        self._has_just_changed = False  # so a folder may have been too new to stand in for its files
        self._uses_left = 0

    def differ(self) -> bool:
        self._uses_left -= 1
        has_changed = self._fewer is None or self._fewer.differ()
        if self._uses_left >= 0 and not has_changed:
            return False
        if has_changed or self._has_just_changed:
            # Folders first, so that a file that comes in between shows one way or the other.
            self._fewer = self._by_folders()
        self._has_just_changed = has_changed
        self._uses_left = _USES_WHILE_NEW if has_changed else _USES
        return self._stamps.differ()

    def _by_folders(self) -> Stamps:
        present: dict[tuple[bytes, Stamp], None] = {}
        absent = []
        for path, stamp in self._stamps.present:
            folder = _settled_folder_of(path) if os.path.dirname(path) == self._replaced_in else None
            present[folder or (path, stamp)] = None
        for path in self._stamps.absent:
            if folder := _settled_folder_of(path):
                present[folder] = None
            else:
                absent.append(path)
        return Stamps(tuple(present), tuple(absent))


def _settled_folder_of(path: bytes) -> tuple[bytes, Stamp] | None:
    """The nearest that exists, unless it could miss a change."""
    while not os.path.islink(path) and (folder := os.path.dirname(path)) != path:
        try:
            status = os.stat(folder)
        except OSError:
            path = folder
            continue
        return (folder, stamp_of(status)) if abs(time.time() - status.st_mtime) > SETTLED_AFTER else None
    return None
