"""The demo shows every face, from made-up sessions that go through the real resolver."""

from datetime import datetime
from typing import Any

from ringdeck.board.text import describe
from ringdeck.board.text.describe import MINUTE, SpanFormatter
from ringdeck.board.text.fitting import NameFitter
from ringdeck.board.text.names import Namer
from ringdeck.board.views.acting import lay_out_menu
from ringdeck.board.views.request_keys import lay_out_request
from ringdeck.board.views.view import Menu, Offer, room_on
from ringdeck.config.values import Config
from ringdeck.gauge.evidence import Evidence, History
from ringdeck.gauge.models import built_in_table
from ringdeck.gauge.resolver import resolve, resolve_codex, resolve_reported
from ringdeck.model.acts import ActKind
from ringdeck.model.decks import DeckModel
from ringdeck.model.devices import Device, slots_of
from ringdeck.model.faces import (
    Button,
    Face,
    Pager,
    SessionFace,
    SessionPanel,
    TextMetrics,
    TextMetricsFor,
    Vacant,
)
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.requests import Question, Request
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


def _minutes_ago(minutes: int) -> int:
    return _NOW - minutes * MINUTE


def _demo_session(name: str, tokens: int | None, model: str = "claude-opus-5-6", **fields: Any) -> Session:
    fields = {"state": State.IDLE, "branch": "fix-login"} | fields
    history = History(tokens=tokens, model=model, marker_recorded=True)
    session_id = f"{name} {fields['branch']}"
    reading = resolve(Evidence(session_id=session_id, history=history, version=built_in_table().verified_on))
    if fields.get("agent") == CODEX:
        reading = resolve_codex(session_id, "gpt-6.3-astra", tokens, 258_400)
    elif "agent" in fields:
        reading = resolve_reported(session_id, "glm-5", tokens, 200_000, compacts_at=180_000)
    session = Session(name=name, reading=reading, **fields)
    return NeedFinder(_NOW).judge(session, Config(), {}, has_terminal=True, wall=_NOW)


def _working_session(name: str, tokens: int, minutes: int, **fields: Any) -> Session:
    return _demo_session(name, tokens, state=State.WORKING, since=_minutes_ago(minutes), **fields)


def _finished_session(name: str, tokens: int, minutes: int, **fields: Any) -> Session:
    return _demo_session(name, tokens, finished_at=_minutes_ago(minutes), **fields)


def _waiting_session(name: str, tokens: int, waiting_for: WaitingFor, minutes: int, **fields: Any) -> Session:
    return _demo_session(
        name, tokens, state=State.WAITING, waiting_for=waiting_for, since=_minutes_ago(minutes), **fields
    )


def _asking_session(name: str, tokens: int, asks_for: str | None, minutes: int, **fields: Any) -> Session:
    return _waiting_session(name, tokens, WaitingFor.PERMISSION, minutes, asks_for=asks_for, **fields)


def _failed_session(name: str, tokens: int, error: ErrorKind, minutes: int, **fields: Any) -> Session:
    return _demo_session(name, tokens, state=State.ERROR, error=error, since=_minutes_ago(minutes), **fields)


