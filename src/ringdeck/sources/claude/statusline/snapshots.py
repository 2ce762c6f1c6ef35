"""Reads the snapshots that the status line saves, and removes those of ended sessions."""

import contextlib
import os
from collections.abc import Collection
from functools import partial
from pathlib import Path

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small
from ringdeck.base.watched import Watched
from ringdeck.gauge.evidence import Snapshot
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.statusline.store import snapshot_folder, snapshot_path


class SessionSnapshot:
    def __init__(self, entry: Entry) -> None:
        self._started = (entry.started_at or 0) / 1000
        self._files = [
            Watched(snapshot_path(entry.session_id, pid), partial(decode, shape=Snapshot))
            for pid in dict.fromkeys([entry.pid, None])
        ]

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self._files]

    def refresh(self) -> bool:
        return bool([file for file in self._files if file.refresh()])

    def newest(self, shared: bool) -> Snapshot | None:
        """One from an earlier process does not count, nor one that may be the other's in a shared session."""
        saved = (file.value for file in (self._files[:1] if shared else self._files))
        current = (snapshot for snapshot in saved if snapshot and snapshot.saved_at >= self._started)
        return max(current, key=lambda snapshot: snapshot.saved_at, default=None)


def remove_ended(claude_dirs: Collection[Path], live: Collection[Entry], saved_before: float) -> None:
    """Another config folder's sessions are not known here, so their snapshots stay."""
    wanted = {snapshot_path(entry.session_id, pid).name for entry in live for pid in (entry.pid, None)}
    watched = {os.path.realpath(folder) for folder in claude_dirs}
    for path in snapshot_folder().glob("*.json"):
        with contextlib.suppress(OSError, ValueError):
            if path.name not in wanted:
                snapshot = decode(read_small(path), Snapshot)
                ours = snapshot.claude_dir is None or os.path.realpath(snapshot.claude_dir) in watched
                if ours and snapshot.saved_at < saved_before:
                    path.unlink()
