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
from ringdeck.base.jsonl import LineCursor
from ringdeck.base.processes import process_identity
from ringdeck.sources.answers.wire import ToolCall
from ringdeck.sources.claude.folders import claude_dir_of, claude_dirs

_REREAD_AFTER = 0.05

# A call that waits is among the last records.
_TAIL_BYTES = 4 * MB


class _RegistryWait(NamedTuple):
    """This identifies one stretch in which the registry says that the session waits."""

    session_id: object
    since: float  # Unix seconds


class PermissionPrompt:
    """This follows whether a call's prompt is open. A file that cannot be read raises OSError."""

    def __init__(self, call: ToolCall, transcript: Path) -> None:
        claude_dir = claude_dir_of(transcript) or claude_dirs()[0]
        self._registry_file = claude_dir / "sessions" / f"{call.pid}.json"
        self._pid = call.pid
        self._identity = process_identity(call.pid)
        self._uses = ToolUses(call, transcript)
        self._wait: _RegistryWait | None = None
        self._results_due_to_others = 0

    def has_opened(self) -> bool:
        """Return whether the prompt shows yet. Claude Code writes its files at about the time of the hook."""
        self._wait = self._read_wait()
        if self._wait is None:
            return False
        self._uses.count_new_results(since=0)  # those so far do not end it
        return not self._uses.are_all_over

    def expect_result_of_identical_call(self) -> None:
        """Note that the deck has answered an identical call, whose result will not end this prompt."""
        self._results_due_to_others += 1

    def has_ended(self) -> bool:
        # The next prompt can open between two looks, but its wait has another time.
        if self._wait is None or self._read_wait() != self._wait:
            return True
        # Of prompts that are open together, only the last one's end shows in the registry.
        self._results_due_to_others -= self._uses.count_new_results(self._wait.since)
        return self._results_due_to_others < 0

    def _read_wait(self) -> _RegistryWait | None:
        """Return the wait that the registry shows, or None if the session does not wait or has died."""
        # A killed session's registry file says `waiting` for ever.
        if self._identity is None or process_identity(self._pid) != self._identity:
            return None
        match self._read_registry_file():
            case {"status": "waiting", **entry}:
                milliseconds = entry.get("statusUpdatedAt")
                since = milliseconds / 1000 if isinstance(milliseconds, int | float) else 0
                return _RegistryWait(entry.get("sessionId"), since)
        return None

    def _read_registry_file(self) -> object:
        """Read the session's registry file, and wait for as long as it is half written."""
        while True:
            try:
                return json.loads(read_small(self._registry_file))
            except ValueError:
                time.sleep(_REREAD_AFTER)  # Claude Code rewrites it in place


class ToolUses:
    """This follows the transcript's `tool_use` records that could be the hook's own call."""

    def __init__(self, call: ToolCall, transcript: Path) -> None:
        self._call = call
        self._transcript = transcript
        self._cursor: LineCursor | None = None
        self._same_tool: set[str] = set()
        self._identical: set[str] = set()
        self._finished: set[str] = set()

    @property
    def are_all_over(self) -> bool:
        return bool(self._identical) and self._identical <= self._finished

    def count_new_results(self, since: float) -> int:
        """Read on in the transcript, and count the results from that time on that could be this call's."""
        # Records are written late, so that of an earlier call may still come: it is older.
        ended = [use_id for use_id, ended_at in self._read_new_results() if ended_at >= since]
        if self._identical:
            return len(self._identical.intersection(ended))
        # Another hook has rewritten the input, so this is any use of its tool that has not ended yet.
        return int(self._same_tool <= self._finished and not self._same_tool.isdisjoint(ended))

    def _read_new_results(self) -> Iterator[tuple[str, float]]:
        """Read on in the transcript, and yield the id and the time of each tool result."""
        for block, record in self._read_new_blocks():
            match block:
                case {"type": "tool_use", "id": str(use_id), "name": self._call.tool, "input": dict(given)}:
                    self._same_tool.add(use_id)
                    if self._call.arguments in (given, _with_full_path(given, str(record.get("cwd")))):
                        self._identical.add(use_id)
                case {"type": "tool_result", "tool_use_id": str(use_id)}:
                    self._finished.add(use_id)
                    yield use_id, _unix_seconds(record.get("timestamp"))

    def _read_new_blocks(self) -> Iterator[tuple[object, dict[object, object]]]:
        """Yield each content block of the new records about tools, with the rest of its record."""
        for line in self._read_new_lines():
            try:
                record = json.loads(line) if b'"tool_use' in line else None
            except (ValueError, RecursionError):
                continue
            match record:
                case {"message": {"content": list(blocks)}, **rest}:
                    yield from ((block, rest) for block in blocks)

    def _read_new_lines(self) -> list[bytes]:
        try:
            file = open_regular(self._transcript)
        except FileNotFoundError:
            return []  # a session may be told to keep none
        with file:
            size = file.seek(0, os.SEEK_END)
            self._cursor = self._cursor or LineCursor(max(0, size - _TAIL_BYTES))
            if size < self._cursor.offset:
                raise OSError("the transcript was rewritten")
            return [line for _, line in self._cursor.new_lines(file, size)]


def _with_full_path(arguments: dict[str, object], cwd: str) -> dict[str, object]:
    """Return a tool's input as a hook gets it, where the transcript has the path as the model wrote it."""
    path = arguments.get("file_path")
    if not isinstance(path, str):
        return arguments
    return arguments | {"file_path": os.path.abspath(os.path.join(cwd, os.path.expanduser(path)))}


def _unix_seconds(timestamp: object) -> float:
    """Parse a record's timestamp. One that cannot be read counts as later than all."""
    try:
        return datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return math.inf
