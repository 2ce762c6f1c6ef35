"""Finds a session's transcript by its id: the folder's name is lossy, and changes on `/cd`."""

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ringdeck.base.watched import Stamp, stamp_of


class Projects:
    """The folders under `<claude_dir>/projects`."""

    def __init__(self, claude_dir: Path) -> None:
        self._root = claude_dir / "projects"
        self._modified: dict[str, int] = {}
        self.changed: list[str] = []

    def folder_for(self, cwd: str) -> str:
        return os.path.join(self._root, re.sub(r"[^A-Za-z0-9]", "-", cwd))

    def folders(self) -> list[str]:
        try:
            with os.scandir(self._root) as entries:
                return [entry.path for entry in entries]
        except OSError:
            return []

    def changed_folders(self) -> list[str]:
        """Those that gained or lost a file since the last call."""
        before, self._modified = self._modified, {}
        for folder in self.folders():
            with contextlib.suppress(OSError):
                self._modified[folder] = os.stat(folder).st_ctime_ns
        return [folder for folder, modified in self._modified.items() if before.get(folder) != modified]


class Locator:
    """The places where one transcript is, or is about to be. A `given` path is taken on trust."""

    def __init__(self, projects: Projects, session_id: str, cwd: str | None, given: Path | None) -> None:
        self._projects, self._name = projects, f"{session_id}.jsonl"
        self.places: dict[str, Path] = {}
        self._present = 0
        if given:
            self._add(str(given))
        else:
            self.expect(cwd)
            self.search(projects.folders())

    def expect(self, cwd: str | None) -> None:
        if cwd:
            self._add(os.path.join(self._projects.folder_for(cwd), self._name))

    def search(self, folders: Iterable[str]) -> None:
        for folder in folders:
            if os.access(place := f"{folder}{os.sep}{self._name}", os.F_OK):
                self._add(place)

    def newest(self) -> tuple[Path, Stamp] | None:
        self.search(self._projects.changed)
        found = self._stamps()
        if len(found) < self._present:
            self.search(self._projects.folders())
            found = self._stamps()
        self._present = len(found)
        return max(found, key=lambda one: one[1][2], default=None)

    def _add(self, place: str) -> None:
        self.places.setdefault(place, Path(place))

    def _stamps(self) -> list[tuple[Path, Stamp]]:
        found = []
        for place, path in self.places.items():
            try:
                found.append((path, stamp_of(os.stat(place))))
            except OSError:
                continue
        return found
