"""`claude agents --json`, run from a thread of its own and only when that is worth its cost."""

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
from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError, reason
from ringdeck.base.programs import find_program, output_of
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.base.workers import Worker
from ringdeck.gauge.models import release
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.sources.claude.folders import own_claude_dir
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
        version = _ask_claude_its_version(program, stamp_of(os.stat(program)))
    except OSError as error:
        raise UserError(f"cannot start {program}: {reason(error)}") from error
    if release(version) < release(at_least):
        _ask_claude_its_version.cache_clear()  # a shim stays the same file through an update
        raise UserError(f"Claude Code {version} is too old (this needs {at_least}; run `claude update`)")
    return program, version


@lru_cache(maxsize=1)
def _ask_claude_its_version(program: str, _stamp: Stamp) -> str:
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
    # Naming the default folder would move .claude.json.
    named = {} if claude_dir == own_claude_dir() else {"CLAUDE_CONFIG_DIR": str(claude_dir)}
    rows = _array_in(output_of([program, "agents", "--json"], TIMEOUT, os.environ | named))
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
    """The sessions that one run of `claude agents --json` listed, and what went wrong."""

    asked_at: float = -math.inf
    asked_about: frozenset[int | None] | None = None  # the pids that were registered then
    rows: tuple[Entry, ...] | None = None  # None: go on from the registry
    problem: Problem | None = None


class AgentsSchedule:
    """Runs `claude agents --json` when that is due, and keeps its newest result.

    It is for the finder's reader. Its own thread only runs `claude`, and replaces `_answer`.
    """

    def __init__(self, claude_dir: Path, on_answer: Callable[[], None]) -> None:
        self.newest = AgentsResult()
        self.has_listed = False
        self._claude_dir = claude_dir
        self._on_answer = on_answer
        self._question: AgentsResult | None = None  # what is being asked, as it stands with no answer
        self._answer = self._judged = self.newest
        self._unregistered: set[str] = set()
        self._doubts = 0  # listings in a row that failed, or left a session out
        self._next_at = -math.inf
        self.worker = Worker("claude agents", self._list_sessions_if_asked)
        self.worker.start()

    def is_due(self, now: float) -> bool:
        """Say whether it is time to ask, or to collect the answer."""
        if self._question is None:
            return now >= self._next_at
        # The time limit is of no use if the thread sticks before `claude` has started, or cannot end it.
        return self._answer.asked_at == self._question.asked_at or now > self._question.asked_at + TIMEOUT + 1

    def collect_answer(self, now: float) -> None:
        if self._question and self.is_due(now):
            is_answered = self._answer.asked_at == self._question.asked_at
            self.newest = self._answer if is_answered else self._question
            self._question = None

    def ask_if_due(
        self, now: float, registered: frozenset[int | None], left_out: bool, unregistered: set[str]
    ) -> None:
        """Ask again if sessions have come or gone, if the newest listing is in doubt, or after long."""
        if self._judged is not self.newest:
            # A command that runs once has no later listing to put the first one right.
            self.has_listed = self._judged.asked_about is not None or not left_out
            is_doubtful = left_out or self.newest.rows is None or not self._unregistered <= unregistered
            self._doubts = self._doubts + 1 if is_doubtful else 0
            self._judged = self.newest
            self._unregistered = unregistered
        wait = WHILE_FAILING if self.newest.rows is None else WHEN_QUIET
        if registered != self.newest.asked_about:
            wait = AFTER_CHANGE
        elif unregistered:
            wait = WHILE_UNREGISTERED
        if self._doubts:
            wait = min(wait, AFTER_CHANGE * 2.0 ** min(self._doubts - 1, 10))
        self._next_at = self.newest.asked_at + wait if self.has_listed else -math.inf
        if now >= self._next_at and self._question is None:
            silence = Problem(ProblemKind.NO_LISTING, cause=f"`claude` did not answer within {TIMEOUT:g} s")
            self._question = AgentsResult(now, registered, problem=silence)
            self.worker.wake()

    def _list_sessions_if_asked(self) -> float:
        question = self._question
        if question and question.asked_at != self._answer.asked_at:
            rows, problem = self._list_sessions()
            log.debug("Listing %s took %.2f s", self._claude_dir, time.monotonic() - question.asked_at)
            self._answer = replace(question, rows=rows, problem=problem)
            self._on_answer()
        return math.inf

    def _list_sessions(self) -> tuple[tuple[Entry, ...] | None, Problem | None]:
        if self._claude_dir != own_claude_dir() and not os.path.isdir(self._claude_dir):
            return None, Problem(ProblemKind.MISSING_FOLDER, str(self._claude_dir))  # `claude` would make it
        try:
            rows, unreadable = list_agents(self._claude_dir)
        except NotInstalled:
            return None, Problem(ProblemKind.NO_CLAUDE)
        except UserError as failure:
            return None, Problem(ProblemKind.NO_LISTING, cause=str(failure))
        return tuple(rows), Problem(ProblemKind.UNREADABLE_ROWS, str(unreadable)) if unreadable else None
