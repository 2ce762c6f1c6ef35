"""A hook finds out here whether its prompt is still open, which Claude Code does not tell it."""

import json
import math
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.files import MB, open_regular, read_small
from ringdeck.base.processes import start_time_of
from ringdeck.sources.answers.wire import Call
from ringdeck.sources.claude.folders import claude_dir_of, claude_dirs

_REWRITTEN_WITHIN = 0.05

# A call that waits is among the last records.
_TAIL_BYTES = 4 * MB


class _Wait(NamedTuple):
    session_id: object
    since: float  # Unix seconds


class Prompt:
    """Its methods raise OSError if a file cannot be read, and wait for as long as the registry's is torn."""

    def __init__(self, call: Call, transcript: Path) -> None:
        claude_dir = claude_dir_of(transcript) or claude_dirs()[0]
        self._registry_file = claude_dir / "sessions" / f"{call.pid}.json"
        self._pid = call.pid
        self._birth = start_time_of(call.pid)
        self._uses = ToolUses(call, transcript)
        self._wait: _Wait | None = None
        self._results_due_to_others = 0

    def has_opened(self) -> bool:
        """Claude Code writes its files at about the time that it starts the hook, so no may mean not yet."""
        self._wait = self._present_wait()
        if self._wait is None:
            return False
        self._uses.catch_up()
        return not self._uses.are_all_over

    def expect_result_of_twin(self) -> None:
        self._results_due_to_others += 1

    def has_ended(self) -> bool:
        # The next prompt can open between two looks, but its wait has another time.
        if self._wait is None or self._present_wait() != self._wait:
            return True
        # Of prompts that are open together, only the last one's end shows in the registry.
        self._results_due_to_others -= self._uses.count_new_results(self._wait.since)
        return self._results_due_to_others < 0

    def _present_wait(self) -> _Wait | None:
        # A killed session's registry file says `waiting` for ever.
        if self._birth is None or start_time_of(self._pid) != self._birth:
            return None
        match self._registry_entry():
            case {"status": "waiting", **entry}:
                milliseconds = entry.get("statusUpdatedAt")
                since = milliseconds / 1000 if isinstance(milliseconds, int | float) else 0
                return _Wait(entry.get("sessionId"), since)
        return None

    def _registry_entry(self) -> object:
        while True:
            try:
                return json.loads(read_small(self._registry_file))
            except ValueError:
                time.sleep(_REWRITTEN_WITHIN)  # Claude Code rewrites it in place


class ToolUses:
    """Nothing tells a hook which `tool_use` is its own, so this keeps all that could be."""

    def __init__(self, call: Call, transcript: Path) -> None:
        self._call = call
        self._transcript = transcript
        self._offset = 0
        self._identical: set[str] = set()
        self._finished: set[str] = set()

    @property
    def are_all_over(self) -> bool:
        return bool(self._identical) and self._identical <= self._finished

    def catch_up(self) -> None:
        for _ in self._new_results():
            pass

    def count_new_results(self, since: float) -> int:
        """Of calls that could be this one. If none is identical, as with a relative path, any could.

        Records are written late, so that of an identical call before this one may still come: it is older.
        """
        return sum(
            ended_at >= since and (use_id in self._identical or not self._identical)
            for use_id, ended_at in self._new_results()
        )

    def _new_results(self) -> Iterator[tuple[str, float]]:
        for block, timestamp in self._new_blocks():
            match block:
                case {"type": "tool_use", "id": str(use_id), "name": tool, "input": arguments}:
                    if tool == self._call.tool and arguments == self._call.arguments:
                        self._identical.add(use_id)
                case {"type": "tool_result", "tool_use_id": str(use_id)}:
                    self._finished.add(use_id)
                    yield use_id, _unix_seconds(timestamp)

    def _new_blocks(self) -> Iterator[tuple[object, object]]:
        for line in self._new_lines():
            try:
                record = json.loads(line) if b'"tool_use' in line else None
            except (ValueError, RecursionError):
                continue
            match record:
                case {"message": {"content": list(blocks)}, **rest}:
                    yield from ((block, rest.get("timestamp")) for block in blocks)

    def _new_lines(self) -> list[bytes]:
        try:
            file = open_regular(self._transcript)
        except FileNotFoundError:
            return []  # a session may be told to keep none
        with file:
            size = file.seek(0, os.SEEK_END)
            if size < self._offset:
                raise OSError("the transcript was rewritten")
            start = file.seek(self._offset or max(0, size - _TAIL_BYTES))
            whole_lines, newline, _ = file.read().rpartition(b"\n")
        self._offset = start + len(whole_lines) + len(newline)
        return whole_lines.split(b"\n")


def _unix_seconds(timestamp: object) -> float:
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return math.inf
