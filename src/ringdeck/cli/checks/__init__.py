"""Each module here checks one subject for `doctor`, and yields its findings."""

from typing import Literal

from msgspec import Struct

from ringdeck.model.session import Session


class Finding(Struct, frozen=True):
    level: Literal["ok", "warn", "FAIL"]
    text: str
    fix: str | None = None


def who_is(session: Session) -> str:
    if session.host:
        return f"{session.name} @{session.host}"
    marks = session.branch, session.reading.session_id[:8], f"pid {session.pid or 'none'}"
    return f"{session.name} ({', '.join(filter(None, marks))})"
