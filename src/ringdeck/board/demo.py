"""The demo shows every face, from made-up sessions that go through the real resolver."""

import itertools
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from ringdeck.board.seating.placement import SessionContent
from ringdeck.board.text import describe
from ringdeck.board.text.describe import MINUTE, SpanFormatter
from ringdeck.board.text.fitting import NameFitter
from ringdeck.board.text.names import Namer
from ringdeck.board.views.layout import room_on
from ringdeck.board.views.steps import Menu
from ringdeck.board.views.view import Origin, View
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence, History
from ringdeck.gauge.models import built_in_table
from ringdeck.gauge.resolver import resolve, resolve_codex, resolve_reported
from ringdeck.model.acts import ActKind
from ringdeck.model.decks import DeckModel
from ringdeck.model.devices import Device, slots_of
from ringdeck.model.faces import (
    Button,
    Detail,
    Face,
    Pager,
    SessionFace,
    SessionPanel,
    TextMetrics,
    TextMetricsFor,
    Vacant,
)
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.requests import Edit, Field, Form, Option, Plan, Question, Request, ToolCall
from ringdeck.model.session import (
    CLAUDE,
    CODEX,
    Background,
    ErrorKind,
    NeedReason,
    Session,
    State,
    WaitingFor,
)
from ringdeck.seen.needs import NeedFinder

# By the local clock, so that a time of day reads the same everywhere.
_NOW = int(datetime(2027, 1, 15, 13).timestamp())

_Fields = dict[str, Any]


def _ago(minutes: int) -> int:
    return _NOW - minutes * MINUTE


def _session(name: str, tokens: int | None, model: str = "claude-opus-5-6", **fields: Any) -> Session:
    fields = {"state": State.IDLE, "branch": "fix-login"} | fields
    history = History(tokens=tokens, model=model, marker_recorded=True)
    session_id = f"{name} {fields['branch']}"
    reading = resolve(Evidence(session_id=session_id, history=history, version=built_in_table().verified_on))
    if fields.get("agent") == CODEX:
        reading = resolve_codex(session_id, "gpt-6.3-astra", tokens, 258_400)
    elif "agent" in fields:
        reading = resolve_reported(session_id, "glm-5", tokens, 200_000, compacts_at=180_000)
    reading = replace(reading, cache_expires_at=fields.pop("cache_expires_at", None), cache_lifetime=3600)
    session = Session(name=name, reading=reading, **fields)
    return NeedFinder(_NOW, add_marks=lambda _: None).judge(
        session, Config(), {}, has_terminal=True, wall=_NOW
    )


def _working(minutes: int) -> _Fields:
    return {"state": State.WORKING, "since": _ago(minutes)}


def _waiting(minutes: int, asks_for: str | None = None, why: WaitingFor = WaitingFor.PERMISSION) -> _Fields:
    return {"state": State.WAITING, "since": _ago(minutes), "waiting_for": why, "asks_for": asks_for}


def _failed(minutes: int, error: ErrorKind) -> _Fields:
    return {"state": State.ERROR, "since": _ago(minutes), "error": error}


_WAKEUP: _Fields = {"background": Background.WAKEUP, "wakes_at": _ago(-9)}
# By caption.
_SESSIONS = {
    "idle": _session("api", 138_000),
    "working": _session("storefront", 232_000, **_working(12)),
    "with subagents": _session("audit", 112_000, **_working(41), subagents=3),
    "retrying": _session("sync", 128_000, **_working(2), retrying=True),
    "finished": _session("docs", 304_000, finished_at=_ago(12)),
    "compacts soon": _session("ingest", 356_000, **_working(0)),
    "asks to run": _session("billing", 168_000, **_waiting(4, "git push")),
    "asks to edit": _session("ledger", 120_000, **_waiting(2, "Edit invoice.py")),
    "asks to fetch": _session("crawler", 64_000, **_waiting(1, "github.com")),
    "asks, unclear": _session("infra-ci", 180_000, **_waiting(7)),
    "asks, seen": _session("deploy", 104_000, **_waiting(15, "npm test…"), seen=True),
    "asks you": _session("search", 96_000, **_waiting(31, why=WaitingFor.QUESTION)),
    "has a plan": _session("shop-fix-logout-button", 212_000, **_waiting(130, why=WaitingFor.PLAN)),
    "two lines": _session("shop-fix-login-redirect", 140_000),
    "twin, by branch": _session("shop", 304_000, branch="hotfix"),
    "its twin": _session("shop", 52_000, branch="main"),
    "shell goes on": _session("web", 84_000, finished_at=_ago(3), background=Background.SHELL),
    "monitor goes on": _session("release", 148_000, finished_at=_ago(26), background=Background.MONITOR),
    "will wake": _session("triage", 76_000, finished_at=_ago(1), **_WAKEUP),
    "will wake, seen": _session("nightly", 60_000, **_WAKEUP),
    "repeats": _session("poll", 68_000, finished_at=_ago(5), background=Background.WAKEUP),
    "at a limit": _session("etl", 136_000, **_failed(70, ErrorKind.RATE_LIMIT), resets_at=_ago(-90)),
    "reset unknown": _session("reports", 200_000, **_failed(70, ErrorKind.RATE_LIMIT)),
    "logged out": _session("mobile", 72_000, **_failed(2, ErrorKind.AUTH)),
    "failed, seen": _session("mailer", 44_000, **_failed(8, ErrorKind.SERVER), seen=True),
    "cache ends soon": _session("payments", 236_000, finished_at=_ago(51), cache_expires_at=_ago(-9)),
    "cache is cold": _session("invoices", 172_000, cache_expires_at=_ago(30)),
    "full, no tick": _session("scratch", 179_000, "claude-haiku-4-5"),
    "window unknown": _session("gateway", 100_000, "claude-opus-6"),
    "no reading yet": _session("new-idea", None),
    "Codex": _session("parser", 96_000, **_working(6), agent=CODEX),
    "Codex, in doubt": _session(
        "migrate", 150_000, agent=CODEX, state=State.UNKNOWN, may_be_asking=True, since=_ago(2)
    ),
    "OpenCode": _session("theme", 94_000, **_waiting(3), agent="opencode"),
    "Pi": _session("notes", 44_000, agent="pi"),
    "other machine": _session("train", 244_000, **_working(3), host="devbox"),
    "waits there": _session("1432-refund-webhooks", 88_000, **_waiting(9, "cargo test"), host="devbox"),
    "disconnected": _session("eval", None, host="gpu-2", stale=True),
}
_ON_PANELS = (
    *("asks to run", "at a limit", "finished", "working"),
    *("has a plan", "waits there", "compacts soon", "window unknown"),
    *("asks to edit", "with subagents", "monitor goes on", "will wake"),
    *("asks, seen", "failed, seen", "cache is cold", "idle"),
)
_PUSH = Field("command", "git push --force-with-lease origin fix-login")
_EDIT = Edit(
    "return sum(items)",
    "prices = [i.price for i in items]\n    return sum(prices)",
    before="def total(items):\n    ",
    line=41,
)
_OPTIONS = Option("Unique index (Recommended)", "The database refuses a second copy."), Option("Check first")
_ACTS = (ActKind.COMPACT, ""), (ActKind.PROMPT, "continue"), (ActKind.PROMPT, "/review")
# By their session's caption.
_SUBJECTS: dict[str, Request | Menu] = {
    "asks to run": Request("", ToolCall("Bash", (_PUSH,), rule=("git push *",))),
    "asks to edit": Request("", ToolCall("Edit", (Field("file_path", "cart/total.py"),), _EDIT)),
    "asks you": Request("", Form((Question("How should duplicates be kept out?", _OPTIONS),))),
    "has a plan": Request("", Plan("# Mend the logout button\n## Clear the cookie\n## Add a test")),
    "finished": Menu("", "", _ACTS, True, "The guide is rewritten. Shall I go on with the reference?"),
}