_WAKEUP: dict[str, Any] = {"background": Background.WAKEUP, "wakes_at": _minutes_ago(-9)}
# By caption.
_SESSIONS = {
    "idle": _demo_session("api", 138_000),
    "working": _working_session("storefront", 232_000, 12),
    "with subagents": _working_session("audit", 112_000, 41, subagents=3),
    "finished": _finished_session("docs", 304_000, 12),
    "compacts soon": _working_session("ingest", 356_000, 0),
    "asks to run": _asking_session("billing", 168_000, "git push", 4),
    "asks to edit": _asking_session("ledger", 120_000, "Edit invoice.py", 2),
    "asks to fetch": _asking_session("crawler", 64_000, "github.com", 1),
    "asks, unclear": _asking_session("infra-ci", 180_000, None, 7),
    "asks, seen": _asking_session("deploy", 104_000, "npm test…", 15, seen=True),
    "asks you": _waiting_session("search", 96_000, WaitingFor.QUESTION, 31),
    "has a plan": _waiting_session("shop-fix-logout-button", 212_000, WaitingFor.PLAN, 130),
    "two lines": _demo_session("shop-fix-login-redirect", 140_000),
    "twin, by branch": _demo_session("shop", 304_000, branch="hotfix"),
    "its twin": _demo_session("shop", 52_000, branch="main"),
    "shell goes on": _finished_session("web", 84_000, 3, background=Background.SHELL),
    "monitor goes on": _finished_session("release", 148_000, 26, background=Background.MONITOR),
    "will wake": _finished_session("triage", 76_000, 1, **_WAKEUP),
    "shell, seen": _demo_session("admin", 92_000, background=Background.SHELL),
    "will wake, seen": _demo_session("nightly", 60_000, **_WAKEUP),
    "at a limit": _failed_session("etl", 136_000, ErrorKind.RATE_LIMIT, 70, resets_at=_NOW + 90 * MINUTE),
    "reset unknown": _failed_session("reports", 200_000, ErrorKind.RATE_LIMIT, 70),
    "logged out": _failed_session("mobile", 72_000, ErrorKind.AUTH, 2),
    "failed, seen": _failed_session("mailer", 44_000, ErrorKind.SERVER, 8, seen=True),
    "full, no tick": _demo_session("scratch", 179_000, "claude-haiku-4-5"),
    "window unknown": _demo_session("gateway", 100_000, "claude-opus-6"),
    "no reading yet": _demo_session("new-idea", None),
    "Codex": _working_session("parser", 96_000, 6, agent=CODEX),
    "Codex, in doubt": _demo_session(
        "migrate", 150_000, agent=CODEX, state=State.UNKNOWN, may_be_asking=True, since=_minutes_ago(2)
    ),
    "OpenCode": _asking_session("theme", 94_000, None, 3, agent="opencode"),
    "Pi": _demo_session("notes", 44_000, agent="pi"),
    "other machine": _working_session("train", 244_000, 3, host="devbox"),
    "waits there": _asking_session("1432-refund-webhooks", 88_000, "cargo test", 9, host="devbox"),
    "link lost": _demo_session("eval", None, host="gpu-2", stale=True),
}
_ON_PANELS = (
    *("asks to run", "at a limit", "finished", "working"),
    *("has a plan", "waits there", "compacts soon", "window unknown"),
    *("asks to edit", "with subagents", "monitor goes on", "will wake"),
    *("asks, seen", "failed, seen", "shell, seen", "idle"),
)
_PUSH = ("command", "git push --force-with-lease origin fix-login")
_EDIT = (
    ("file_path", "cart/total.py"),
    ("old_string", "def total(items):\n    return sum(items)"),
    ("new_string", "def total(items):\n    prices = [i.price for i in items]\n    return sum(prices)"),
)
_QUESTION = Question("How should duplicates be kept out?", ("Unique index (Recommended)", "Check first"))
_MENU = Menu(
    "",
    (
        Offer(ActKind.COMPACT),
        Offer(ActKind.PROMPT, "continue"),
        Offer(ActKind.PROMPT, "Run the tests, and fix what fails"),
    ),
)


def _demo_session_face(caption: str, metrics: TextMetrics, is_next: bool = False) -> SessionFace:
    names = NameFitter(metrics).fit(Namer().name((session, None) for session in _SESSIONS.values()))
    session = _SESSIONS[caption]
    return describe.session_face(session, names[session.key], Config(), SpanFormatter(_NOW), is_next)


def _demo_usage_face(five_hour: int, seen_minutes_ago: int, agent: str = CLAUDE) -> Face:
    usage = Usage(
        "",
        _minutes_ago(seen_minutes_ago),
        Allowance(five_hour, _minutes_ago(-80), _minutes_ago(seen_minutes_ago)),
        Allowance(31, _minutes_ago(-4000), _minutes_ago(seen_minutes_ago)),
    )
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
        "held": describe.detail_of(_SESSIONS["idle"]),
        "held, grey": describe.detail_of(_SESSIONS["window unknown"]),
        "pager, waiting": Pager(4, NeedReason.WAITING, 1),
        "pager, failed": Pager(4, NeedReason.ERROR, 1),
        "pager, finished": Pager(4, NeedReason.FINISHED, 2),
        "pager, red": Pager(4, NeedReason.FULL, 1),
        "pager": Pager(4),
        "pinned, vacant": Vacant("infra"),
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
        SessionPanel(_demo_session_face(caption, metrics), describe.detail_of(_SESSIONS[caption]))
        for caption in _ON_PANELS
    ]


def demo_views(model: DeckModel, metrics_for: TextMetricsFor) -> list[list[Face]]:
    """Return the keys of four example views: a command, an edit, a question and a menu."""
    device = Device("", slots_of(model, "")[: model.key_count])
    room = room_on(device, device.slots[0].id, metrics_for)
    requests = {
        "asks to run": Request(id=1, pid=1, tool="Bash", fields=(_PUSH,)),
        "working": Request(id=2, pid=2, tool="Edit", fields=_EDIT),
        "asks you": Request(id=3, pid=3, tool="AskUserQuestion", question=_QUESTION),
    }
    pages = [
        lay_out_request(request, _SESSIONS[caption], (_SESSIONS[caption].name,), room)[0]
        for caption, request in requests.items()
    ]
    session = _SESSIONS["finished"]
    pages.append(lay_out_menu(_MENU, session, (session.name,), room))
    return [[page[slot.id].face for slot in device.slots] for page in pages]
