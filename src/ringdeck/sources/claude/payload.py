"""The few fields that ringdeck needs from a status line's payload.

It runs after every reply of every session, so it imports little: `json` rather than msgspec.
"""

import json
import os
import re
import stat
import time
from pathlib import Path
from typing import Any

from ringdeck.base.deadline import call_with_timeout
from ringdeck.base.files import MB
from ringdeck.sources.claude.folders import SAFE_ID, claude_dir_of, claude_dirs
from ringdeck.state import snapshots
from ringdeck.state.stored import MALFORMED
from ringdeck.state.usage import LATEST_TIME, UsageSample, save_usage

LARGEST_PAYLOAD = MB
_COUNTED = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_PLAN_PERIODS = ("five_hour", "seven_day")

TIME_VARIABLE = "RINGDECK_PAYLOAD_AT"


def calling_pid(session_id: str) -> int | None:
    """Return the pid of the Claude Code that runs us as its hook or status line, if it has that session."""
    return _claude_pid() if os.environ.get("CLAUDE_CODE_SESSION_ID") == session_id else None


class Payload:
    """What Claude Code sends its status line. Anything else raises ValueError."""

    def __init__(self, content: bytes, arrived_at: float | None = None) -> None:
        if len(content) > LARGEST_PAYLOAD:
            raise ValueError(f"the status line payload is larger than {LARGEST_PAYLOAD // MB} MB")
        self._arrived_at = arrived_at or time.time()
        try:
            fields = json.loads(content)
            self.session_id: str = fields["session_id"]
            if not re.match(SAFE_ID, self.session_id):
                raise ValueError
            self.transcript = Path(fields["transcript_path"]) if fields.get("transcript_path") else None
            self._claude_dir = claude_dir_of(self.transcript) if self.transcript else None
            self._snapshot = _snapshot_in(fields)
        except MALFORMED:
            raise ValueError("the input is not a status line payload from Claude Code") from None
        self._samples = _usage_samples_in(fields.get("rate_limits"), self._arrived_at)

    def save(self) -> None:
        """Store the snapshot and the plan usage. A lock or a disk that hangs raises CallTimeout."""
        if self._snapshot or self._samples:
            call_with_timeout("ringdeck's state folder", self._save_under_lock)

    def _save_under_lock(self) -> None:
        with snapshots.save_lock():
            if self._snapshot:
                path = snapshots.snapshot_path(self.session_id, calling_pid(self.session_id))
                snapshots.save_snapshot(path, self._snapshot, self._arrived_at)
            if self._samples:
                # A process keeps its values through `/clear`, which changes the session id.
                reporter = str(_claude_pid() or self.session_id)
                save_usage(self._claude_dir or claude_dirs()[0], reporter, self._samples, self._replied_by())

    def _replied_by(self) -> float:
        """Return the latest time at which the session's last reply can have come."""
        try:
            return os.path.getmtime(self.transcript or "")
        except (OSError, ValueError):
            return self._arrived_at


def _claude_pid() -> int | None:
    pid = os.environ.get("CLAUDE_PID", "")
    return int(pid) if pid.isdecimal() else None


def _snapshot_in(fields: dict[str, Any]) -> dict[str, object] | None:
    """Return the snapshot's fields, or None if the payload counts no tokens or more than fit."""
    window = fields.get("context_window") or {}
    usage = window.get("current_usage")  # null with no reply to count, as after a rewind to the start
    tokens = sum(usage.get(name) or 0 for name in _COUNTED) if usage else None
    size = window.get("context_window_size")
    if not size or (tokens is not None and not 0 < tokens <= size):
        return None
    return {
        "model": str(fields["model"]["id"])[:200],
        "tokens": tokens and int(tokens),
        "pct": int(window["used_percentage"] + 0.5) if tokens else 0,
        "model_window": int(size),
        **_cache_in(fields.get("prompt_cache")),
    }


def _cache_in(prompt_cache: object) -> dict[str, int]:
    match prompt_cache:
        case {"expires_at": int(expires_at), "ttl": "5m" | "1h" as lifetime} if 0 < expires_at < LATEST_TIME:
            return {"cache_expires_at": expires_at, "cache_lifetime": 300 if lifetime == "5m" else 3600}
    return {}


def _usage_samples_in(rate_limits: object, arrived_at: float) -> dict[str, UsageSample]:
    """Return the plan usage of each period. One in a shape that is not known costs only itself."""
    periods = rate_limits if isinstance(rate_limits, dict) else {}
    samples = {}
    for name in _PLAN_PERIODS:
        match periods.get(name):
            case {"used_percentage": int() | float() as pct, "resets_at": int() | float() as resets_at}:
                if pct >= 0 and 1 <= resets_at < LATEST_TIME:
                    samples[name] = UsageSample(min(pct, 100), int(resets_at), arrived_at)
    return samples


def time_noted_by_shell() -> float | None:
    """Return when the payload came, as the installed line noted it."""
    # Bash writes the locale's decimal mark, and macOS's `date` an N.
    seconds, _, fraction = os.environ.get(TIME_VARIABLE, "").replace(",", ".").partition(".")
    return float(f"{seconds}.{fraction}") if seconds.isdecimal() and fraction.isdecimal() else None


def time_of_pipe(descriptor: int) -> float | None:
    """Return when the pipe was made or last written to, if the system says. Windows does not."""
    status = os.fstat(descriptor)
    return status.st_mtime if stat.S_ISFIFO(status.st_mode) and 0 < status.st_mtime <= time.time() else None
