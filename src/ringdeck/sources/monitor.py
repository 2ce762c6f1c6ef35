"""Every session that the config asks for, as one Report."""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from ringdeck.config.ssh import IS_FAR_SIDE
from ringdeck.config.values import Config, Remote
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.report import MAX_SESSIONS, Report
from ringdeck.sources.claude.calibration.stored import calibrated_table
from ringdeck.sources.claude.folders import claude_dirs
from ringdeck.sources.claude.local import LocalSessions
from ringdeck.sources.claude.statusline.snapshots import remove_ended
from ringdeck.sources.remote.link import Link
from ringdeck.sources.remote.wire import too_many

POLL = 0.2
SWEEP = 1.0


class Monitor:
    def __init__(self, config: Config, wake: Callable[[], None] = lambda: None) -> None:
        """`wake` is called when there is a new report."""
        self.folders: dict[Path, LocalSessions] = {}
        self.links: dict[Remote, Link] = {}
        self.calibrated = calibrated_table()
        self._report = Report()
        self._heard: list[Report] = []
        self._swept_at = -math.inf
        self._tidied_for: set[tuple[int | None, str]] | None = None
        self.configure(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for link in self.links.values():
            link.close()

    def configure(self, config: Config) -> None:
        """Folders and links that the new config still names carry on undisturbed."""
        self._config, self._redo = config, True
        self.folders = {
            one: self.folders.get(one) or LocalSessions(one) for one in claude_dirs(config.claude_dirs)
        }
        remotes = () if IS_FAR_SIDE in os.environ else config.remotes
        for remote in self.links.keys() - remotes:
            self.links[remote].close()
        self.links = {remote: self.links.get(remote) or Link(remote) for remote in remotes}

    @property
    def asking(self) -> bool:
        """Whether an answer from `claude` is still to come."""
        return any(folder.roster.asking for folder in self.folders.values())

    @property
    def has_listed(self) -> bool:
        """Whether `claude` has answered, or failed to, at least once."""
        return all(folder.roster.has_listed for folder in self.folders.values())

    def report(self, now: float) -> Report:
        """Never waits for `claude` or a link. While nothing changes, it returns the same object."""
        began = time.time()
        if sweep := now - self._swept_at >= SWEEP:
            self._swept_at = now
        redo, self._redo = (sweep and self.calibrated.refresh()) or self._redo, False
        changed = redo
        for folder in self.folders.values():
            changed |= folder.poll(now, sweep, self._config, self.calibrated.value, redo)
        for link in self.links.values():
            link.check()
        heard = [link.report for link in self.links.values()]
        if changed or heard != self._heard:
            self._heard = heard
            self._tidy(began)
            if (report := self._gather()) != self._report:
                self._report = report
        return self._report

    def settled(self, *, remotes: bool = True) -> Report:
        """The report once `claude` has answered or failed to, and likewise each link."""
        asked = time.monotonic()
        while True:
            answered = not remotes or all(link.answered for link in self.links.values())
            # A clock that stands still keeps `claude` from being asked a second time.
            report = self.report(asked)
            if answered and not self.asking:
                return report
            time.sleep(0.01)

    def _gather(self) -> Report:
        folders = self.folders.values()
        sessions = [session for folder in folders for session in folder.sessions.values()]
        sessions += [session for report in self._heard for session in report.sessions]
        problems = [problem for folder in folders for problem in folder.problems]
        problems += [problem for report in self._heard for problem in report.problems]
        if self.calibrated.error:
            problems.append(Problem(ProblemKind.IGNORED, str(self.calibrated.path), self.calibrated.error))
        # If two folders list one process, the one that holds its registry file knows more.
        registered = {session.key: session for session in sessions if session.entrypoint}
        unique = list(({session.key: session for session in sessions} | registered).values())
        if left_out := sum(folder.left_out for folder in folders) + len(unique[MAX_SESSIONS:]):
            problems.append(too_many(left_out))
        return Report(
            tuple(unique[:MAX_SESSIONS]), tuple(dict.fromkeys(problems)), has_listed=self.has_listed
        )

    def _tidy(self, began: float) -> None:
        if self.asking:
            return
        live = [entry for folder in self.folders.values() for entry in folder.roster.known]
        if (ids := {(entry.pid, entry.session_id) for entry in live}) != self._tidied_for:
            self._tidied_for = ids
            remove_ended(self.folders, live, saved_before=began)
