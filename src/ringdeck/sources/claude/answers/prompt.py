"""Whether a prompt is still open. After a Yes in the terminal, Claude Code tells its hook nothing."""

import json
import time
from pathlib import Path
from typing import NamedTuple

from ringdeck.base.files import read_small
from ringdeck.base.processes import birth_of
from ringdeck.sources.claude.answers.tool_uses import ToolUses
from ringdeck.sources.claude.answers.wire import Call
from ringdeck.sources.claude.folders import claude_dir_of, claude_dirs

_REWRITTEN_WITHIN = 0.05


class _Wait(NamedTuple):
    session_id: object
    since: float  # Unix seconds


class Prompt:
    """Its methods raise OSError if a file cannot be read, and wait for as long as the registry's is torn."""

    def __init__(self, call: Call, transcript: Path) -> None:
        claude_dir = claude_dir_of(transcript) or claude_dirs()[0]
        self._registry_file = claude_dir / "sessions" / f"{call.pid}.json"
        self._pid = call.pid
        self._birth = birth_of(call.pid)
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
        if self._birth is None or birth_of(self._pid) != self._birth:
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
