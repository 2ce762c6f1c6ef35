"""Which sessions exist in one config folder.

`claude agents --json` admits a session, but costs a quarter of a CPU second. So it runs when the registry
shows one coming or going, and the registry keeps the admitted ones current. It can leave out a live session,
so it never removes one that still has its process and its registry file.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from ringdeck.model.problems import Problem
from ringdeck.sources.claude.sessions.agents import AgentsRunner, AgentsSchedule
from ringdeck.sources.claude.sessions.liveness import Processes
from ringdeck.sources.claude.sessions.registry import Entry, Registry
from ringdeck.sources.polling.follower import Follower


class SessionList(Struct, frozen=True, kw_only=True):
    real_path: str
    admitted: tuple[Entry, ...]  # oldest first
    candidates: tuple[Entry, ...]  # registered, but not listed yet
    parked: tuple[Entry, ...]  # terminals whose session has become a job
    problems: tuple[Problem, ...]
    # How many listings have come, and how many it takes to cover the registry as it is now.
    listings: int
    listings_needed: int
    has_listed: bool
    listed_at: float  # when the newest was asked for, in Unix seconds

    @property
    def live(self) -> tuple[Entry, ...]:
        return self.admitted + self.candidates


class SessionFinder(Follower[SessionList]):
    def __init__(
        self, claude_dir: Path, is_extra: bool, stir: Callable[[Follower[SessionList]], None]
    ) -> None:
        super().__init__(str(claude_dir))
        self._claude_dir = claude_dir
        self._registry = Registry(claude_dir)
        self._processes = Processes()
        self._listings = AgentsSchedule(AgentsRunner(claude_dir, is_extra, lambda: stir(self)))
        self._admitted: set[int | None] = set()

    def close(self) -> None:
        self._listings.lister.close()

    def live_paths(self) -> list[Path]:
        return self._registry.paths

    def folders_to_watch(self, live_paths: list[Path]) -> Iterable[Path]:
        return [self._registry.folder]

    def look(self, now: float, thorough: bool) -> bool:
        if thorough:
            self._processes.check(now)
        return super().look(now, thorough)

    def is_due(self, now: float) -> bool:
        self._processes.glance(now)
        return self._listings.is_due(now) or not self._registry.is_sound or self._processes.any_has_ended

    def read(self, now: float) -> SessionList:
        self._registry.refresh(now)
        listings = self._listings
        listings.collect(now)
        on_file = self._registry.entries
        pids = {entry.pid for entry in on_file}
        rows = [row for row in listings.newest.rows or () if row.pid not in pids]
        running, unregistered = self._processes.alive(on_file, rows)
        registered = [entry for entry in running if not (entry.spare or entry.parked_job_id)]
        self._admitted = {
            entry.pid for entry in registered if entry.pid in self._admitted or listings.admits(entry)
        }
        admitted = _once_each([*(each for each in registered if each.pid in self._admitted), *unregistered])
        candidates = [entry for entry in registered if entry.pid not in self._admitted]
        listings.plan(now, registered, candidates, unregistered)
        return SessionList(
            real_path=self.value.real_path if self.value else os.path.realpath(self._claude_dir),
            admitted=tuple(sorted(admitted, key=by_age)),
            candidates=tuple(sorted(candidates, key=by_age)),
            parked=tuple(entry for entry in running if entry.parked_job_id),
            problems=(*filter(None, [listings.newest.problem]), *self._registry.problems),
            listings=listings.count,
            listings_needed=listings.needed,
            has_listed=listings.has_listed,
            listed_at=listings.listed_at,
        )


def by_age(entry: Entry) -> tuple[float, int]:
    return entry.started_at or 0, entry.pid or 0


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
    return list({entry.process: entry for entry in kept}.values())
