"""This works out what the faces of a session, or of the plan's usage, say."""

import math

from ringdeck.board.attention import Alert, alert_of, pressure
from ringdeck.board.faces import Bar, Detail, DisplayState, Notice, Ring, SessionFace, Tone, UsageFace
from ringdeck.config.values import Config
from ringdeck.gauge.ids import display_name, is_marked
from ringdeck.gauge.sizes import short_size, tokens_of_window
from ringdeck.model.reading import Note, Reading, WindowSource
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.session import ErrorKind, Session, State, WaitingFor

MINUTE = 60
_HOUR = 60 * MINUTE
_DAY = 24 * _HOUR

NO_SESSIONS = Notice("no Claude sessions")
NO_CLAUDE = Notice("claude not found")
NOBODY_WAITS = Notice("nobody waits")
BROKEN_CONFIG = Notice("config error", alarm=True)
CANNOT_FOCUS = Notice("can't focus", alarm=True)
PRESS_FAILED = Notice("press failed", alarm=True)
USAGE_NEVER_SEEN = Notice("needs the status line and a plan")
USAGE_WAS_RESET = Notice("reset since the last reply")

ALERT_WORDS = {
    Alert.WAITING: "waiting",
    Alert.FAILED: "failed",
    Alert.FINISHED: "finished",
    Alert.NEAR_FULL: "near full",
}
_WAIT_WORDS: dict[WaitingFor | None, str] = {
    WaitingFor.PERMISSION: "allow?",
    WaitingFor.QUESTION: "question",
    WaitingFor.PLAN: "plan",
}
_ERROR_WORDS: dict[ErrorKind | None, str] = {
    ErrorKind.RATE_LIMIT: "limit",
    ErrorKind.AUTH: "login",
    ErrorKind.SERVER: "server",
}
_ALERT_STATES: dict[Alert | None, DisplayState] = {
    Alert.WAITING: DisplayState.WAITING,
    Alert.FAILED: DisplayState.ERROR,
    Alert.FINISHED: DisplayState.FINISHED,
}
# Use on other machines is not seen, so an older value may be well behind.
_USAGE_FRESH_FOR = 15 * MINUTE


class SpanFormatter:
    """Words spans from one moment of the wall clock, and notes when the first of them will read otherwise."""

    def __init__(self, wall: float) -> None:
        self.wall = wall
        self.changes_in = math.inf

    def since(self, moment: float) -> str:
        """Never below zero, since a remote's clock may be ahead."""
        seconds = max(0, self.wall - moment)
        unit, sign = next((pair for pair in ((_DAY, "d"), (_HOUR, "h")) if seconds >= pair[0]), (MINUTE, "m"))
        self.expires_in(unit - seconds % unit)
        return f"{min(seconds // unit, 999):.0f}{sign}" if seconds >= MINUTE else "<1m"

    def until(self, moment: float) -> str:
        seconds = max(0, moment - self.wall)
        self.expires_in(seconds % MINUTE or MINUTE)
        hours, minutes = divmod(math.ceil(seconds / MINUTE), 60)
        if hours >= 24:
            return f"{min(hours // 24, 999)}d {hours % 24}h"
        return f"{hours}h{minutes:02}" if hours else f"{minutes}m"

    def expires_in(self, seconds: float) -> None:
        self.changes_in = min(self.changes_in, seconds)


def face_of(
    session: Session, name: tuple[str, ...], config: Config, spans: SpanFormatter, is_next: bool = False
) -> SessionFace:
    state = state_of(session, config)
    caption = caption_of(session, state, spans)
    return SessionFace(name, ring_of(session, config), state, caption, session.host, is_next)


def state_of(session: Session, config: Config) -> DisplayState:
    if session.stale:
        return DisplayState.STALE
    calm = DisplayState.WORKING if session.state is State.WORKING else DisplayState.IDLE
    return _ALERT_STATES.get(alert_of(session, config), calm)


