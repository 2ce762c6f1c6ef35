"""Finds a session's transcript by its id: the folder's name is lossy, and changes on `/cd`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ringdeck.base.watched import Stamp, stamp_of


def transcript_name(session_id: str) -> str:
    return f"{session_id}.jsonl"


class Projects:
    """The folders under `<claude_dir>/projects`. For many sessions at once, there is `ProjectIndex`."""

    def __init__(self, claude_dir: Path) -> None:
        self.root = claude_dir / "projects"

    def folder_for(self, cwd: str) -> str:
        return os.path.join(self.root, re.sub(r"[^A-Za-z0-9]", "-", cwd))

    def folders(self) -> list[str]:
        try:
            with os.scandir(self.root) as entries:
                return [entry.path for entry in entries]
        except OSError:
            return []

    def search(self, name: str) -> Iterable[str]:
        """The folders that have a file of that name now."""
        return [folder for folder in self.folders() if os.access(f"{folder}{os.sep}{name}", os.F_OK)]

    def known_folders(self, name: str) -> Iterable[str] | None:
        """The same as of late, with no search. None if that is not known."""
        return None


class Locator:
    """The places where one transcript is, or is about to be. A `given` path is taken on trust."""

    def __init__(self, projects: Projects, session_id: str, cwd: str | None, given: Path | None) -> None:
        self.places: dict[str, Path] = {}
        self._projects = projects
        self._name = transcript_name(session_id)
        self._present = 0
        if given:
            self.places[str(given)] = given
            return
        self.expect(cwd)
        if projects.known_folders(self._name) is None:
            self._add(projects.search(self._name))

    def expect(self, cwd: str | None) -> None:
        if cwd:
            self._add([self._projects.folder_for(cwd)])

    def newest(self) -> tuple[Path, Stamp] | None:
        self._add(self._projects.known_folders(self._name) or ())
        found = self._stamps()
        if len(found) < self._present:
            self._add(self._projects.search(self._name))
            found = self._stamps()
        self._present = len(found)
        return max(found, key=_modified_at, default=None)

    def _add(self, folders: Iterable[str]) -> None:
        for folder in folders:
            place = os.path.join(folder, self._name)
            if place not in self.places:
                self.places[place] = Path(place)

    def _stamps(self) -> list[tuple[Path, Stamp]]:
        found = []
        for place, path in self.places.items():
            try:
                found.append((path, stamp_of(os.stat(place))))
            except OSError:
                continue
        return found


def _modified_at(found: tuple[Path, Stamp]) -> int:
    _, (_, _, modified_ns, _) = found
    return modified_ns
