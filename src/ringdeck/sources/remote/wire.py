"""The JSON of `status --json`, which is also what a remote sends. A bad row costs only itself."""

from enum import StrEnum
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.text import plain
from ringdeck.gauge.models import Size
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.reading import Note, Reading, WindowSource
from ringdeck.model.report import MAX_SESSIONS, Problem, ProblemKind, Report, Usage, too_many_sessions
from ringdeck.model.session import CODEX, Background, ErrorKind, Kind, Session, SessionKey, State, WaitingFor

Member = TypeVar("Member", bound=StrEnum)

SCHEMA = 1
_MOST_PROBLEMS = 20
_Text = Annotated[str, Meta(max_length=10_000)]
_Count = Annotated[int, Meta(ge=0, le=10_000)]
_Time = Annotated[float, Meta(ge=0, le=10**11)]  # milliseconds would be beyond it


class _SessionRow(Struct, kw_only=True):
    """A Session and its Reading, as the JSON has them. Enums are text, since releases may add values."""

    session_id: _Text
    agent: _Text
    pid: Annotated[int, Meta(gt=0, lt=2**32)] | None = None
    host: _Text | None = None
    name: _Text
    cwd: _Text | None = None
    branch: _Text | None = None
    entrypoint: _Text | None = None
    state: str
    waiting_for: str | None = None
    error: str | None = None
    since: _Time | None = None
    finished_at: _Time | None = None
    title: _Text | None = None
    kind: str | None = None
    replaces: int | _Text | None = None
    seen: bool | None = None
    asks_for: _Text | None = None
    resets_at: _Time | None = None
    retrying: bool = False
    subagents: _Count | None = None
    background: str | None = None
    wakes_at: _Time | None = None
    stale: bool = False
    model: _Text | None = None
    tokens_used: Annotated[int, Meta(ge=0, le=3 * MAX_TOKENS)] | None = None
    tokens_total: Size
    pct_used: Annotated[int, Meta(ge=0, le=100)] | None = None
    window_source: str
    model_window: Size | None = None
    compacts_at: Size | None = None
    cache_expires_at: Size | None = None
    cache_lifetime: Size | None = None
    note: _Text | None = None


class _Status(Struct):
    """A remote's status. Its plan usage is not read, since it may be another plan's."""

    schema: int
    problems: list[_Text]
    sessions: list[Raw]
    agent_usage: list[Raw] | None = None  # every release since 0.3 sends it


def encode(report: Report) -> bytes:
    rows = [_row_of(session) for session in report.sessions]
    problems = [plain(str(problem)) for problem in report.problems]
    usage = [
        {"claude_dir": _without_surrogates(each.claude_dir), **_periods_of(each)} for each in report.usage
    ]
    agent_usage = [{"agent": each.agent, **_periods_of(each)} for each in report.agent_usage]
    return msgspec.json.encode(
        {"schema": SCHEMA, "problems": problems, "sessions": rows, "usage": usage, "agent_usage": agent_usage}
    )


def _row_of(session: Session) -> dict[str, object]:
    fields = asdict(session) | asdict(session.reading)
    fields["replaces"] = session.replaces.process if session.replaces else None
    return {name: fields[name] for name in _SessionRow.__struct_fields__}


def _periods_of(usage: Usage) -> dict[str, object]:
    usual = {"seen_at": usage.seen_at, "five_hour": usage.five_hour, "seven_day": usage.seven_day}
    others = [{"minutes": length, **asdict(period)} for length, period in usage.other_periods.items()]
    return usual | {"other_periods": others}


def _without_surrogates(path: str) -> str:
    return path.encode(errors="replace").decode()


def decode_from(host: str, line: bytes) -> Report:
    """Decode a remote's status, or raise ValueError. A remote that is too old raises UserError."""
    status = decode(line, _Status)
    if status.schema != SCHEMA:
        raise ValueError(f"it speaks schema {status.schema}, and this ringdeck {SCHEMA}")
    if status.agent_usage is None:
        raise UserError("its ringdeck is older than 0.3. Upgrade it there")
    sessions = {}
    problems = [Problem(ProblemKind.RELAYED, host, text) for text in status.problems[:_MOST_PROBLEMS]]
    for raw in status.sessions[:MAX_SESSIONS]:
        try:
            row = decode(bytes(raw), _SessionRow)
            if (row.tokens_used is None) != (row.pct_used is None):
                raise ValueError("only one of tokens_used and pct_used is set")
        except ValueError as error:
            problems.append(Problem(ProblemKind.BAD_REMOTE_ROW, host, str(error)))
            continue
        if row.host is None:  # that machine's own remotes are not ours
            session = _session_from_row(row, host)
            sessions[session.key] = session
    problems += too_many_sessions(len(status.sessions))
    return Report(tuple(sessions.values()), tuple(dict.fromkeys(problems)))


def _session_from_row(row: _SessionRow, host: str) -> Session:
    fields: dict[str, Any] = asdict(row) | {
        "host": host,
        "kind": _enum_member(Kind, row.kind),
        "state": _enum_member(State, row.state, State.UNKNOWN),
        "waiting_for": _enum_member(WaitingFor, row.waiting_for, WaitingFor.OTHER),
        "error": _enum_member(ErrorKind, row.error, ErrorKind.OTHER),
        "background": _enum_member(Background, row.background),
        "replaces": SessionKey(row.agent, host, row.replaces) if row.replaces else None,
        # A source that this release does not know cannot be vouched for.
        "window_source": _enum_member(WindowSource, row.window_source, WindowSource.DEFAULT),
        "note": _enum_member(Note, row.note) or row.note,
        # The JSON has no field for these two.
        "is_thread": row.agent == CODEX,
        "may_be_asking": row.agent == CODEX and row.state == State.UNKNOWN and row.since is not None,
    }
    reading = Reading(**{name: fields.pop(name) for name in Reading.__struct_fields__})
    return Session(reading=reading, **fields)


def _enum_member(enum: type[Member], text: str | None, unknown: Member | None = None) -> Member | None:
    if text is None:
        return None
    return next((member for member in enum if member == text), unknown)
