"""Whether the process behind a registry entry is still the one that wrote it."""

import sys

import psutil

from ringdeck.base.processes import birth_of
from ringdeck.sources.claude.sessions.registry import Entry

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0


def registered_birth(entry: Entry, *, listed: bool = False) -> str | None:
    """Of the live process behind an entry. A registry file outlives `kill -9`, and its pid is then reused."""
    if entry.pid is None or (birth := birth_of(entry.pid)) is None:
        return None
    if sys.platform == "linux" and str(entry.proc_start).isdigit():
        return birth if birth == str(entry.proc_start) else None
    if listed or not entry.started_at:
        return birth
    try:
        return (
            birth
            if psutil.Process(entry.pid).create_time() < entry.started_at / 1000 + _CLOCK_SLACK
            else None
        )
    except (psutil.Error, OSError):
        return None
