"""Follows a call in its session's transcript: a `tool_use` while it waits, and a `tool_result` after."""

import json
import math
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ringdeck.base.files import MB, open_regular
from ringdeck.sources.claude.answers.wire import Call

# A call that waits is among the last records.
_TAIL_BYTES = 4 * MB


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
