"""This writes and reads the JSON of `status --json`, which is also what other machines send."""

from enum import StrEnum
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict

from ringdeck.base.decode import decode
from ringdeck.base.text import plain
from ringdeck.gauge.models import Size
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.reading import Note, Reading, WindowSource
from ringdeck.model.report import MAX_SESSIONS, Problem, ProblemKind, Report, Usage, too_many_sessions
from ringdeck.model.session import CLAUDE, Background, ErrorKind, Kind, Session, SessionKey, State, WaitingFor

T = TypeVar("T")
Choice = TypeVar("Choice", bound=StrEnum)

SCHEMA = 1
_MOST_PROBLEMS = 20
_NULL = Raw(b"null")
_Text = Annotated[str, Meta(max_length=10_000)]
_Count = Annotated[int, Meta(ge=0, le=10_000)]
_Time = Annotated[float, Meta(ge=0, le=10**11)]  # milliseconds would be beyond it


class _SessionRow(Struct, kw_only=True):
    """Holds one session as the JSON has it. The enums are text, since later releases may add values."""

    session_id: _Text
    agent: _Text = CLAUDE  # older releases know no other
    pid: Annotated[int, Meta(gt=0, lt=2**32)] | None = None
    host: _Text | None = None
    name: _Text
    cwd: _Text | None = None
    branch: _Text | None = None
    entrypoint: _Text | None = None
    state: str
    # Older releases do not send these, and a key can do without them. So a bad one never costs the row.
    waiting_for: Raw = _NULL
    error: Raw = _NULL
    since: Raw = _NULL
    finished_at: Raw = _NULL
    title: Raw = _NULL
    kind: Raw = _NULL
    replaces: Raw = _NULL
    seen: Raw = _NULL
    asks_for: Raw = _NULL
    resets_at: Raw = _NULL
    subagents: Raw = _NULL
    background: Raw = _NULL
    wakes_at: Raw = _NULL
    stale: bool = False
    model: _Text | None = None
    tokens_used: Annotated[int, Meta(ge=0, le=3 * MAX_TOKENS)] | None = None
    tokens_total: Size
    pct_used: Annotated[int, Meta(ge=0, le=100)] | None = None
    window_source: str
    model_window: Size | None = None
    compacts_at: Size | None = None
    note: _Text | None = None


class _Status(Struct):
    """Holds a remote's whole status, but for its `usage`, which may be another plan's."""

    schema: int
    problems: list[_Text]
    sessions: list[Raw]


def encode(report: Report) -> bytes:
    rows = []
    for session in report.sessions:
        fields = asdict(session)
        del fields["shares_terminal"], fields["job"], fields["failed_at"], fields["need"], fields["seen_at"]
        fields["replaces"] = session.replaces.process if session.replaces else None
        rows.append(_SessionRow(**asdict(fields.pop("reading")), **fields))
    problems = [plain(str(problem)) for problem in report.problems]
    usage = [
        {"claude_dir": _without_surrogates(each.claude_dir), **_periods_of(each)} for each in report.usage
    ]
    agent_usage = [{"agent": each.agent, **_periods_of(each)} for each in report.agent_usage]
    return msgspec.json.encode(
        {"schema": SCHEMA, "problems": problems, "sessions": rows, "usage": usage, "agent_usage": agent_usage}
    )


def _periods_of(usage: Usage) -> dict[str, object]:
    return {"seen_at": usage.seen_at, "five_hour": usage.five_hour, "seven_day": usage.seven_day}


def _without_surrogates(path: str) -> str:
    return path.encode(errors="replace").decode()


def decode_from(host: str, line: bytes) -> Report:
    """Decode a remote's status, or raise ValueError. A bad row costs only itself."""
    status = decode(line, _Status)
    if status.schema != SCHEMA:
        raise ValueError(f"it speaks schema {status.schema}, and this ringdeck {SCHEMA}")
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
    state = _enum_member(State, row.state) or State.UNKNOWN
    waiting_for = _enum_member(WaitingFor, _decode_or_none(row.waiting_for, str), WaitingFor.OTHER)
    error = _enum_member(ErrorKind, _decode_or_none(row.error, str), ErrorKind.OTHER)
    replaced = _decode_or_none(row.replaces, int) or _decode_or_none(row.replaces, _Text)
    return Session(
        agent=row.agent,
        pid=row.pid,
        host=host,
        name=row.name,
        title=_decode_or_none(row.title, _Text),
        cwd=row.cwd,
        branch=row.branch,
        entrypoint=row.entrypoint,
        kind=_enum_member(Kind, _decode_or_none(row.kind, str)),
        state=state,
        waiting_for=waiting_for if state is State.WAITING else None,
        error=error if state is State.ERROR else None,
        since=_decode_or_none(row.since, _Time),
        finished_at=_decode_or_none(row.finished_at, _Time),
        seen=_decode_or_none(row.seen, bool),
        asks_for=_decode_or_none(row.asks_for, _Text) if state is State.WAITING else None,
        resets_at=_decode_or_none(row.resets_at, _Time),
        subagents=_decode_or_none(row.subagents, _Count),
        background=_enum_member(Background, _decode_or_none(row.background, str)),
        wakes_at=_decode_or_none(row.wakes_at, _Time),
        stale=row.stale,
        replaces=SessionKey(row.agent, host, replaced) if replaced else None,
        reading=Reading(
            session_id=row.session_id,
            model=row.model,
            tokens_used=row.tokens_used,
            tokens_total=row.tokens_total,
            pct_used=row.pct_used,
            # A source that this release does not know cannot be vouched for.
            window_source=_enum_member(WindowSource, row.window_source) or WindowSource.DEFAULT,
            model_window=row.model_window,
            compacts_at=row.compacts_at,
            note=_enum_member(Note, row.note) or row.note,
        ),
    )


def _enum_member(choices: type[Choice], text: str | None, unknown: Choice | None = None) -> Choice | None:
    if text is None:
        return None
    return next((choice for choice in choices if choice == text), unknown)


def _decode_or_none(value: Raw, shape: type[T]) -> T | None:
    try:
        return decode(bytes(value), shape)
    except ValueError:
        return None
