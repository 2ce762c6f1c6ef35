"""This joins Codex's processes, rollouts and daemon into a session for each root thread."""

import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ringdeck.base.text import folder_name
from ringdeck.gauge.resolver import resolve_codex
from ringdeck.model.reading import Note
from ringdeck.model.report import Report, Usage
from ringdeck.model.session import CODEX, Session, State
from ringdeck.polling.follower import Follower
from ringdeck.polling.poller import Failures
from ringdeck.sources.codex.processes import CodexProcess, CodexProcesses, ProcessFinder
from ringdeck.sources.codex.rollout import CALL_IN_DOUBT_AFTER, Rollout, RolloutFollower
from ringdeck.sources.codex.terminals import Terminal, terminals_in_daemon

if TYPE_CHECKING:
    from ringdeck.sources.codex.daemon import DaemonLink, DaemonThread

# The daemon may tell of a wait just before its call has been read from the rollout.
_ON_FILE_WITHIN = 0.5


class _Alarm(Follower[float]):
    """Changes its value once the wall clock has passed `at`, which the poller's thread sets."""

    def __init__(self) -> None:
        super().__init__("the clock")
        self.at = math.inf

    def is_due(self, now: float) -> bool:
        return time.time() >= self.at

    def read(self, now: float) -> float:
        return now


