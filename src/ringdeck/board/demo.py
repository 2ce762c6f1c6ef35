"""The demo shows every face, from made-up sessions that go through the real resolver."""

from typing import Any

from ringdeck.board import describe
from ringdeck.board.describe import MINUTE, SpanFormatter
from ringdeck.board.faces import Button, Face, Pager, SessionFace, SessionPanel, TextMetrics, Vacant
from ringdeck.board.fitting import NameFitter
from ringdeck.board.names import Namer
from ringdeck.board.request_keys import lay_out_request
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence, History
from ringdeck.gauge.models import built_in_table
from ringdeck.gauge.resolver import resolve
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.requests import Question, Request
from ringdeck.model.session import ErrorKind, Session, State, WaitingFor

_NOW = 1_800_000_000


def _minutes_ago(minutes: int) -> int:
    return _NOW - minutes * MINUTE


def _demo_session(name: str, tokens: int | None, model: str = "claude-opus-5-6", **fields: Any) -> Session:
    fields = {"state": State.IDLE, "branch": "fix-login"} | fields
    history = History(tokens=tokens, model=model, marker_recorded=True)
    session_id = f"{name} {fields['branch']}"
    reading = resolve(Evidence(session_id=session_id, history=history, version=built_in_table().verified_on))
    return Session(name=name, reading=reading, **fields)


def _waiting_session(name: str, tokens: int, waiting_for: WaitingFor, minutes: int, **fields: Any) -> Session:
    return _demo_session(
        name, tokens, state=State.WAITING, waiting_for=waiting_for, since=_minutes_ago(minutes), **fields
    )


def _failed_session(name: str, tokens: int, error: ErrorKind, minutes: int) -> Session:
    return _demo_session(name, tokens, state=State.ERROR, error=error, since=_minutes_ago(minutes))


# By caption.
_SESSIONS = {
    "idle": _demo_session("api", 138_000),
    "working": _demo_session("storefront", 232_000, state=State.WORKING),
    "finished": _demo_session("docs", 304_000, finished_at=_minutes_ago(12)),
    "compacts soon": _demo_session("ingest", 356_000, state=State.WORKING),
    "asks to run": _waiting_session("billing", 168_000, WaitingFor.PERMISSION, 4),
    "asks you": _waiting_session("search", 96_000, WaitingFor.QUESTION, 31),
    "has a plan": _waiting_session("shop-fix-logout-button", 212_000, WaitingFor.PLAN, 130),
    "two lines": _demo_session("shop-fix-login-redirect", 140_000),
    "twin, by branch": _demo_session("shop", 304_000, branch="hotfix"),
    "its twin": _demo_session("shop", 52_000, branch="main"),
    "at a limit": _failed_session("etl", 136_000, ErrorKind.RATE_LIMIT, 70),
    "logged out": _failed_session("mobile", 72_000, ErrorKind.AUTH, 2),
    "window unknown": _demo_session("gateway", 100_000, "claude-opus-6"),
    "no reading yet": _demo_session("new-idea", None),
    "full, no tick": _demo_session("scratch", 199_500, "claude-haiku-4-5"),
    "other machine": _demo_session("train", 244_000, state=State.WORKING, host="devbox"),
    "waits there": _waiting_session("mighty-brewing-honey", 88_000, WaitingFor.PERMISSION, 9, host="devbox"),
    "link lost": _demo_session("eval", None, host="gpu-2", stale=True),
}
_ON_PANELS = (
    *("asks to run", "at a limit", "finished", "working"),
    *("has a plan", "waits there", "compacts soon", "window unknown"),
)
_PUSH = ("command", "git push --force-with-lease origin fix-login")
_COLOURS = Question("Which colour?", ("Red", "Blue"))


def _demo_session_face(caption: str, metrics: TextMetrics, is_next: bool = False) -> SessionFace:
    names = NameFitter(metrics).fit(Namer().name((session, None) for session in _SESSIONS.values()))
    session = _SESSIONS[caption]
    return describe.session_face(session, names[session.key], Config(), SpanFormatter(_NOW), is_next)


def _demo_usage_face(five_hour: int, seen_minutes_ago: int) -> Face:
    usage = Usage(
        "",
        _minutes_ago(seen_minutes_ago),
        Allowance(five_hour, _minutes_ago(-80), _minutes_ago(seen_minutes_ago)),
        Allowance(31, _minutes_ago(-4000), _minutes_ago(seen_minutes_ago)),
    )
    return describe.usage_face(usage, Config(), SpanFormatter(_NOW))


def demo_keys(metrics: TextMetrics) -> dict[str, Face]:
    """Return an example of every key's face, by its caption."""
    return {
        **{caption: _demo_session_face(caption, metrics) for caption in _SESSIONS},
        "next": _demo_session_face("asks to run", metrics, is_next=True),
        "next, quiet": describe.NOBODY_WAITS,
        "plan usage": _demo_usage_face(82, 1),
        "usage, older": _demo_usage_face(42, 25),
        "no usage": describe.usage_face(None, Config(), SpanFormatter(_NOW)),
        "held": describe.detail_of(_SESSIONS["idle"]),
        "held, grey": describe.detail_of(_SESSIONS["window unknown"]),
        "pager, lit": Pager(4, "1 waiting"),
        "pager": Pager(4),
        "pinned, vacant": Vacant("infra"),
        "plain button": Button("Mute"),
        "held, no usage": describe.USAGE_NEVER_SEEN,
        "no terminal": describe.CANNOT_FOCUS,
        "command failed": describe.PRESS_FAILED,
        "broken config": describe.BROKEN_CONFIG,
        "no sessions": describe.NO_SESSIONS,
        "no claude": describe.NO_CLAUDE,
    }


def demo_panels(metrics: TextMetrics) -> list[Face]:
    return [
        SessionPanel(_demo_session_face(caption, metrics), describe.detail_of(_SESSIONS[caption]))
        for caption in _ON_PANELS
    ]


def demo_views(key_count: int, metrics: TextMetrics) -> list[list[Face]]:
    """Return the faces of two example answer views: a command, and a question."""
    requests = {
        "asks to run": Request(id=1, pid=1, tool="Bash", fields=(_PUSH,)),
        "asks you": Request(id=2, pid=2, tool="AskUserQuestion", question=_COLOURS),
    }
    return [
        [
            key.face
            for key in lay_out_request(
                request, _SESSIONS[caption], _demo_session_face(caption, metrics).name, key_count, metrics
            )
        ]
        for caption, request in requests.items()
    ]
