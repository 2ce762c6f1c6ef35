"""This runs `claude agents --json`, from a thread of its own and only when that is worth its cost."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError, reason
from ringdeck.base.programs import find_program, output_of
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.base.workers import Worker, log_crash
from ringdeck.gauge.ids import release
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.sources.claude.folders import environment_for
from ringdeck.sources.claude.sessions.registry import Entry

log = logging.getLogger(__name__)

AGENTS_SINCE = "2.1.145"
TIMEOUT = 5.0
# These are the seconds between two listings.
AFTER_CHANGE = 2.0
WHILE_UNREGISTERED = 5.0
WHILE_FAILING = 120.0  # at the slowest
WHEN_QUIET = 600.0
_FINISHED_STATES = ("done", "completed", "failed", "stopped", "killed", "cancelled")


class NotInstalled(UserError):
    """`claude` is not on PATH."""


def find_claude(at_least: str = AGENTS_SINCE) -> tuple[str, str]:
    """Return the path and version of `claude`. An older one would take our words for a prompt, at a cost."""
    program = find_program("claude")
    if program is None:
        raise NotInstalled("`claude` is not on PATH")
    try:
        version = _ask_version(program, stamp_of(os.stat(program)))
    except OSError as error:
        raise UserError(f"cannot start {program}: {reason(error)}") from error
    if release(version) < release(at_least):
        _ask_version.cache_clear()  # a shim stays the same file through an update
        raise UserError(f"Claude Code {version} is too old (this needs {at_least}; run `claude update`)")
    return program, version


@lru_cache(maxsize=1)
def _ask_version(program: str, _stamp: Stamp) -> str:
    output = output_of([program, "--version"], TIMEOUT)
    # A wrapper may print a warning first, with other versions in it.
    match = re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", output)
    match = match or re.search(r"^(\d+\.\d+\.\d+)\s*$", output, re.MULTILINE)
    if match is None:
        raise UserError("`claude --version` printed no version")
    return match[1]


def list_agents(claude_dir: Path) -> tuple[list[Entry], int]:
    """Return the sessions of one config folder, and how many rows made no sense."""
    program, _ = find_claude()
    rows = _array_in(output_of([program, "agents", "--json"], TIMEOUT, environment_for(claude_dir)))
    entries = []
    unreadable = 0
    for row in rows:
        if isinstance(row, dict) and row.get("pid") is None and row.get("state") in _FINISHED_STATES:
            continue
        try:
            entries.append(decode(json.dumps(row).encode(), Entry))
        except ValueError:
            unreadable += 1
    return entries, unreadable


def _array_in(output: str) -> list[object]:
    """Return the JSON array in a program's output, which may have warnings before and after it."""
    for start in list(re.finditer(r"^\ufeff?(?=\[\s*[{\]])", output, re.MULTILINE))[:20]:
        try:
            return list(json.JSONDecoder().raw_decode(output, start.end())[0])
        except (ValueError, RecursionError):
            continue
    raise UserError("`claude agents --json` printed no list of sessions")


class AgentsResult(Struct, frozen=True):
    """Holds the sessions that one run of `claude agents --json` listed, and what went wrong."""

    rows: tuple[Entry, ...] | None = None  # None: go on from the registry
    problem: Problem | None = None


