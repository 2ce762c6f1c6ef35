"""The source for one of this machine's Claude Code config folders.

Its own thread only decides and assembles. Every file is read by a follower, on a thread that may be lost.
"""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.workers import Worker
from ringdeck.config.values import Config
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.reading import Note
from ringdeck.model.report import MAX_SESSIONS, Report
from ringdeck.sources.claude.followers import (
    Calibrated,
    CalibrationFollower,
    FolderTime,
    SessionResult,
    UsageFollower,
)
from ringdeck.sources.claude.sessions.finder import SessionFinder, SessionList
from ringdeck.sources.claude.shown import ShownSessions
from ringdeck.sources.claude.transcript.index import ProjectIndex
from ringdeck.sources.polling.follower import Follower
from ringdeck.sources.polling.notifier import Notifier
from ringdeck.sources.polling.poller import Poller
from ringdeck.sources.source import too_many, wait_until
from ringdeck.state.snapshots import snapshot_folder

_WHILE_IN_FLUX = 0.25


class FolderView(Struct, frozen=True, kw_only=True):
    """The report, and what `doctor` and the Monitor want to know beyond it."""

    report: Report = Report(has_listed=False)
    roll: SessionList | None = None
    tracked: tuple[SessionResult, ...] = ()
    calibrated: Calibrated = Calibrated()
    problems: tuple[Problem, ...] = ()  # those that are no single session's
    rebuilds_asked: int = -1  # by the time that it was made


class ClaudeFolder:
    def __init__(self, path: Path, config: Config, wake: Callable[[], None] | None, is_extra: bool) -> None:
        """With no `wake`, nobody is in a hurry for news, and no file notifications are asked for."""
        self.path = path
        self.view = FolderView()
        self._config = config
        self._wake = wake
        self._rebuilds_asked = 0
        self._is_closed = False
        self._worker = Worker("sessions", self._step, last_step=self._stop_following)
        notifier = Notifier(path / "projects") if wake else None
        self._poller = Poller(self._worker.wake, notifier, replaced_in=snapshot_folder())
        self._index = ProjectIndex(path, self._poller.crew.submit)
        self._roster = SessionFinder(path, is_extra, self._poller.stir)
        self._calibration = CalibrationFollower()
        self._projects = FolderTime(self._index.root)
        self._usage = UsageFollower(path)
        self._sessions = ShownSessions(path, self._index, self._poller)
        self._poller.follow(self._common_followers)
        self._worker.start()

    def configure(self, config: Config) -> None:
        self._config = config
        self._ask_for_rebuild()

    def report(self, now: float) -> Report:
        return self.view.report

    def settle(self) -> None:
        """Each stage tells the next what to read. All that is read is as of this call, or later."""
        self._look_afresh(self._common_followers)
        needed = self._roster.value.listings_needed if self._roster.value else 0
        self._wait_until(lambda: self._has_listed(needed))
        self._rebuild_now()
        self._index.scan_from = time.monotonic()
        self._wait_until(lambda: self._index.is_current or self._roster in self._poller.troubles)
        self._rebuild_now()
        self._look_afresh(self._sessions.followers)
        self._rebuild_now()

    def close(self) -> None:
        self._is_closed = True
        self._worker.stop()

    @property
    def _common_followers(self) -> list[Follower[Any]]:
        return [self._roster, self._calibration, self._usage, self._projects]

    def _step(self) -> float:
        try:
            return self._keep_up(time.monotonic())
        except Exception as error:
            self._publish(self._crashed(error))
            raise

    def _keep_up(self, now: float) -> float:
        has_news = self._poller.take_news(now) | self._index.take_news()
        is_asked = self._rebuilds_asked > self.view.rebuilds_asked
        if has_news or self._sessions.is_in_flux or is_asked:
            self._publish(self._rebuild(now))
        pause = min(self._index.step(now), self._poller.step(now))
        return min(pause, _WHILE_IN_FLUX) if self._sessions.is_in_flux else pause

    def _rebuild(self, now: float) -> FolderView:
        rebuilds_asked = self._rebuilds_asked
        troubles = self._poller.troubles
        roll = self._roster.value
        calibrated = self._calibration.value
        common_trouble = troubles.get(self._roster) or troubles.get(self._calibration)
        problems = [troubles[follower] for follower in self._common_followers if follower in troubles]
        problems += calibrated.problems if calibrated else ()
        tracked: list[SessionResult] = []
        self._index.note_root(self._projects.value, now)
        if roll:
            self._sessions.update(roll, self._config, calibrated, now)
            tracked = self._sessions.shown(roll, common_trouble, now)
            problems += roll.problems
            problems += too_many(len(roll.admitted) - MAX_SESSIONS)
        self._poller.follow([*self._common_followers, *self._sessions.followers])
        is_complete = self._has_listed(0) and not self._sessions.has_unread
        report = Report(
            sessions=tuple(each.session for each in tracked),
            problems=(*problems, *(problem for each in tracked for problem in each.problems)),
            usage=() if self._usage in troubles else self._usage.value or (),
            has_listed=self.view.report.has_listed or (is_complete and roll is self._roster.value),
        )
        return FolderView(
            report=report,
            roll=roll,
            tracked=tuple(tracked),
            calibrated=calibrated or Calibrated(),
            problems=tuple(dict.fromkeys(problems)),
            rebuilds_asked=rebuilds_asked,
        )

    def _crashed(self, error: Exception) -> FolderView:
        problems = (Problem(ProblemKind.CRASHED, self._worker.name, type(error).__name__),)
        sessions = tuple(session.gone_stale(Note.NOT_ANSWERING) for session in self.view.report.sessions)
        return FolderView(report=Report(sessions, problems), problems=problems)

    def _publish(self, view: FolderView) -> None:
        before = self.view
        is_same = view.report == before.report
        self.view = replace(view, report=before.report) if is_same else view
        if self._wake and not is_same:
            self._wake()

    def _stop_following(self) -> None:
        self._poller.close()
        self._roster.close()

    def _has_listed(self, listings: int) -> bool:
        """Or is not worth waiting for."""
        roll = self._roster.value
        return self._roster in self._poller.troubles or bool(
            roll and roll.has_listed and roll.listings >= listings
        )

    def _ask_for_rebuild(self) -> None:
        self._rebuilds_asked += 1
        self._worker.wake()

    def _rebuild_now(self) -> None:
        self._ask_for_rebuild()
        self._wait_until(lambda: self.view.rebuilds_asked >= self._rebuilds_asked)

    def _look_afresh(self, followers: Sequence[Follower[Any]]) -> None:
        since = time.monotonic()
        for follower in followers:
            self._poller.stir(follower, thorough=True)
        self._wait_until(lambda: all(self._poller.has_looked(follower, since) for follower in followers))

    def _wait_until(self, holds: Callable[[], bool]) -> None:
        self._worker.wake()
        wait_until(lambda: holds() or self._worker.crash is not None or self._is_closed)