def caption_of(session: Session, state: DisplayState, spans: SpanFormatter) -> str:
    """Why a session needs you, and for how long. An older remote tells neither."""
    words = {
        DisplayState.WAITING: _WAIT_WORDS.get(session.waiting_for, "waiting"),
        DisplayState.ERROR: _ERROR_WORDS.get(session.error, "error"),
        DisplayState.FINISHED: "done",
    }
    if state not in words:
        return ""
    began = session.finished_at if state is DisplayState.FINISHED else session.since
    return words[state] if began is None else f"{words[state]} {spans.since(began)}"


def ring_of(session: Session, config: Config) -> Ring:
    reading = session.reading
    if session.stale:
        return Ring("stale")
    if reading.tokens_used is None or reading.pct_used is None:
        return Ring("–")
    if reading.window_source is WindowSource.DEFAULT:
        return Ring(short_size(reading.tokens_used), reading.pct_used, Tone.GUESS)
    tick = min(100, 100 * reading.compacts_at / reading.tokens_total) if reading.compacts_at else None
    return Ring(str(reading.pct_used), reading.pct_used, _tone(pressure(reading), config), tick)


def _tone(percent: float, config: Config) -> Tone:
    amber_from, red_from = config.warn_at
    if percent >= red_from:
        return Tone.RED
    return Tone.AMBER if percent >= amber_from else Tone.CALM


def detail_of(session: Session) -> Detail:
    reading = session.reading
    return Detail(_model_name(reading.model), tokens_of_window(reading), _outlook(reading), session.branch)


def _model_name(model: str | None) -> str:
    if model is None:
        return "–"
    return display_name(model) + (" 1M" if is_marked(model) else "")


def _outlook(reading: Reading) -> str:
    """What is left before compaction, or why that is not known."""
    if reading.tokens_used is None or reading.window_source is WindowSource.DEFAULT:
        return reading.note.cause if isinstance(reading.note, Note) else "See status"
    left = (reading.compacts_at or reading.tokens_total) - reading.tokens_used
    if left > 0:
        return f"{short_size(left)} left"
    return "compacts next" if reading.compacts_at else "full"


def windows_of(usage: Usage | None, spans: SpanFormatter) -> dict[str, Allowance | None]:
    """By label. One whose reset has passed has no value."""
    windows = {"5 h": usage.five_hour if usage else None, "7 d": usage.seven_day if usage else None}
    return {
        label: window if window and window.resets_at > spans.wall else None
        for label, window in windows.items()
    }


def usage_face(usage: Usage | None, config: Config, spans: SpanFormatter) -> UsageFace:
    windows = windows_of(usage, spans)
    five_hour, seven_day = (
        Bar(label, window.pct_used, _tone(window.pct_used, config)) if window else Bar(label)
        for label, window in windows.items()
    )
    known = [window for window in windows.values() if window]
    if usage is None or not known:
        return UsageFace((five_hour, seven_day), ("no usage",))
    # With both used up, only the later reset lets work go on.
    nearer = max(known, key=lambda window: (window.pct_used, window.resets_at))
    footer = filter(None, [f"resets {spans.until(nearer.resets_at)}", age_of(usage, spans)])
    return UsageFace((five_hour, seven_day), tuple(footer))


def age_of(usage: Usage, spans: SpanFormatter) -> str | None:
    """None while it is fresh."""
    fresh_for = usage.seen_at + _USAGE_FRESH_FOR - spans.wall
    if fresh_for > 0:
        spans.expires_in(fresh_for)
        return None
    return f"seen {spans.since(usage.seen_at)} ago"


def usage_detail(usage: Usage | None, spans: SpanFormatter) -> Detail | Notice:
    """For a hold: both resets, or why there is nothing to show."""
    if usage is None:
        return USAGE_NEVER_SEEN
    windows = windows_of(usage, spans)
    if not any(windows.values()):
        return USAGE_WAS_RESET
    five_hour, seven_day = (
        f"{label}: {spans.until(window.resets_at) if window else '–'}" for label, window in windows.items()
    )
    return Detail("resets in", five_hour, seven_day, f"seen {spans.since(usage.seen_at)} ago")
