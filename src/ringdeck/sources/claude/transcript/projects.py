"""Where a session's transcript is, by its id: its folder's name is lossy, and changes on `/cd`."""

import contextlib
import math
import os
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from ringdeck.base.watched import MTIME_RESOLUTION, Stamp, stamp_of
from ringdeck.polling.follower import Follower

# These are for a transcript that turns up in an unexpected folder. A new folder is seen at the next poll.
_SCAN_WHILE_ANY_IS_MISSING = 3.8
_SCAN_WHEN_ALL_ARE_FOUND = 60.0


class Projects:
    """Finds files among the folders under `<claude_dir>/projects`."""

    def __init__(self, claude_dir: Path) -> None:
        self.root = claude_dir / "projects"
        # The names in each folder, joined by slashes to save memory. A ProjectIndex replaces it whole.
        self.contents: Mapping[str, str] | None = None

    def folder_for(self, cwd: str) -> str:
        """Return the folder in which a session of that working folder usually has its transcript."""
        return os.path.join(self.root, re.sub(r"[^A-Za-z0-9]", "-", cwd))

    def all_folders(self) -> list[str]:
        try:
            with os.scandir(self.root) as entries:
                return [entry.path for entry in entries]
        except OSError:
            return []

    def folders_with_file(self, name: str) -> list[str]:
        return [folder for folder in self.all_folders() if os.access(f"{folder}{os.sep}{name}", os.F_OK)]


class ProjectIndex(Follower[Mapping[str, str]]):
    """Lists the project folders once for all sessions, and again only those that have changed."""

    def __init__(self, claude_dir: Path) -> None:
        self.projects = Projects(claude_dir)
        self.projects.contents = {}
        super().__init__(str(self.projects.root))
        self.is_any_missing = False  # the source's thread sets it
        self._scanned_at = -math.inf
        self._modified: dict[str, int] = {}

    def paths(self) -> list[Path]:
        return [self.projects.root]

    def is_due(self, now: float) -> bool:
        interval = _SCAN_WHILE_ANY_IS_MISSING if self.is_any_missing else _SCAN_WHEN_ALL_ARE_FOUND
        return now > self._scanned_at + interval

    def read(self, now: float) -> Mapping[str, str]:
        self._scanned_at = now
        before = self.value or {}
        trusted_before = (time.time() - MTIME_RESOLUTION) * 1e9
        contents = {}
        modified = {}
        for folder in self.projects.all_folders():
            with contextlib.suppress(OSError):
                mtime = os.stat(folder).st_mtime_ns  # on Windows, st_ctime is when it was created
                is_same = self._modified.get(folder) == mtime
                contents[folder] = before[folder] if is_same else "/".join(os.listdir(folder))
                if mtime < trusted_before:
                    modified[folder] = mtime
        self._modified = modified
        if contents != self.projects.contents:
            self.projects.contents = contents
        return self.projects.contents


class TranscriptLocator:
    """Keeps the places where one transcript is, or is about to be. A `given` path is taken on trust."""

    def __init__(self, projects: Projects, session_id: str, cwd: str | None, given: Path | None) -> None:
        self.places: dict[str, Path] = {str(given): given} if given else {}
        self._projects = projects
        self._name = f"{session_id}.jsonl"
        self._searched: Mapping[str, str] | None = None
        self._copies = 0
        if not given:
            self.expect_in(cwd)
            if projects.contents is None:
                self._add_candidate_paths(projects.folders_with_file(self._name))

    def expect_in(self, cwd: str | None) -> None:
        """Also look where a session of that working folder would have its transcript."""
        if cwd:
            self._add_candidate_paths([self._projects.folder_for(cwd)])

    def newest_copy(self) -> tuple[Path, Stamp] | None:
        """Return the transcript's most recently written copy, with its stamp."""
        contents = self._projects.contents
        if contents and contents is not self._searched:
            self._searched = contents
            self._add_candidate_paths(folder for folder, names in contents.items() if self._name in names)
        found = self._existing_transcripts()
        if len(found) < self._copies:  # it has moved
            self._add_candidate_paths(self._projects.folders_with_file(self._name))
            found = self._existing_transcripts()
        self._copies = len(found)
        if not found:
            return None
        path = max(found, key=lambda path: found[path].st_mtime_ns)
        return path, stamp_of(found[path])

    def _add_candidate_paths(self, folders: Iterable[str]) -> None:
        for folder in folders:
            place = os.path.join(folder, self._name)
            if place not in self.places:
                self.places[place] = Path(place)

    def _existing_transcripts(self) -> dict[Path, os.stat_result]:
        found = {}
        for place, path in self.places.items():
            with contextlib.suppress(OSError):
                found[path] = os.stat(place)
        return found