class AgentsRunner:
    """Runs `claude agents --json` on request. Its own thread only replaces `_answer`."""

    def __init__(self, claude_dir: Path, is_extra: bool, on_answer: Callable[[], None]) -> None:
        """An extra folder is one from `claude_dirs`, and so may be mistyped."""
        self.asked_at = -math.inf
        self.is_asking = False
        self._claude_dir = claude_dir
        self._is_extra = is_extra
        self._on_answer = on_answer
        self._is_wanted = False
        self._answer: AgentsResult | None = None
        self._worker = Worker("claude agents", self._ask_if_wanted)
        self._worker.start()

    def ask(self, now: float) -> None:
        self.asked_at = now
        self.is_asking = True
        self._answer = None
        self._is_wanted = True
        self._worker.wake()

    def has_answer(self, now: float) -> bool:
        # Its own time limit is of no use if it sticks before `claude` has started, or cannot end it.
        is_overdue = now > self.asked_at + TIMEOUT + 1
        return self.is_asking and (self._answer is not None or is_overdue)

    def take_answer(self) -> AgentsResult:
        self.is_asking = False
        return self._answer or _failed_result(f"`claude` did not answer within {TIMEOUT:g} s")

    def close(self) -> None:
        self._worker.stop()

    def _ask_if_wanted(self) -> float:
        if self._is_wanted:
            self._is_wanted = False
            began = time.monotonic()
            self._answer = self._list_sessions()
            log.debug("Listing %s took %.2f s", self._claude_dir, time.monotonic() - began)
            self._on_answer()
        return math.inf

    def _list_sessions(self) -> AgentsResult:
        if self._is_extra and not os.path.isdir(self._claude_dir):
            return AgentsResult(problem=Problem(ProblemKind.MISSING_FOLDER, str(self._claude_dir)))
        try:
            rows, unreadable = list_agents(self._claude_dir)
        except NotInstalled:
            return AgentsResult(problem=Problem(ProblemKind.NO_CLAUDE))
        except UserError as failure:
            return _failed_result(str(failure))
        except Exception as error:  # noqa: BLE001 (the registry can go on without it)
            log_crash(self._worker.name, error)
            return _failed_result(f"asking `claude` failed with {type(error).__name__}")
        problem = Problem(ProblemKind.UNREADABLE_ROWS, str(unreadable)) if unreadable else None
        return AgentsResult(tuple(rows), problem)


def _failed_result(cause: str) -> AgentsResult:
    return AgentsResult(problem=Problem(ProblemKind.NO_LISTING, cause=cause))


class AgentsSchedule:
    """Keeps the newest listing of `claude agents`, and decides when to ask for the next."""

    def __init__(self, runner: AgentsRunner) -> None:
        self.runner = runner
        self.newest = AgentsResult()
        self.count = 0
        self.needed = 1  # the count at which the registry, as it is now, has been listed
        self.has_listed = False
        self.asked_at = -math.inf  # for the newest
        self._pids: set[int | None] = set()
        self._asked_about: set[int | None] = set()
        self._unregistered: set[str] = set()
        self._doubts = 0  # listings in a row that failed, or left a session out
        self._is_judged = True
        self._next_at = -math.inf

    def is_due(self, now: float) -> bool:
        return self.runner.has_answer(now) if self.runner.is_asking else now >= self._next_at

    def collect_answer(self, now: float) -> None:
        if self.runner.has_answer(now):
            self.newest = self.runner.take_answer()
            self.count += 1
            self.asked_at = self.runner.asked_at
            self._pids = {row.pid for row in self.newest.rows or ()}
            self._is_judged = False

    def admits(self, entry: Entry) -> bool:
        """Say whether a registered session may be shown: it was listed, or listing has failed."""
        return entry.pid in self._pids if self.newest.rows is not None else self.count > 0

    def ask_if_due(
        self, now: float, registered: list[Entry], candidates: list[Entry], unregistered: list[Entry]
    ) -> None:
        if not self._is_judged:
            self._count_doubts(candidates, unregistered)
        present = {entry.pid for entry in registered}
        if present != self._asked_about:
            self.needed = self.count + 1 + self.runner.is_asking
        wait = (
            AFTER_CHANGE if self.needed > self.count else self._seconds_between_listings(bool(unregistered))
        )
        # A command that runs once has no later listing to put the first one right.
        self._next_at = self.runner.asked_at + wait if self.has_listed else -math.inf
        if now >= self._next_at and not self.runner.is_asking:
            self._asked_about = present
            self.runner.ask(now)

    def _count_doubts(self, candidates: list[Entry], unregistered: list[Entry]) -> None:
        """Note whether the newest listing failed or left a session out, and so should be repeated soon."""
        self._is_judged = True
        left_out = any(entry.pid in self._asked_about for entry in candidates)
        before = self._unregistered
        self._unregistered = {row.session_id for row in unregistered}
        is_doubtful = left_out or self.newest.rows is None or not before <= self._unregistered
        self._doubts = self._doubts + 1 if is_doubtful else 0
        self.has_listed = self.count > 1 or not left_out

    def _seconds_between_listings(self, has_unregistered: bool) -> float:
        slowest = WHILE_FAILING if self.newest.rows is None else WHEN_QUIET
        if has_unregistered:
            slowest = WHILE_UNREGISTERED
        return min(slowest, AFTER_CHANGE * 2.0 ** min(self._doubts - 1, 10)) if self._doubts else slowest
