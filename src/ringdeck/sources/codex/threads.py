"""A session for each of Codex's root threads, from its processes, its rollouts and its daemon."""

import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ringdeck.base.text import folder_name
from ringdeck.gauge.resolver import resolve_codex
from ringdeck.model.reading import Note
from ringdeck.model.report import Report, Usage
from ringdeck.model.session import CODEX, ErrorKind, Session, State, WaitingFor
from ringdeck.model.states import settle
from ringdeck.polling.follower import Follower
from ringdeck.polling.poller import Failures
from ringdeck.sources.codex.home import Home, HomeFollower
from ringdeck.sources.codex.processes import CodexProcess, CodexProcesses, ProcessFinder, runs_command
from ringdeck.sources.codex.rollout import Rollout, RolloutFollower
from ringdeck.sources.codex.terminals import Terminal, terminals_in_daemon
from ringdeck.sources.codex.usage import usage_of

if TYPE_CHECKING:
    from ringdeck.sources.codex.daemon import DaemonLink, DaemonThread

# The daemon may tell of a wait just before its call has been read from the rollout.
_ON_FILE_WITHIN = 0.5
# A goal's next turn, or a queued prompt's, begins some 30 ms after a turn. No record says that one will.
_NEXT_TURN_WITHIN = 1.0
_LONGEST_TIMER = 60.0  # one stands still while the machine sleeps


