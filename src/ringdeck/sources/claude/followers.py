"""A config folder has a follower for each session, one for the measured models, and one for plan usage."""

import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from ringdeck.base.watched import Watched
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence
from ringdeck.gauge.resolver import resolve
from ringdeck.gauge.table import Table
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.session import Session
from ringdeck.sources.claude.describe import describe
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.launch import launch_of
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.activity import Activity
from ringdeck.sources.claude.transcript.projects import Projects
from ringdeck.sources.polling.follower import Follower
from ringdeck.state.calibrated import calibrated_table
from ringdeck.state.usage import UsageSample, load_usage, usage_key, usage_path

_STATE_FOLDER = "ringdeck's state folder"


class SessionInputs(Struct, frozen=True):
    """All that a session's reading depends on, but for its own files."""

    entry: Entry
    shared: bool
    transcript_folders: tuple[str, ...] | None
    config: Config
    calibrated: Table | None


class SessionResult(Struct, frozen=True, kw_only=True):
    """A session, and what lies behind it."""

    session: Session
    entry: Entry
    evidence: Evidence
    problems: tuple[Problem, ...] = ()
    transcript: Path | None = None
    # The ids of the job that it has moved to, and of the session that it is the job of.
    continued_in: str | None = None
    copied_from: str | None = None


class SessionFollower(Follower[SessionResult]):
    def __init__(self, claude_dir: Path, projects: Projects, entry: Entry) -> None:
        super().__init__(f"{_unread(claude_dir, entry).name} (pid {entry.pid or 'none'})")
        self.entry = entry
        self.given: SessionInputs | None = None
        self._claude_dir = claude_dir
        self._projects = projects
        self._tracker: Tracker | None = None
        self._copied_from: str | None = None
        self._read_for: SessionInputs | None = None

    def live_paths(self) -> list[Path]:
        return self._tracker.live_paths if self._tracker else []

    def slow_paths(self) -> list[Path]:
        return self._tracker.slow_paths if self._tracker else []

    def is_due(self, now: float) -> bool:
        # An error, such as too many open files, can end with no change to the file.
        return self.given is not self._read_for or bool(self.value and self.value.problems)

    def read(self, now: float) -> SessionResult:
        given = self._read_for = self.given
        assert given
        tracker = self._tracker
        # Two start times mean a new process with the old one's pid. A listed row has none.
        if tracker is None or len({tracker.entry.proc_start, given.entry.proc_start} - {None}) > 1:
            tracker = self._tracker = Tracker(self._claude_dir, self._projects, given.entry)
            if given.entry.is_background:
                self._copied_from = launch_of(self._claude_dir, given.entry, {}).copied_id
        tracker.refresh(given.entry, given.shared)
        return SessionResult(
            session=tracker.session(given.config, given.calibrated),
            entry=given.entry,
            evidence=tracker.evidence(),
            problems=tuple(tracker.problems),
            transcript=tracker.path,
            continued_in=tracker.continued_in,
            copied_from=self._copied_from,
        )

    def gone_stale(self, trouble: Problem) -> SessionResult:
        """What to show while it cannot be read, also if it never has been."""
        entry = self.entry
        session = self.value.session if self.value else _unread(self._claude_dir, entry)
        stale = session.gone_stale(Note.NOT_ANSWERING)
        return SessionResult(session=stale, entry=entry, evidence=_no_evidence(entry), problems=(trouble,))


def _unread(claude_dir: Path, entry: Entry) -> Session:
    return describe(claude_dir, entry, Activity(), resolve(_no_evidence(entry), None))


def _no_evidence(entry: Entry) -> Evidence:
    return Evidence(session_id=entry.session_id)


class FolderTime(Follower[int]):
    """When a folder last gained or lost an entry; 0 if it is not there."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder

    def live_paths(self) -> list[Path]:
        return [self._folder]

    def folders_to_watch(self, live_paths: list[Path]) -> Iterable[Path]:
        return ()

    def read(self, now: float) -> int:
        try:
            return self._folder.stat().st_mtime_ns
        except OSError:
            return 0


class Calibrated(Struct, frozen=True):
    table: Table | None = None
    problems: tuple[Problem, ...] = ()


class CalibrationFollower(Follower[Calibrated]):
    def __init__(self) -> None:
        super().__init__(_STATE_FOLDER)
        self._file: Watched[Table] | None = None

    def live_paths(self) -> list[Path]:
        return [self._file.path] if self._file else []

    def folders_to_watch(self, live_paths: list[Path]) -> Iterable[Path]:
        return ()

    def read(self, now: float) -> Calibrated:
        file = self._file = self._file or calibrated_table()
        file.refresh()
        if file.error:
            return Calibrated(problems=(Problem(ProblemKind.IGNORED, str(file.path), file.error),))
        return Calibrated(file.value)


class UsageFollower(Follower[tuple[Usage, ...]]):
    """One value, or none if the folder's sessions have never reported any."""

    def __init__(self, claude_dir: Path) -> None:
        super().__init__(_STATE_FOLDER)
        self._claude_dir = claude_dir
        self._paths: list[Path] = []

    def live_paths(self) -> list[Path]:
        return self._paths

    def folders_to_watch(self, live_paths: list[Path]) -> Iterable[Path]:
        return ()

    def is_due(self, now: float) -> bool:
        windows = (window for usage in self.value or () for window in (usage.five_hour, usage.seven_day))
        return any(window and window.resets_at <= time.time() for window in windows)

    def read(self, now: float) -> tuple[Usage, ...]:
        reader = UsageReader(self._claude_dir)
        usage = reader.read(time.time())
        self._paths = list(reader.paths)
        return (usage,) if usage else ()


class UsageReader:
    def __init__(self, claude_dir: Path) -> None:
        self._claude_dir = claude_dir
        self.paths = [usage_path()]

    def read(self, now: float) -> Usage | None:
        """None if no session of this config folder has ever reported any. `now` is the wall clock."""
        ledgers = load_usage().get(usage_key(self._claude_dir), {})
        best = {window: sample for window, ledger in ledgers.items() if (sample := ledger.best)}
        if not best:
            return None
        shown = [sample for sample in best.values() if sample.resets_at > now]
        return Usage(
            claude_dir=str(self._claude_dir),
            seen_at=int(min(sample.seen_at for sample in shown or best.values())),
            five_hour=_allowance(best.get("five_hour"), now),
            seven_day=_allowance(best.get("seven_day"), now),
        )


def _allowance(sample: UsageSample | None, now: float) -> Allowance | None:
    if sample is None or sample.resets_at <= now:
        return None
    return Allowance(pct_used=int(sample.pct + 0.5), resets_at=sample.resets_at, seen_at=int(sample.seen_at))
