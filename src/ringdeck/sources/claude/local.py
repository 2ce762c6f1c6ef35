"""The sessions in one of this machine's Claude Code config folders."""

import math
from collections import Counter
from pathlib import Path

from ringdeck.base.watched import Tripwire
from ringdeck.config.values import Config
from ringdeck.gauge.table import Table
from ringdeck.model.problems import Problem
from ringdeck.model.report import MAX_SESSIONS
from ringdeck.model.session import Session
from ringdeck.sources.claude.sessions.roster import Roster
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.projects import Projects

# For a transcript that turns up in an unexpected folder. One that moves is looked for at once.
SEARCH_PROJECTS = 4.0


class LocalSessions:
    def __init__(self, claude_dir: Path) -> None:
        self.roster = Roster(claude_dir)
        self._projects = Projects(claude_dir)
        self._searched_at = -math.inf
        self._tripwire = Tripwire()
        self._trackers: dict[object, Tracker] = {}
        self.sessions: dict[Tracker, Session] = {}

    @property
    def left_out(self) -> int:
        return len(self.roster.entries) - len(self._trackers)

    @property
    def problems(self) -> list[Problem]:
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
        self._projects.changed = self._changed_folders(now) if sweep else []
        self._follow_roster()
        transcripts = (place for tracker in self._trackers.values() for place in tracker.live_paths)
        self._tripwire.watch([*self.roster.registry.paths, *transcripts])
        self.sessions = {tracker: tracker.session(config, calibrated) for tracker in self._trackers.values()}
        return True

    def _changed_folders(self, now: float) -> list[str]:
        if not self._trackers or now - self._searched_at < SEARCH_PROJECTS:
            return []
        self._searched_at = now
        return self._projects.changed_folders()

    def _follow_roster(self) -> None:
        entries = self.roster.entries[:MAX_SESSIONS]
        users = Counter(entry.session_id for entry in entries if entry.is_interactive)
        before, self._trackers = self._trackers, {}
        for entry in entries:
            key = entry.pid or entry.session_id
            tracker = before.get(key)
            # Two start times mean a new process with the old one's pid. A listed row has none.
            if tracker is None or len({tracker.entry.proc_start, entry.proc_start} - {None}) > 1:
                tracker = Tracker(self.roster.claude_dir, self._projects, entry)
            tracker.refresh(entry, shared=entry.is_interactive and users[entry.session_id] > 1)
            self._trackers[key] = tracker
