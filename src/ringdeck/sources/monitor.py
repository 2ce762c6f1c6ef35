"""The monitor: every source that the config asks for, joined into one report."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from msgspec.structs import replace

from ringdeck.config.ssh import IS_FAR_SIDE
from ringdeck.config.values import Config, Remote
from ringdeck.model.report import MAX_SESSIONS, ProblemKind, Report, too_many_sessions
from ringdeck.model.session import CLAUDE, Session
from ringdeck.seen.watcher import SeenWatcher
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.sources.claude.source import ClaudeFolder
from ringdeck.sources.other_agents import OtherAgents
from ringdeck.sources.remote.connection import Connection
from ringdeck.sources.source import Source


class Monitor(AbstractContextManager["Monitor"]):
    """Joins the reports of all sources. It is for one thread, and only `wait_for_report` ever waits."""

    def __init__(self, config: Config, wake: Callable[[], None] | None = None) -> None:
        """`wake` is called, from any thread, when there is a new report."""
        own = ClaudeFolder(own_claude_dir(), wake)
        self.folders = {own_claude_dir(): own}
        self.other_agents = OtherAgents(own.thread, wake)
        self.remotes: dict[Remote, Connection] = {}
        self.seen = SeenWatcher(wake)
        self._wake = wake
        self._configured: dict[int, tuple[Session, Session]] = {}  # each as it came and as it is shown
        self._config = Config()
        self._judged_by: object = None
        self._parts: list[Report] = []
        self._report = Report(has_listed=False)
        self.configure(config)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for source in self._sources:
            source.close()
        self.seen.close()

    @property
    def _sources(self) -> list[Source]:
        return [*self.folders.values(), self.other_agents, *self.remotes.values()]

    def configure(self, config: Config) -> None:
        """Take a new config. Sources that it still names carry on undisturbed."""
        if config is self._config:
            return  # or each alias that has been dropped would be read again
        self._config = config
        before = self._sources
        own = next(iter(self.folders))
        self.other_agents.allow_codex_daemon(config.codex_daemon)
        self.folders = {
            path: self.folders.get(path) or ClaudeFolder(path, self._wake)
            for path in dict.fromkeys([own, *(extra.absolute() for extra in config.claude_dirs)])
        }
        remotes = () if IS_FAR_SIDE in os.environ else dict.fromkeys(config.remotes)
        self.remotes = {each: self.remotes.get(each) or Connection(each, self._wake) for each in remotes}
        for source in before:
            if source not in self._sources:
                source.close()

    def report(self, now: float) -> Report:
        """Return the newest report, which is the same object while nothing changes. Call it when woken."""
        self._drop_aliases()
        parts = [source.report(now) for source in self._sources]
        judged_by = (self._config, self.seen.known, self.seen.with_terminal)
        if judged_by != self._judged_by:
            self._configured = {}
            self._parts = []
        self._judged_by = judged_by
        if parts != self._parts:
            self._parts = parts
            report = self._apply_config(self._excuse_missing_claude(_join_reports(parts)))
            if report != self._report:
                self._report = report
        return self._report

    def wait_for_report(self, *, remotes: bool = True) -> Report:
        """Return the report once each source has answered or has failed to, for a command that runs once."""
        # The other agents come first, since they are read while `claude` takes its time.
        sources: list[Source] = [self.other_agents, *self.folders.values()]
        if remotes:
            sources += self.remotes.values()
        for source in sources:
            source.wait_until_current()
        if any(session.seen is not None for session in self.report(time.monotonic()).sessions):
            self.seen.wait_until_current()
        return self.report(time.monotonic())

    def _excuse_missing_claude(self, report: Report) -> Report:
        """Drop the problem that there is no `claude`, on a machine that only has other agents."""
        if report.claude_found or self.other_agents.are_absent:
            return report
        if any(session.agent == CLAUDE and not session.host for session in report.sessions):
            return report
        problems = [problem for problem in report.problems if problem.kind is not ProblemKind.NO_CLAUDE]
        return replace(report, problems=tuple(problems))

    def _apply_config(self, report: Report) -> Report:
        """Measure each session that has changed, and find out whether it needs you, whatever its agent is."""
        before = self._configured
        self._configured = {}
        for session in report.sessions:
            if (known := before.get(id(session))) is None:
                measured = session if session.host else self._config.apply_window(session)
                known = (session, self.seen.judge(measured, self._config))
            self._configured[id(session)] = known
        sessions = tuple(shown for _, shown in self._configured.values())
        self.seen.watch(sessions, self._config)
        return replace(report, sessions=sessions)

    def _drop_aliases(self) -> None:
        """Close a source whose path has turned out to lead to the same folder as another's."""
        seen = set()
        for path, folder in list(self.folders.items()):
            if sessions := folder.details.sessions:
                if sessions.real_path in seen:
                    self.folders.pop(path).close()
                seen.add(sessions.real_path)


def _join_reports(parts: Sequence[Report]) -> Report:
    sessions = [session for part in parts for session in part.sessions]
    if sum(1 for part in parts if part.sessions) > 1:
        # If two folders list one process, the one that holds its registry file knows more.
        registered = {session.key: session for session in sessions if session.entrypoint}
        sessions = list(({session.key: session for session in sessions} | registered).values())
    problems = [problem for part in parts for problem in part.problems]
    return Report(
        sessions=tuple(sessions[:MAX_SESSIONS]),
        problems=tuple(dict.fromkeys([*problems, *too_many_sessions(len(sessions))])),
        usage=tuple(usage for part in parts for usage in part.usage),
        agent_usage=tuple(usage for part in parts for usage in part.agent_usage),
        has_listed=all(part.has_listed for part in parts),
    )
