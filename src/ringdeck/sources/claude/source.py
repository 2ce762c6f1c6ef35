"""The source for one of this machine's Claude Code config folders."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.gauge.models import Table
from ringdeck.model.report import MAX_SESSIONS, Problem, Report, too_many_sessions
from ringdeck.sources.claude.followers import (
    SessionFollower,
    SessionInputs,
    SessionResult,
    StateFiles,
    StateFollower,
)
from ringdeck.sources.claude.sessions.finder import SessionFinder, SessionList, start_time_sort_key
from ringdeck.sources.claude.transcript.projects import ProjectIndex
from ringdeck.sources.source import PolledSource, PollThread


class FolderDetails(Struct, frozen=True):
    """What `doctor` and the Monitor want to know of a config folder beyond its report."""

    sessions: SessionList | None = None
    results: tuple[SessionResult, ...] = ()
    problems: tuple[Problem, ...] = ()  # those that are no single session's


class ClaudeFolder(PolledSource):
    """Reports the sessions and the plan usage of one Claude Code config folder."""

    def __init__(self, path: Path, wake: Callable[[], None] | None) -> None:
        # With no `wake`, nobody is in a hurry for news.
        super().__init__(PollThread(tree=path / "projects" if wake else None), wake)
        self._path = path
        self.details = FolderDetails()
        self._finder: SessionFinder = SessionFinder(path, lambda: self.poller.request_poll(self._finder))
        self._state = StateFollower(path)
        self._index = ProjectIndex(path)
        self._common = (self._finder, self._state, self._index)
        self._followers: dict[int | str, SessionFollower] = {}  # by process, also those that have left
        self._followed_for: object = None
        self._shown: list[SessionFollower] = []
        self._has_unread = True
        self._has_listed = False
        self.thread.add(self)

    def build_report(self, now: float) -> Report:
        failing = self.poller.problems
        sessions = self._finder.value
        state = self._state.value or StateFiles()
        problems = [*(failing[follower] for follower in self._common if follower in failing), *state.problems]
        results: tuple[SessionResult, ...] = ()
        if sessions:
            self._update_followers(sessions, state.calibrated, now)
            self._choose_shown(sessions)
            results = tuple(filter(None, map(self._result_of, self._shown)))
            problems += [*sessions.problems, *too_many_sessions(len(sessions.admitted))]
        self._index.is_any_missing = any(result.transcript is None for result in results)
        self.poller.follow([*self._common, *self._followers.values()])
        self._has_listed |= self._finder in failing or bool(
            sessions and sessions.has_listed and not self._has_unread
        )
        self.details = FolderDetails(sessions, results, tuple(dict.fromkeys(problems)))
        return Report(
            sessions=tuple(result.session for result in results),
            problems=(*problems, *(problem for result in results for problem in result.problems)),
            usage=(state.usage,) if state.usage and self._state not in failing else (),
            has_listed=self._has_listed,
        )

    def is_complete(self, since: float) -> bool:
        sessions = self.details.sessions
        failing = self.poller.problems
        if self._finder in failing:
            return True
        if not (sessions and self._has_listed and (sessions.is_up_to_date or sessions.asked_at >= since)):
            return False
        current = {result.inputs.entry.process: result.inputs for result in self.details.results}
        return not self._has_unread and all(
            follower.inputs == current.get(follower.inputs.entry.process) or follower in failing
            for follower in self._shown
        )

    def stop_reading(self) -> None:
        self._finder.close()

    def _update_followers(self, sessions: SessionList, calibrated: Table | None, now: float) -> None:
        """Give each session a follower and its inputs. One is read while it waits to be listed."""
        contents = self._index.value
        if self._followed_for == (sessions, calibrated, contents):
            return
        self._followed_for = (sessions, calibrated, contents)
        entries = sessions.live[:MAX_SESSIONS]
        users = Counter(entry.session_id for entry in entries if entry.is_interactive)
        projects = self._index.projects
        before = self._followers
        self._followers = {}
        for entry in entries:
            follower = before.pop(entry.process, None) or SessionFollower(self._path, projects, entry)
            shared = entry.is_interactive and users[entry.session_id] > 1
            self._update_follower(follower, SessionInputs(entry, shared, contents, calibrated), now)
        # One that has left is read once more, since its last record may say where it went.
        parked = {entry.process: entry for entry in sessions.parked}
        for process, follower in before.items():
            if follower in self._shown:
                entry = parked.get(process, follower.inputs.entry)
                self._update_follower(follower, replace(follower.inputs, entry=entry, has_left=True), now)

    def _update_follower(self, follower: SessionFollower, inputs: SessionInputs, now: float) -> None:
        self._followers[inputs.entry.process] = follower
        if inputs.entry != follower.inputs.entry:
            follower.entry_changed_at = now
        if inputs != follower.inputs:
            follower.inputs = inputs
            self.poller.request_poll(follower)

    def _choose_shown(self, sessions: SessionList) -> None:
        """Show each listed session once it has been read, and one that has left until its job is there."""
        was_shown = set(self._shown)
        self._shown = []
        # Keys go to sessions as they come, so none comes before an older one.
        self._has_unread = self._index.value is None and self._index not in self.poller.problems
        for entry in sessions.admitted[:MAX_SESSIONS]:
            follower = self._followers[entry.process]
            if follower not in was_shown and not self._is_read(follower):
                self._has_unread = True
            elif follower in was_shown or not (self._has_unread or _is_still_moving(follower, was_shown)):
                self._shown.append(follower)
        for follower in [follower for follower in self._followers.values() if follower.inputs.has_left]:
            if self._awaits_job(follower, sessions):
                self._shown.append(follower)
                self._shown.sort(key=lambda follower: start_time_sort_key(follower.inputs.entry))
            else:
                del self._followers[follower.inputs.entry.process]

    def _awaits_job(self, leaver: SessionFollower, sessions: SessionList) -> bool:
        """Say whether a session that has left should keep its key for now, and hand it over if it can."""
        others = (follower for follower in self._followers.values() if not follower.inputs.has_left)
        job = next((follower for follower in others if follower.is_job_of(leaver)), None)
        if job and leaver.value and job in self._shown:
            job.replaces = leaver.value.session.key
            return False
        if not self._is_read(leaver):
            return True
        has_job = job or leaver.inputs.entry.parked_job_id or (leaver.value and leaver.value.continued_in)
        # Its leaving calls for a listing, and that has the job if there is one.
        return bool(has_job) and (self._has_unread or not sessions.is_up_to_date)

    def _is_read(self, follower: SessionFollower) -> bool:
        """Say whether there is a current result to show for a session, if only a stale one."""
        return follower.is_current or self._problem_of(follower) is not None

    def _problem_of(self, follower: SessionFollower) -> Problem | None:
        """Return why a session cannot be vouched for: its own files, or those that all sessions need."""
        failing = self.poller.problems
        return failing.get(self._finder) or failing.get(self._state) or failing.get(follower)

    def _result_of(self, follower: SessionFollower) -> SessionResult | None:
        problem = self._problem_of(follower)
        result = follower.stale_result(problem) if problem else follower.value
        if result and follower.replaces:
            return replace(result, session=replace(result.session, replaces=follower.replaces))
        return result


def _is_still_moving(job: SessionFollower, shown: set[SessionFollower]) -> bool:
    """Say whether a job has no process yet, and the session that it takes over from has not left."""
    staying = (follower for follower in shown if not follower.inputs.has_left)
    return job.inputs.entry.pid is None and any(map(job.is_job_of, staying))