class CodexThreads:
    """Keeps a follower for each thread that a Codex process holds. It belongs to the poller's thread."""

    def __init__(self, home: Path, on_change: Callable[[], None]) -> None:
        self._home = home
        self._on_change = on_change
        self._finder = ProcessFinder(home)
        self._alarm = _Alarm()
        self._rollouts: dict[Path, RolloutFollower] = {}
        self._last_read: dict[str, Rollout] = {}  # by thread
        self._link: DaemonLink | None = None
        self._usage: Usage | None = None

    @property
    def followers(self) -> list[Follower[Any]]:
        return [self._finder, self._alarm, *self._rollouts.values()]

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def report(self, failing: Failures, may_connect: bool) -> Report:
        processes = self._finder.value or CodexProcesses()
        self._follow_rollouts(processes)
        self._link_to(processes.daemon if may_connect else None)
        daemon = self._link.state if self._link else None
        self._alarm.at = math.inf
        sessions = []
        for host in processes.hosts:
            told = daemon.threads if daemon and host is processes.daemon else {}
            for session in self._sessions_of(host, processes, told):
                follower = self._rollouts.get(host.rollouts[session.reading.session_id] or Path())
                is_stale = self._finder in failing or follower in failing
                sessions.append(session.gone_stale(Note.NOT_ANSWERING) if is_stale else session)
        return Report(
            sessions=tuple(sessions),
            problems=(daemon.problem,) if daemon and daemon.problem else (),
            agent_usage=self._newest_usage(),
            has_listed=self._link is None or daemon is not None,
        )

    def _follow_rollouts(self, processes: CodexProcesses) -> None:
        paths = {thread: path for host in processes.hosts for thread, path in host.rollouts.items()}
        self._rollouts = {
            path: self._rollouts.get(path) or RolloutFollower(path) for path in paths.values() if path
        }
        before = self._last_read
        self._last_read = {}
        for thread, path in paths.items():
            rollout = self._rollouts[path].value if path else None
            if rollout and rollout.root_id is not None:
                self._last_read[thread] = rollout
            elif last := before.get(thread):  # a rewind begins a new file, and the key stays meanwhile
                self._last_read[thread] = Rollout(root_id=last.root_id, cwd=last.cwd, branch=last.branch)

    def _link_to(self, daemon: CodexProcess | None) -> None:
        if self._link and (daemon is None or daemon.pid != self._link.pid):
            self.close()
        if daemon and self._link is None:
            from ringdeck.sources.codex.daemon import DaemonLink

            self._link = DaemonLink(self._home, daemon.pid, self._on_change)

    def _sessions_of(
        self, host: CodexProcess, processes: CodexProcesses, told: Mapping[str, "DaemonThread"]
    ) -> list[Session]:
        rollouts = {
            thread: _as_hosted(self._last_read[thread], host)
            for thread in host.rollouts
            if thread in self._last_read
        }
        root_of = {thread: rollout.root_id or thread for thread, rollout in rollouts.items()}
        roots = [thread for thread in host.rollouts if root_of.get(thread, thread) == thread]
        if host is processes.daemon:
            folders = {thread: rollouts[thread].cwd if thread in rollouts else None for thread in roots}
            loaded_by = {thread: told[thread].terminal for thread in roots if thread in told}
            known = {thread: pid for thread, pid in loaded_by.items() if pid is not None}
            terminals = terminals_in_daemon(folders, known, processes.terminals)
        else:
            # An editor runs an app server of its own, and may show anything.
            terminals = dict.fromkeys(
                roots, Terminal(host.pid, len(roots) > 1 or host.command == "app-server")
            )
        sessions = []
        for root in filter(rollouts.__contains__, roots):
            # A subagent's dialog opens in its root's terminal.
            family = {thread: rollouts[thread] for thread in rollouts if root_of[thread] == root}
            session = self._with_open_calls(
                _session_of(root, family[root], host, terminals[root]), family, told
            )
            at_work = [
                thread for thread in family if thread != root and family[thread].state is State.WORKING
            ]
            session = replace(session, subagents=len(at_work))
            has_gone = terminals[root].is_closed and family[root].is_from_terminal
            # The daemon goes on with a turn whose terminal has closed, and keeps the thread a minute longer.
            if not (has_gone and session.state in (State.IDLE, State.ERROR)):
                sessions.append(session)
        return sessions

    def _with_open_calls(
        self, session: Session, family: Mapping[str, Rollout], told: Mapping[str, "DaemonThread"]
    ) -> Session:
        """Return the session as waiting if the daemon says so, or as unknown if nobody can tell."""
        in_doubt = []
        for thread, rollout in family.items():
            called_at = min((at for _, at in rollout.open_calls), default=None)
            if thread in told and (waiting_for := told[thread].waiting_for):
                if called_at is None and not self._has_passed(told[thread].waiting_since + _ON_FILE_WITHIN):
                    continue
                since = _start_of_wait(told[thread], called_at)
                waiting = replace(session, state=State.WAITING, waiting_for=waiting_for, since=since)
                return replace(waiting, error=None, finished_at=None)
            if thread not in told and called_at and self._has_passed(called_at + CALL_IN_DOUBT_AFTER):
                in_doubt.append(called_at)
        if in_doubt:
            unknown = replace(session, state=State.UNKNOWN, may_be_asking=True, since=min(in_doubt))
            return replace(unknown, error=None, finished_at=None)
        return session

    def _newest_usage(self) -> tuple[Usage, ...]:
        """Return the plan's limits as of the newest reply, which outlast its thread, if any are known."""
        reported = [self._usage, *(rollout.usage for rollout in self._last_read.values())]
        usage = self._usage = max(
            filter(None, reversed(reported)), key=lambda each: each.seen_at, default=None
        )
        if usage is None:
            return ()
        five_hour, seven_day = (
            None if period is None or self._has_passed(period.resets_at) else period
            for period in (usage.five_hour, usage.seven_day)
        )
        return (replace(usage, five_hour=five_hour, seven_day=seven_day),)

    def _has_passed(self, moment: float) -> bool:
        """Say whether a moment has passed, and if not, have the report built again when it has."""
        if time.time() >= moment:
            return True
        self._alarm.at = min(self._alarm.at, moment)
        return False


def _start_of_wait(told: "DaemonThread", called_at: float | None) -> float | None:
    """Date a wait by its call, on which every ringdeck agrees, unless that call has waited before."""
    if called_at and called_at > told.last_wait_ended_at:
        return called_at
    return told.waiting_since or None


def _as_hosted(rollout: Rollout, host: CodexProcess) -> Rollout:
    """End a turn that was cut short by the death of an earlier process, and so has no end on record."""
    if rollout.state is State.WORKING and rollout.active_at < host.started_at:
        return replace(rollout, state=State.IDLE, since=None, open_calls=())
    return rollout


def _session_of(thread: str, rollout: Rollout, host: CodexProcess, terminal: Terminal) -> Session:
    return Session(
        agent=CODEX,
        is_thread=True,
        pid=terminal.pid,
        shares_terminal=terminal.is_shared,
        name=folder_name(rollout.cwd or CODEX),
        cwd=rollout.cwd,
        branch=rollout.branch,
        entrypoint="exec" if host.command in ("exec", "e", "review") else None,
        state=rollout.state or State.IDLE,
        error=rollout.error,
        since=rollout.since,
        finished_at=rollout.finished_at,
        reading=resolve_codex(thread, rollout.model, rollout.tokens, rollout.window),
    )
