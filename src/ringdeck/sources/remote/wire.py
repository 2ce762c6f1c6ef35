"""The JSON of `status --json`, which is also what other machines send."""

from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import asdict

from ringdeck.base.decode import decode
from ringdeck.base.text import plain
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.gauge.table import Size
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.reading import Reading, WindowSource
from ringdeck.model.report import MAX_SESSIONS, Report
from ringdeck.model.session import Session, State

SCHEMA = 1
_MOST_PROBLEMS = 20
_Text = Annotated[str, Meta(max_length=10_000)]


class _Row(Struct, kw_only=True):
    """A Session and its Reading, side by side. The enums are text, since later releases may add values."""

    session_id: _Text
    pid: Annotated[int, Meta(gt=0, lt=2**32)] | None = None
    host: _Text | None = None
    name: _Text
    cwd: _Text | None = None
    branch: _Text | None = None
    entrypoint: _Text | None = None
    state: str
    waiting_for: str | None = None
    error: str | None = None
    since: float | None = None
    finished_at: float | None = None
    title: _Text | None = None
    kind: str | None = None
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
    schema: int
    problems: list[_Text]
    sessions: list[Raw]


def encode(report: Report) -> bytes:
    rows = []
    for session in report.sessions:
        fields = asdict(session)
        del fields["source"], fields["job"]
        rows.append(_Row(**asdict(fields.pop("reading")), **fields))
    return msgspec.json.encode(
        {"schema": SCHEMA, "problems": [plain(str(problem)) for problem in report.problems], "sessions": rows}
    )


def decode_from(host: str, line: bytes) -> Report:
    """Raises ValueError if the line as a whole is no status. A bad row costs only itself."""
    status = decode(line, _Status)
    if status.schema != SCHEMA:
        raise ValueError(f"it speaks schema {status.schema}, and this ringdeck {SCHEMA}")
    sessions = {}
    problems = [Problem(ProblemKind.RELAYED, host, text) for text in status.problems[:_MOST_PROBLEMS]]
    for raw in status.sessions[:MAX_SESSIONS]:
        try:
            row = decode(bytes(raw), _Row)
            if (row.tokens_used is None) != (row.pct_used is None):
                raise ValueError("only one of tokens_used and pct_used is set")
        except ValueError as error:
            problems.append(Problem(ProblemKind.BAD_REMOTE_ROW, host, str(error)))
            continue
        if row.host is None:  # that machine's own remotes are not ours
            session = _session(row, host)
            sessions[session.key] = session
    if len(status.sessions) > MAX_SESSIONS:
        problems.append(too_many(len(status.sessions) - MAX_SESSIONS))
    return Report(tuple(sessions.values()), tuple(dict.fromkeys(problems)))


def too_many(left_out: int) -> Problem:
    return Problem(ProblemKind.TOO_MANY, str(left_out), str(MAX_SESSIONS))


def _session(row: _Row, host: str) -> Session:
    fields = asdict(row) | {"host": host}
    fields["state"] = row.state if row.state in tuple(State) else State.UNKNOWN
    # A source that this release does not know cannot be vouched for.
    fields["window_source"] = row.window_source if row.window_source in tuple(WindowSource) else "default"
    return msgspec.convert({**fields, "reading": msgspec.convert(fields, Reading)}, Session)
