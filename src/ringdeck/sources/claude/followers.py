"""A config folder has a follower for each session, and one for what ringdeck's state folder says of it."""

import math
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.deadline import folder_answers
from ringdeck.gauge.evidence import Evidence
from ringdeck.gauge.models import Table
from ringdeck.gauge.resolver import resolve
from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Problem, ProblemKind, Usage
from ringdeck.model.session import Session, SessionKey
from ringdeck.polling.follower import Follower
from ringdeck.sources.claude.describe import WAKEUP_OVERDUE, describe_session
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.activity import Activity
from ringdeck.sources.claude.transcript.projects import Projects
from ringdeck.state.calibrated import calibrated_table
from ringdeck.state.usage import load_usage, usage_key, usage_path

# A state changes with the registry, and the transcript says the rest of it within this time.
_URGENT_FOR = 2.0


class SessionInputs(Struct, frozen=True):
    """All that a session's reading depends on, but for its own files."""

    entry: Entry
    shared: bool = False  # another process has the same session open
    project_contents: Mapping[str, str] | None = None
    calibrated: Table | None = None
    has_left: bool = False  # it is no longer among the sessions


class SessionResult(Struct, frozen=True, kw_only=True):
    """A session as it was last read, with what lies behind it."""

    session: Session
    inputs: SessionInputs
    evidence: Evidence
    problems: tuple[Problem, ...] = ()
    transcript: Path | None = None
    # The ids of the job that it has moved to, and of the session that it is the job of.
    continued_in: str | None = None
    moved_from: str | None = None


class SessionFollower(Follower[SessionResult]):
    """Follows the files of one Claude Code process. The source's thread replaces `inputs` and `replaces`."""

    def __init__(self, claude_dir: Path, projects: Projects, entry: Entry) -> None:
        self.inputs = SessionInputs(entry)
        self.replaces: SessionKey | None = None
        self.entry_changed_at = -math.inf
        self._claude_dir = claude_dir
        self._projects = projects
        self._tracker: Tracker | None = None
        self._began_too_early = False  # with no transcript, and before the projects were listed
        super().__init__(f"{self._result_before_first_read().session.name} (pid {entry.pid or 'none'})")

    @property
    def is_current(self) -> bool:
        """Say whether it has been read since its inputs last changed."""
        return self.value is not None and self.value.inputs == self.inputs

    def paths(self) -> list[Path]:
        return self._tracker.all_paths if self._tracker else []

    def folders_to_watch(self) -> Iterable[Path]:
        return [path.parent for path in self._tracker.conversation.paths] if self._tracker else []

    def is_due(self, now: float) -> bool:
        if self.value is None or not self.is_current:
            return True
        wakes_at = self.value.session.wakes_at
        # An error can end with no change to the file.
        return bool(self.value.problems or (wakes_at and time.time() >= wakes_at + WAKEUP_OVERDUE))

    def may_lag(self, now: float) -> bool:
        return now > self.entry_changed_at + _URGENT_FOR

    def read(self, now: float) -> SessionResult:
        inputs = self.inputs
        if self._tracker is None or self._must_start_over(self._tracker, inputs):
            self._tracker = Tracker(self._claude_dir, self._projects, inputs.entry)
            has_transcript = self._tracker.conversation.transcript.path is not None
            self._began_too_early = inputs.project_contents is None and not has_transcript
        tracker = self._tracker
        tracker.refresh(inputs.entry, inputs.shared)
        return SessionResult(
            session=tracker.session(inputs.calibrated),
            inputs=inputs,
            evidence=tracker.evidence(),
            problems=tuple(tracker.problems),
            transcript=tracker.conversation.transcript.path,
            continued_in=tracker.conversation.transcript.activity.continued_in,
            moved_from=tracker.moved_from,
        )

    def stale_result(self, problem: Problem) -> SessionResult:
        """Return what to show while the session cannot be read, also if it never has been."""
        result = self.value or self._result_before_first_read()
        return replace(result, session=result.session.gone_stale(Note.NOT_ANSWERING), problems=(problem,))

    def is_job_of(self, other: "SessionFollower") -> bool:
        """Say whether this is the background job in which another process's session goes on."""
        job, before = self.inputs.entry, other.inputs.entry
        moved_from = self.value.moved_from if self.value else None
        continued_in = other.value.continued_in if other.value else None
        has_its_id = before.parked_job_id is not None and before.parked_job_id in (job.job_id, job.id)
        is_named = before.session_id in (job.session_id, moved_from) or continued_in == job.session_id
        return job.is_background and (has_its_id or is_named)

    def _must_start_over(self, tracker: Tracker, inputs: SessionInputs) -> bool:
        """Say whether the tracker is an earlier process's, or was made before its folders could be read."""
        # A listed row has no start time.
        is_new_process = len({tracker.entry.proc_start, inputs.entry.proc_start} - {None}) > 1
        has_project_now = tracker.unread_project is not None and folder_answers(tracker.unread_project)
        return is_new_process or self._began_too_early or has_project_now

    def _result_before_first_read(self) -> SessionResult:
        evidence = Evidence(session_id=self.inputs.entry.session_id)
        session = describe_session(self._claude_dir, self.inputs.entry, Activity(), resolve(evidence))
        return SessionResult(session=session, inputs=self.inputs, evidence=evidence)


class StateFiles(Struct, frozen=True):
    calibrated: Table | None = None
    usage: Usage | None = None
    problems: tuple[Problem, ...] = ()


class StateFollower(Follower[StateFiles]):
    """Follows the measured models, and a config folder's plan usage."""

    def __init__(self, claude_dir: Path) -> None:
        super().__init__("ringdeck's state folder")
        self._claude_dir = claude_dir
        self._paths: list[Path] = []

    def paths(self) -> list[Path]:
        return self._paths

    def is_due(self, now: float) -> bool:
        usage = self.value.usage if self.value else None
        periods = (usage.five_hour, usage.seven_day) if usage else ()
        return any(period and period.resets_at <= time.time() for period in periods)

    def read(self, now: float) -> StateFiles:
        table = calibrated_table()
        self._paths = [table.path, usage_path()]
        problems = (Problem(ProblemKind.IGNORED, str(table.path), table.error),) if table.error else ()
        return StateFiles(table.value, read_usage(self._claude_dir, time.time()), problems)


def read_usage(claude_dir: Path, wall: float) -> Usage | None:
    """Return what a config folder's sessions have said of the plan, without the periods that are over."""
    ledgers = load_usage().get(usage_key(claude_dir), {})
    best = {period: sample for period, ledger in ledgers.items() if (sample := ledger.best)}
    if not best:
        return None
    running = {period: sample for period, sample in best.items() if sample.resets_at > wall}
    allowances = {
        period: Allowance(int(sample.pct + 0.5), sample.resets_at, int(sample.seen_at))
        for period, sample in running.items()
    }
    seen_at = int(min(sample.seen_at for sample in (running or best).values()))
    return Usage(str(claude_dir), seen_at, allowances.get("five_hour"), allowances.get("seven_day"))
