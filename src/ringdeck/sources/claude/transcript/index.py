"""Where the live sessions' transcripts are, from one pass over the project folders for them all."""

import math
import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct, field

from ringdeck.base.watched import SETTLED_AFTER
from ringdeck.sources.claude.transcript.projects import Projects

# For a transcript that turns up in an unexpected folder. A new folder, or a move, is seen at once.
_WHILE_ANY_IS_MISSING = 3.8
_WHEN_ALL_ARE_FOUND = 60.0
_STUCK_AFTER = 0.25
_MOST_STUCK = 16


class _Findings(Struct, frozen=True):
    began_at: float = -math.inf
    names: frozenset[str] = frozenset()  # that were looked for
    folders_of: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # Each folder's modification time, and which of the names it held then.
    contents: dict[str, tuple[int, tuple[str, ...]]] = field(default_factory=dict)


class _Scan:
    """Where one pass is, and since when."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.since = math.inf


class ProjectIndex(Projects):
    """A pass that sticks in a folder is left there, and later ones go round that folder."""

    def __init__(self, claude_dir: Path, submit: Callable[[Callable[[], None]], None]) -> None:
        super().__init__(claude_dir)
        self.wanted: frozenset[str] = frozenset()
        self.scan_from = -math.inf  # a pass that began earlier will not do
        self._root_modified: int | None = None
        self._submit = submit
        self._findings = _Findings()
        self._scans: list[_Scan] = []
        self._has_news = False

    @property
    def is_scanning(self) -> bool:
        return bool(self._scans) and len(self._stuck_in()) < len(self._scans)

    @property
    def is_current(self) -> bool:
        """As far as it can be."""
        findings = self._findings
        is_fresh = findings.began_at >= self.scan_from and self.wanted <= findings.names
        return is_fresh or not self.wanted or len(self._stuck_in()) >= _MOST_STUCK

    def has_looked_for(self, name: str) -> bool:
        """Or is not worth waiting for, with several folders stuck."""
        return name in self._findings.names or len(self._stuck_in()) > 1

    def known_folders(self, name: str) -> tuple[str, ...] | None:
        return self._findings.folders_of.get(name, ()) if name in self.wanted else None

    def folders(self) -> list[str]:
        stuck_in = self._stuck_in()
        if str(self.root) in stuck_in:
            return []
        return [folder for folder in super().folders() if folder not in stuck_in]

    def note_root(self, modified: int | None, now: float) -> None:
        if modified != self._root_modified:
            self._root_modified = modified
            self.scan_from = now

    def take_news(self) -> bool:
        if has_news := self._has_news:
            self._has_news = False
        return has_news

    def step(self, now: float) -> float:
        """Starts a pass if one is due, and touches no file itself. Returns the seconds to its next step."""
        findings = self._findings
        every = _WHEN_ALL_ARE_FOUND if self.wanted <= findings.folders_of.keys() else _WHILE_ANY_IS_MISSING
        wait = findings.began_at + every - now if self.wanted else math.inf
        if (wait <= 0 or not self.is_current) and not self.is_scanning and len(self._scans) < _MOST_STUCK:
            scan = _Scan(str(self.root))
            self._scans.append(scan)
            self._submit(lambda: self._run(scan))
        if self.is_scanning:
            return _STUCK_AFTER / 4
        return wait if wait > 0 else every

    def _stuck_in(self) -> list[str]:
        long_ago = time.monotonic() - _STUCK_AFTER
        return [scan.folder for scan in tuple(self._scans) if scan.since < long_ago]

    def _run(self, scan: _Scan) -> None:
        try:
            findings = self._scan(scan)
            before = self._findings
            if findings.began_at >= before.began_at:
                self._findings = findings
                self._has_news |= (findings.names, findings.folders_of) != (before.names, before.folders_of)
        finally:
            self._scans.remove(scan)

    def _scan(self, scan: _Scan) -> _Findings:
        began_at = scan.since = time.monotonic()
        names = self.wanted
        unchanged = self._findings.contents if names <= self._findings.names else {}
        settled_before = (time.time() - SETTLED_AFTER) * 1e9
        contents = {}
        folders_of: dict[str, tuple[str, ...]] = {}
        for folder in self.folders():
            scan.since = time.monotonic()
            scan.folder = folder
            try:
                modified = os.stat(folder).st_mtime_ns  # on Windows, st_ctime is when it was created
                seen = unchanged.get(folder)
                if seen is None or seen[0] != modified:
                    seen = (modified, _among(os.listdir(folder), names))
            except OSError:
                continue
            if modified < settled_before:
                contents[folder] = seen
            for name in seen[1]:
                folders_of[name] = (*folders_of.get(name, ()), folder)
        return _Findings(began_at, names, folders_of, contents)


def _among(files: Iterable[str], names: frozenset[str]) -> tuple[str, ...]:
    return tuple(names.intersection(files))
