"""The sessions in one of this machine's Claude Code config folders."""

import math
from collections import Counter
from pathlib import Path

from ringdeck.base.watched import Tripwire
from ringdeck.claude.payload import snapshot_folder
from ringdeck.claude.projects import Projects
from ringdeck.claude.roster import Roster
from ringdeck.config.values import Config
from ringdeck.gauge.table import Table
from ringdeck.gauge.values import MAX_SESSIONS, Session
from ringdeck.monitor.tracker import Tracker

# For a transcript that turns up in an unexpected folder. One that moves is looked for at once.
SEARCH_PROJECTS = 4.0


class LocalSessions:
    def __init__(self, claude_dir: Path) -> None:
        self.roster = Roster(claude_dir)
        self._projects = Projects(claude_dir)
        self._searched_at = -math.inf
        self._snapshots, self._tripwire = snapshot_folder(), Tripwire()
        self._trackers: dict[object, Tracker] = {}
        self.sessions: dict[Tracker, Session] = {}

    @property
    def left_out(self) -> int:
        return len(self.roster.entries) - len(self._trackers)

    @property
    def problems(self) -> list[str]:
        return [
            *self.roster.problems,
            *(problem for tracker in self.sessions for problem in tracker.problems),
        ]

    def poll(self, now: float, sweep: bool, config: Config, calibrated: Table | None, redo: bool) -> bool:
        """Whether anything changed. `redo` resolves every session again, for a new config or table."""
        stirred = self._tripwire.is_tripped(now)
        changed = self.roster.refresh(now, sweep, stirred)
        if not (stirred or changed or sweep or redo):
            return False
        touched = self._follow_roster() if changed else set()
        folders = self._changed_folders(now) if sweep else []
        stirred = stirred or changed or bool(folders)
        for tracker in self._trackers.values():
            swept = sweep and tracker.sweep(folders)
            if ((stirred or tracker.error) and tracker.refresh()) or swept or redo:
                touched.add(tracker)
        if stirred:
            transcripts = (place for tracker in self._trackers.values() for place in tracker.places)
            self._tripwire.watch([self._snapshots, *self.roster.registry.paths, *transcripts])
        if changed or touched:
            self.sessions = {
                tracker: tracker.session(config, calibrated) if tracker in touched else self.sessions[tracker]
                for tracker in self._trackers.values()
            }
        return changed or bool(touched)

    def _changed_folders(self, now: float) -> list[str]:
        if not self._trackers or now - self._searched_at < SEARCH_PROJECTS:
            return []
        self._searched_at = now
        return self._projects.changed_folders()

    def _follow_roster(self) -> set[Tracker]:
        entries = self.roster.entries[:MAX_SESSIONS]
        users = Counter(entry.session_id for entry in entries if entry.is_interactive)
        before, self._trackers = self._trackers, {}
        touched = set()
        for entry in entries:
            key = entry.pid or entry.session_id
            tracker = before.get(key)
            # Two start times mean a new process with the old one's pid. A listed row has none.
            if tracker is None or len({tracker.entry.proc_start, entry.proc_start} - {None}) > 1:
                tracker = Tracker(self.roster.claude_dir, self._projects, entry)
                touched.add(tracker)
            if tracker.follow(entry, shared=entry.is_interactive and users[entry.session_id] > 1):
                touched.add(tracker)
            self._trackers[key] = tracker
        return touched
