"""Each module here checks one subject for `doctor`, and yields its findings."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ringdeck.base.deadline import CallTimeout, call_with_timeout
from ringdeck.model.report import Report
from ringdeck.model.session import CLAUDE, Session

HUNG = "Look for a network folder or a mount that has stopped answering, and mend or unmount it."
_FOLDER_TIMEOUT = 1.5

Level = Literal["ok", "warn", "FAIL"]


class Finding(Struct, frozen=True):
    """A finding is one line of `doctor`'s output, with the fix if something is wrong."""

    level: Level
    text: str
    fix: str | None = None


def check_with_timeout(
    subject: str | Path, findings: Iterator[Finding], seconds: float = _FOLDER_TIMEOUT, level: Level = "warn"
) -> Iterator[Finding]:
    """Pass on a check's findings. If one takes too long, give the check up and name its subject."""
    try:
        while finding := call_with_timeout(str(subject), lambda: next(findings, None), seconds):
            yield finding
    except CallTimeout as error:
        yield Finding(level, str(error), HUNG)


def local_projects(report: Report) -> list[Path]:
    """Return the folders of Claude Code's sessions here, but not of stale ones, whose files may hang."""
    local = [session for session in report.sessions if not (session.host or session.stale)]
    return sorted({Path(session.cwd) for session in local if session.cwd and session.agent == CLAUDE})


def who_is(session: Session) -> str:
    """Name a session in a finding, so that it can be told from others of its name."""
    if session.host:
        return f"{session.name} @{session.host}"
    marks = session.branch, session.reading.session_id[:8], f"pid {session.pid or 'none'}"
    return f"{session.name} ({', '.join(filter(None, marks))})"
