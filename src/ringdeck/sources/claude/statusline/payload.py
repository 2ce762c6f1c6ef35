"""Saves the few fields that ringdeck needs from a status line payload.

This runs after every reply of every session, so it imports little: `json` rather than msgspec.
"""

import json
import os
import re
import time
from pathlib import Path

from ringdeck.base.files import MB, state_folder, write_atomically
from ringdeck.sources.claude.folders import SAFE_ID, claude_dir_of

LARGEST_PAYLOAD = MB
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
# `run` and `status` remove the snapshots of ended sessions. This is for a machine where neither runs.
_KEPT_FOR = 30 * 24 * 3600


def snapshot_folder() -> Path:
    return state_folder() / "snapshots"


def snapshot_path(session_id: str, pid: int | None) -> Path:
    """The pid tells apart two processes that have resumed one session."""
    return snapshot_folder() / (f"{session_id}.{pid}.json" if pid else f"{session_id}.json")


def calling_pid(session_id: str) -> int | None:
    """The Claude Code process that runs this one as its hook or status line, if it has that session."""
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() and os.environ.get("CLAUDE_CODE_SESSION_ID") == session_id else None


class Payload:
    """Raises ValueError for anything but a status line payload."""

    def __init__(self, content: bytes) -> None:
        if len(content) > LARGEST_PAYLOAD:
            raise ValueError(f"the status line payload is larger than {LARGEST_PAYLOAD // MB} MB")
        try:
            fields = json.loads(content)
            self.session_id: str = fields["session_id"]
            if not re.match(SAFE_ID, self.session_id):
                raise ValueError
            self.transcript = Path(fields["transcript_path"]) if fields.get("transcript_path") else None
            window = fields.get("context_window") or {}
            tokens = sum((window.get("current_usage") or {}).get(name) or 0 for name in _COUNTED)
            claude_dir = self.transcript and claude_dir_of(self.transcript)
            # With no usage, or more than fits, it tells nothing, and the last snapshot's window still holds.
            self._snapshot = None
            if 0 < tokens <= (window.get("context_window_size") or 0):
                self._snapshot = {
                    "format": 1,
                    "saved_at": time.time(),
                    "model": str(fields["model"]["id"])[:200],
                    "tokens": int(tokens),
                    "pct": int(window["used_percentage"] + 0.5),
                    "model_window": int(window["context_window_size"]),
                    "claude_dir": claude_dir and str(claude_dir),
                }
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
            raise ValueError("the input is not a status line payload from Claude Code") from None

    def save(self) -> None:
        if self._snapshot is None:
            return
        path = snapshot_path(self.session_id, calling_pid(self.session_id))
        is_first = not path.exists()
        write_atomically(path, json.dumps(self._snapshot).encode())
        for other in path.parent.iterdir() if is_first else ():
            if time.time() - other.stat().st_mtime > _KEPT_FOR:
                other.unlink()