def _demo_session_face(caption: str, metrics: TextMetrics, is_next: bool = False) -> SessionFace:
    names = NameFitter(metrics).fit(Namer().name((session, None) for session in _SESSIONS.values()))
    session = _SESSIONS[caption]
    return describe.session_face(session, names[session.key], Config(), SpanFormatter(_NOW), is_next)


def _demo_detail(caption: str) -> Detail:
    return describe.detail_of(_SESSIONS[caption], SpanFormatter(_NOW))


def _demo_usage_face(five_hour: int, seen_minutes_ago: int, agent: str = CLAUDE) -> Face:
    seen_at = _ago(seen_minutes_ago)
    usage = Usage("", seen_at, Allowance(five_hour, _ago(-80), seen_at), Allowance(31, _ago(-4000), seen_at))
    return describe.usage_face(usage, Config(), SpanFormatter(_NOW), agent)


def demo_keys(metrics: TextMetrics) -> dict[str, Face]:
    """Return an example of every key's face, by its caption."""
    return {
        **{caption: _demo_session_face(caption, metrics) for caption in _SESSIONS},
        "next": _demo_session_face("asks to run", metrics, is_next=True),
        "next, quiet": describe.NOBODY_WAITS,
        "plan usage": _demo_usage_face(82, 1),
        "usage, older": _demo_usage_face(42, 25),
        "Codex's usage": _demo_usage_face(64, 25, CODEX),
        "no usage": describe.usage_face(None, Config(), SpanFormatter(_NOW)),
        "held": _demo_detail("cache ends soon"),
        "held, grey": _demo_detail("window unknown"),
        "pager, waiting": Pager(4, NeedReason.WAITING, 1),
        "pager, failed": Pager(4, NeedReason.ERROR, 1),
        "pager, finished": Pager(4, NeedReason.FINISHED, 2),
        "pager, red": Pager(4, NeedReason.FULL, 1),
        "pager": Pager(4),
        "pinned, vacant": Vacant("infra"),
        "screen locked": _demo_session_face("asks to run", metrics).without_words(),
        "plain button": Button("Mute"),
        "held, no usage": describe.USAGE_NEVER_SEEN,
        "only near": describe.PICK_THE_TAB,
        "no terminal": describe.CANNOT_FOCUS,
        "command failed": describe.PRESS_FAILED,
        "broken config": describe.BROKEN_CONFIG,
        "no sessions": describe.NO_SESSIONS,
        "no claude": describe.NO_CLAUDE,
    }


def demo_panels(metrics: TextMetrics) -> list[Face]:
    return [
        SessionPanel(_demo_session_face(caption, metrics), _demo_detail(caption)) for caption in _ON_PANELS
    ]


def demo_views(model: DeckModel, metrics_for: TextMetricsFor) -> list[list[Face]]:
    """Return the keys of example views: a command, an edit, a question, a plan and a menu."""
    device = Device("", slots_of(model, "")[: model.key_count], may_answer=True)
    held = device.slots[0].id
    views = []
    for caption, subject in _SUBJECTS.items():
        session = _SESSIONS[caption]
        name = _demo_session_face(caption, metrics_for(device.slots[0])).name
        origin = Origin(device, held, SessionContent(session.key), session, name)
        view = View(origin, subject, room_on(device, held, metrics_for), itertools.count(), now=0)
        views.append(list(view.faces.values()))
    return views
