"""Which sessions exist in one config folder.

`claude agents --json` decides, but costs a quarter of a CPU second. So it runs only when the registry
shows a session coming or going, and in between the registry keeps the listed sessions current.
"""

import math
import threading
from pathlib import Path

from msgspec import Struct

from ringdeck.base.errors import Failure
from ringdeck.base.processes import birth_of
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.sources.claude.sessions.agents import NotInstalled, list_agents
from ringdeck.sources.claude.sessions.liveness import registered_birth
from ringdeck.sources.claude.sessions.registry import Entry, Registry

AFTER_CHANGE = 2.0
WHILE_UNREGISTERED = 5.0
WHEN_QUIET = 120.0


class _Listing(Struct, frozen=True):
    rows: list[Entry] | None = None  # None: go on from the registry
    problem: Problem | None = None


class Roster:
    def __init__(self, claude_dir: Path) -> None:
        self.claude_dir = claude_dir
        self.entries: list[Entry] = []
        # Also the sessions that have registered but are not listed yet.
        self.known: list[Entry] = []
        self.problems: list[Problem] = []
        self.registry = Registry(claude_dir)
        self._births: dict[tuple[int, object], str | None] = {}
        self._registered: frozenset[tuple[int | None, str]] = frozenset()
        self._asked_about = self._registered
        self._asked_at, self._interval, self._failures = -math.inf, WHEN_QUIET, 0
        self._runner: threading.Thread | None = None
        # The runner's only effect is to replace `_answer`.
        self._answer = self._listing = _Listing()

    @property
    def has_listed(self) -> bool:
        return self._listing != _Listing()

    @property
    def asking(self) -> bool:
        return bool(self._runner and self._runner.is_alive()) or self._answer is not self._listing

    def refresh(self, now: float, sweep: bool, files_changed: bool = True) -> bool:
        """Whether `entries` or `problems` may have changed. A sweep also checks that the processes live."""
        changed = (files_changed or not self.registry.is_sound) and self.registry.refresh(now)
        if self._answer is not self._listing:
            self._listing, changed = self._answer, True
            self._failures = self._failures + 1 if self._listing.rows is None else 0
        for key, birth in self._births.items() if sweep else ():
            if birth and birth != birth_of(key[0]):
                self._births[key], changed = None, True
        if changed:
            self._join()
        interval = self._interval if self._registered == self._asked_about else AFTER_CHANGE
        if now - self._asked_at >= interval and not self.asking:
            self._asked_at, self._asked_about = now, self._registered
            self._runner = threading.Thread(target=self._ask, name="claude agents", daemon=True)
            self._runner.start()
        return changed

    def _ask(self) -> None:
        try:
            rows, unreadable = list_agents(self.claude_dir)
            problem = Problem(ProblemKind.UNREADABLE_ROWS, str(unreadable))
            self._answer = _Listing(rows, problem if unreadable else None)
        except NotInstalled:
            self._answer = _Listing(None, Problem(ProblemKind.NO_CLAUDE))
        except Failure as failure:
            self._answer = _Listing(None, Problem(ProblemKind.NO_LISTING, cause=str(failure)))

    def _join(self) -> None:
        known, self._births = self._births, {}

        def lives(entry: Entry, listed: bool = False) -> bool:
            key = entry.pid or 0, (entry.proc_start, entry.started_at, listed)
            self._births[key] = known[key] if key in known else registered_birth(entry, listed=listed)
            return self._births[key] is not None

        on_file = self.registry.entries
        live = {entry.pid: entry for entry in on_file if lives(entry)}
        self._registered = frozenset((entry.pid, entry.session_id) for entry in live.values())
        if self._listing.rows is None:
            entries = list(live.values())
            self._interval = min(WHEN_QUIET, AFTER_CHANGE * 2 ** min(self._failures, 6))
        else:
            pids = {entry.pid for entry in on_file}
            unregistered = [
                row for row in self._listing.rows if row.pid not in pids and (not row.pid or lives(row, True))
            ]
            listed = {row.pid for row in self._listing.rows}
            entries = [entry for entry in live.values() if entry.pid in listed] + unregistered
            self._interval = WHILE_UNREGISTERED if unregistered else WHEN_QUIET
        self.entries = sorted(_once_each(entries), key=lambda entry: (entry.started_at or 0, entry.pid or 0))
        self.known = [*live.values(), *entries]
        self.problems = [*filter(None, [self._listing.problem]), *self.registry.problems]


def _once_each(entries: list[Entry]) -> list[Entry]:
    """A session that moved to the background is listed twice. The job is the one that carries on."""
    running = {entry.session_id for entry in entries if entry.pid}
    jobs = {entry.session_id for entry in entries if entry.pid and entry.is_background}
    kept = (
        entry
        for entry in entries
        if (entry.pid or entry.session_id not in running)
        and (entry.is_background or entry.session_id not in jobs)
    )
    return list({entry.pid or entry.session_id: entry for entry in kept}.values())