class CodexThreads:
    """Keeps a follower for each thread that a Codex process holds. It belongs to the poller's thread."""

    def __init__(self, home: Path, on_change: Callable[[], None]) -> None:
        self._home = home
        self._on_change = on_change
        self._finder = ProcessFinder(home)
        self._home_files = HomeFollower(home)
        self._due_at = math.inf  # when time alone will change the report
        self._timer: threading.Timer | None = None
        self._rollouts: dict[tuple[int, Path | None], RolloutFollower] = {}  # by their host and their file
        self._last_read: dict[str, Rollout] = {}  # by thread
        self._link: DaemonLink | None = None
        self._usage: Usage | None = None

    @property
    def followers(self) -> list[Follower[Any]]:
        return [self._finder, self._home_files, *self._rollouts.values()]

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def report(self, failing: Failures, may_connect: bool) -> Report:
        processes = self._finder.value or CodexProcesses()
        self._follow_rollouts(processes)
        self._link_to(processes.daemon if may_connect else None)
        daemon = self._link.state if self._link else None
        self._due_at = math.inf
        sessions = []
        for host in processes.hosts:
            told = daemon.threads if daemon and host is processes.daemon else {}
            for session in self._sessions_of(host, processes, told):
                follower = self._rollouts.get((host.pid, host.rollouts[session.reading.session_id]))
                is_stale = self._finder in failing or follower in failing
                sessions.append(session.gone_stale(Note.NOT_ANSWERING) if is_stale else session)
        usage = self._newest_usage()
        self._set_timer()
        return Report(
            sessions=tuple(sessions),
            problems=(daemon.problem,) if daemon and daemon.problem else (),
            agent_usage=usage,
            has_listed=self._link is None or daemon is not None,
        )

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._due_at < math.inf:
            self._timer = threading.Timer(min(self._due_at - time.time(), _LONGEST_TIMER), self._on_change)
            self._timer.daemon = True
            self._timer.start()

    def _follow_rollouts(self, processes: CodexProcesses) -> None:
        followers = self._rollouts
        before = self._last_read
        self._rollouts = {}
        self._last_read = {}
        held = ((host.pid, *each) for host in processes.hosts for each in host.rollouts.items())
        for pid, thread, path in held:
            rollout = None
            if path:
                is_running = partial(runs_command, pid, thread)
                follower = followers.get((pid, path)) or RolloutFollower(path, is_running)
                self._rollouts[pid, path] = follower
                rollout = follower.value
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
            thread: self._as_of_now(self._last_read[thread], host)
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
            session = self._session_of(root, family, host, terminals[root])
            session = settle(self._with_open_calls(session, family, told))
            has_gone = terminals[root].is_closed and family[root].is_from_terminal
            # The daemon goes on with a turn whose terminal has closed, and keeps the thread a minute longer.
            if not has_gone or any(rollout.state is State.WORKING for rollout in family.values()):
                sessions.append(session)
        return sessions

    def _as_of_now(self, rollout: Rollout, host: CodexProcess) -> Rollout:
        """Return a rollout with what it has no record of: an earlier process's death, or a turn to come."""
        if rollout.state in (State.WORKING, State.WAITING) and rollout.active_at < host.started_at:
            return replace(rollout, state=State.IDLE, since=None, open_calls=(), stalled_call=None)
        finished_at = rollout.finished_at or math.inf
        if finished_at <= time.time() and not self._has_passed(finished_at + _NEXT_TURN_WITHIN):
            return replace(rollout, state=State.WORKING, finished_at=None)
        return rollout

    def _session_of(
        self, root: str, family: Mapping[str, Rollout], host: CodexProcess, terminal: Terminal
    ) -> Session:
        rollout = family[root]
        periods = rollout.usage.periods.values() if rollout.usage else ()
        resets = (period.resets_at for period in periods if period.pct_used == 100)
        return Session(
            agent=CODEX,
            is_thread=True,
            pid=terminal.pid,
            shares_terminal=terminal.is_shared,
            name=folder_name(rollout.cwd or CODEX),
            title=(self._home_files.value or Home()).titles.get(root),
            cwd=rollout.cwd,
            branch=rollout.branch,
            entrypoint="exec" if host.command in ("exec", "e", "review") else None,
            state=rollout.state or State.IDLE,
            waiting_for=WaitingFor.PLAN,  # the only wait that is on record
            error=rollout.error,
            resets_at=max(resets, default=None) if rollout.error is ErrorKind.RATE_LIMIT else None,
            since=rollout.since,
            finished_at=rollout.finished_at,
            subagents=sum(family[thread].state is State.WORKING for thread in family if thread != root),
            reading=resolve_codex(root, rollout.model, rollout.tokens, rollout.window, host.token_limit),
        )

    def _with_open_calls(
        self, session: Session, family: Mapping[str, Rollout], told: Mapping[str, "DaemonThread"]
    ) -> Session:
        """Return the session as waiting if the daemon or a call says so, or as unknown if nobody can tell."""
        in_doubt = []
        for thread, rollout in family.items():
            called_at = min((call.at for call in rollout.open_calls), default=None)
            if thread in told and (waiting_for := told[thread].waiting_for):
                if called_at or self._has_passed(told[thread].waiting_since + _ON_FILE_WITHIN):
                    since = _start_of_wait(told[thread], called_at)
                    return replace(session, state=State.WAITING, waiting_for=waiting_for, since=since)
            elif thread not in told and (call := rollout.stalled_call):
                if call.waits_for:
                    return replace(session, state=State.WAITING, waiting_for=call.waits_for, since=call.at)
                in_doubt.append(call.at)
        if in_doubt:
            return replace(session, state=State.UNKNOWN, may_be_asking=True, since=min(in_doubt))
        return session

    def _newest_usage(self) -> tuple[Usage, ...]:
        """Return the plan's limits as of the newest reply, which outlast its thread, if any are known."""
        on_record = (self._home_files.value or Home()).usage
        reported = [*(rollout.usage for rollout in self._last_read.values()), self._usage, on_record]
        usage = self._usage = max(filter(None, reported), key=lambda each: each.seen_at, default=None)
        if usage is None:
            return ()
        running = {
            length: each for length, each in usage.periods.items() if not self._has_passed(each.resets_at)
        }
        return (usage_of(running, usage.seen_at),)

    def _has_passed(self, moment: float) -> bool:
        """Say whether a moment has passed, and if not, have the report built again when it has."""
        if time.time() >= moment:
            return True
        self._due_at = min(self._due_at, moment)
        return False


def _start_of_wait(told: "DaemonThread", called_at: float | None) -> float | None:
    """Date a wait by its call, on which every ringdeck agrees, unless that call has waited before."""
    if called_at and called_at > told.last_wait_ended_at:
        return called_at
    return told.waiting_since or None
