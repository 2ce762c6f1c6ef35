"""Asks `claude agents --json` from a thread of its own."""

import logging
import math
import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from ringdeck.base.errors import Failure
from ringdeck.base.workers import Worker, log_crash
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.sources.claude.sessions import agents
from ringdeck.sources.claude.sessions.registry import Entry

log = logging.getLogger(__name__)


class Listing(Struct, frozen=True):
    rows: tuple[Entry, ...] | None = None  # None: go on from the registry
    problem: Problem | None = None


class Lister:
    def __init__(self, claude_dir: Path, is_extra: bool, on_answer: Callable[[], None]) -> None:
        """An extra folder is one from `claude_dirs`, and so may be mistyped."""
        self.asked_at = -math.inf
        self.is_asking = False
        self._claude_dir = claude_dir
        self._is_extra = is_extra
        self._on_answer = on_answer
        self._is_wanted = False
        self._answer: Listing | None = None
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
        is_overdue = now > self.asked_at + agents.TIMEOUT + 1
        return self.is_asking and (self._answer is not None or is_overdue)

    def take_answer(self) -> Listing:
        self.is_asking = False
        return self._answer or _failed(f"`claude` did not answer within {agents.TIMEOUT:g} s")

    def close(self) -> None:
        self._worker.stop()

    def _ask_if_wanted(self) -> float:
        if self._is_wanted:
            self._is_wanted = False
            began = time.monotonic()
            self._answer = self._list()
            log.debug("Listing %s took %.2f s", self._claude_dir, time.monotonic() - began)
            self._on_answer()
        return math.inf

    def _list(self) -> Listing:
        if self._is_extra and not os.path.isdir(self._claude_dir):
            return Listing(problem=Problem(ProblemKind.MISSING_FOLDER, str(self._claude_dir)))
        try:
            rows, unreadable = agents.list_agents(self._claude_dir)
        except agents.NotInstalled:
            return Listing(problem=Problem(ProblemKind.NO_CLAUDE))
        except Failure as failure:
            return _failed(str(failure))
        except Exception as error:  # noqa: BLE001 (the registry can go on without it)
            log_crash(self._worker.name, error)
            return _failed(f"asking `claude` failed with {type(error).__name__}")
        problem = Problem(ProblemKind.UNREADABLE_ROWS, str(unreadable)) if unreadable else None
        return Listing(tuple(rows), problem)


def _failed(cause: str) -> Listing:
    return Listing(problem=Problem(ProblemKind.NO_LISTING, cause=cause))
