"""The source for every agent but Claude Code. One that is absent costs no import and no thread."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ringdeck.base.files import state_folder
from ringdeck.model.report import Report
from ringdeck.polling.follower import Follower
from ringdeck.sources.source import CrashGuard, PolledSource, PollThread

if TYPE_CHECKING:
    from ringdeck.sources.codex.threads import CodexThreads
    from ringdeck.sources.status_files import StatusFiles


def codex_home() -> Path:
    return Path(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex")).absolute()


def status_folder() -> Path:
    return state_folder() / "agents"


class _FolderFinder(Follower[frozenset[Path]]):
    """Waits for some folders to exist. Its value is those that have been found."""

    def __init__(self, *folders: Path) -> None:
        super().__init__(" or ".join(map(str, folders)))
        self._folders = folders

    def paths(self) -> list[Path]:
        return [folder for folder in self._folders if folder not in (self.value or ())]

    def read(self, now: float) -> frozenset[Path]:
        return frozenset(filter(os.path.isdir, self.paths())).union(self.value or ())


class OtherAgents(PolledSource):
    """Reports the sessions of Codex and of status files, each from when its folder exists."""

    def __init__(self, thread: PollThread, wake: Callable[[], None] | None) -> None:
        super().__init__(thread, wake)
        self._may_connect = False  # the caller's to set
        self._codex_home = codex_home()
        self._status_folder = status_folder()
        self._finder = _FolderFinder(self._codex_home, self._status_folder)
        self._codex: CodexThreads | None = None
        self._status_files: StatusFiles | None = None
        self._codex_guard = CrashGuard("Codex")
        self._files_guard = CrashGuard("status file")
        self._is_all_read = False
        self._has_listed = False
        thread.add(self)

    @property
    def are_absent(self) -> bool:
        """Say whether the first look is over, and no other agent has been found."""
        return self._has_listed and not self._finder.value

    def allow_codex_daemon(self, is_allowed: bool) -> None:
        self._may_connect = is_allowed
        self.rebuild_soon()

    def build_report(self, now: float) -> Report:
        self._start_what_was_found()
        failing = self.poller.problems
        followers: list[Follower[Any]] = [self._finder]
        report = Report()
        if self._codex:
            report = self._codex_guard.report_from(partial(self._codex.report, failing, self._may_connect))
            followers += self._codex.followers
        if self._status_files:
            files = self._files_guard.report_from(partial(self._status_files.report, failing))
            report = replace(
                report, sessions=report.sessions + files.sessions, problems=report.problems + files.problems
            )
            followers += self._status_files.followers
        self.poller.follow(followers, owner=self)
        unread = [follower for follower in followers if follower.value is None and follower not in failing]
        self._is_all_read = report.has_listed and not unread
        self._has_listed |= self._is_all_read
        problems = [failing[follower] for follower in followers if follower in failing]
        return replace(report, problems=(*problems, *report.problems), has_listed=self._has_listed)

    def is_complete(self, since: float) -> bool:
        return self._is_all_read

    def stop_reading(self) -> None:
        if self._codex:
            self._codex.close()

    def _start_what_was_found(self) -> None:
        found = self._finder.value or ()
        if self._codex is None and self._codex_home in found:
            from ringdeck.sources.codex.threads import CodexThreads

            self._codex = CodexThreads(self._codex_home, self.rebuild_soon)
        if self._status_files is None and self._status_folder in found:
            from ringdeck.sources.status_files import StatusFiles

            self._status_files = StatusFiles(self._status_folder)
