"""The sessions that exist in one config folder.

`claude agents --json` admits a session, but costs a quarter of a CPU second. So it runs when the registry
shows one coming or going, and the registry keeps the admitted ones current. It can leave out a live session,
so it never removes one that still has its process and its registry file.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from ringdeck.model.report import Problem
from ringdeck.polling.follower import Follower
from ringdeck.sources.claude.sessions.agents import AgentsSchedule
from ringdeck.sources.claude.sessions.registry import Entry, LivenessChecker, Registry


class SessionList(Struct, frozen=True, kw_only=True):
    real_path: str
    admitted: tuple[Entry, ...]  # oldest first
    candidates: tuple[Entry, ...]  # registered, but not listed yet
    parked: tuple[Entry, ...]  # terminals whose session has become a job
    problems: tuple[Problem, ...]
    has_listed: bool
    is_up_to_date: bool  # no session has come or gone since the newest listing was asked for
    asked_at: float  # when that was

    @property
    def live(self) -> tuple[Entry, ...]:
        return self.admitted + self.candidates


class SessionFinder(Follower[SessionList]):
    """Joins the registry, the running processes and `claude agents --json` into a list of sessions."""

    def __init__(self, claude_dir: Path, on_listing: Callable[[], None]) -> None:
        super().__init__(str(claude_dir))
        self._claude_dir = claude_dir
        self._registry = Registry(claude_dir)
        self._liveness = LivenessChecker()
        self._schedule = AgentsSchedule(claude_dir, on_listing)
        self._admitted: set[int | None] = set()

    def close(self) -> None:
        self._schedule.worker.stop()

    def paths(self) -> list[Path]:
        return self._registry.paths

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._registry.folder]

    def is_due(self, now: float) -> bool:
        return self._schedule.is_due(now) or self._registry.has_errors or self._liveness.has_any_ended()

    def read(self, now: float) -> SessionList:
        self._registry.refresh(now)
        schedule = self._schedule
        schedule.collect_answer(now)
        listing = schedule.newest
        on_file = self._registry.entries
        pids = {entry.pid for entry in on_file}
        rows = [row for row in listing.rows or () if row.pid not in pids]
        running, unregistered = self._liveness.drop_ended(on_file, rows)
        registered = [entry for entry in running if not (entry.spare or entry.parked_job_id)]
        registered_pids = frozenset(entry.pid for entry in registered)
        if listing.rows is not None:
            self._admitted |= {row.pid for row in listing.rows}
        elif listing.problem:
            self._admitted |= registered_pids
        self._admitted &= registered_pids
        admitted = _without_doubles(
            [*(each for each in registered if each.pid in self._admitted), *unregistered]
        )
        candidates = [entry for entry in registered if entry.pid not in self._admitted]
        left_out = any(entry.pid in (listing.asked_about or ()) for entry in candidates)
        schedule.ask_if_due(now, registered_pids, left_out, {row.session_id for row in unregistered})
        return SessionList(
            real_path=self.value.real_path if self.value else os.path.realpath(self._claude_dir),
            admitted=tuple(sorted(admitted, key=start_time_sort_key)),
            candidates=tuple(sorted(candidates, key=start_time_sort_key)),
            parked=tuple(entry for entry in running if entry.parked_job_id),
            problems=(*filter(None, [listing.problem]), *self._registry.problems),
            has_listed=schedule.has_listed,
            is_up_to_date=listing.asked_about == registered_pids,
            asked_at=listing.asked_at,
        )


def start_time_sort_key(entry: Entry) -> tuple[float, int]:
    return entry.started_at or 0, entry.pid or 0


def _without_doubles(entries: list[Entry]) -> list[Entry]:
    """Keep one entry for a session that is listed twice after a move to the background: the job's."""
    running = {entry.session_id for entry in entries if entry.pid}
    jobs = {entry.session_id for entry in entries if entry.pid and entry.is_background}
    kept = (
        entry
        for entry in entries
        if (entry.pid or entry.session_id not in running)
        and (entry.is_background or entry.session_id not in jobs)
    )
    return list({entry.process: entry for entry in kept}.values())
