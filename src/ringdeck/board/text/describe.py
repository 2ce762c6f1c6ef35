"""What the faces of a session, and of the plan's usage, say."""

import math
from datetime import datetime

from ringdeck.config.values import Config
from ringdeck.gauge.models import display_name, is_marked
from ringdeck.gauge.sizes import short_size, tokens_of_window
from ringdeck.model.faces import Detail, DisplayState, Notice, Ring, SessionFace, Tone, UsageBar, UsageFace
from ringdeck.model.reading import Note, Reading, WindowSource
from ringdeck.model.report import FIVE_HOURS, SEVEN_DAYS, Allowance, Usage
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
from ringdeck.seen.urgency import percent_to_compaction

MINUTE = 60
_HOUR = 60 * MINUTE
_DAY = 24 * _HOUR
_UNIT_SIGNS = {MINUTE: "m", _HOUR: "h", _DAY: "d"}

NO_SESSIONS = Notice("no sessions")
NO_CLAUDE = Notice("claude not found")
NOBODY_WAITS = Notice("nobody needs you")
BROKEN_CONFIG = Notice("config error", alarm=True)
PICK_THE_TAB = Notice("pick the tab")
CANNOT_FOCUS = Notice("can't focus", alarm=True)
PRESS_FAILED = Notice("press failed", alarm=True)
USAGE_NEVER_SEEN = Notice("needs the mod and a plan")
CODEX_USAGE_NEVER_SEEN = Notice("needs a Codex reply and a plan")
USAGE_WAS_RESET = Notice("reset since the last reply")

_WAIT_WORDS: dict[WaitingFor | None, str] = {
    WaitingFor.PERMISSION: "allow?",
    WaitingFor.QUESTION: "question",
    WaitingFor.PLAN: "plan OK?",
}
_ERROR_WORDS: dict[ErrorKind | None, str] = {ErrorKind.AUTH: "logged out", ErrorKind.SERVER: "API error"}
_DISPLAY_STATES = {
    State.WORKING: DisplayState.WORKING,
    State.WAITING: DisplayState.WAITING,
    State.ERROR: DisplayState.ERROR,
}
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Use on other machines is not seen, so an older value may be well behind.
_USAGE_FRESH_FOR = 15 * MINUTE
# With fewer tokens, a cold cache costs too little to be worth a mark.
_COSTLY_CONTEXT = 50_000


class SpanFormatter:
    """Words spans of time, such as `4m`, and notes when the first will read otherwise."""

    def __init__(self, wall: float) -> None:
        self.wall = wall
        self.changes_in = math.inf

    def since(self, moment: float) -> str:
        """Word the time since a moment. It is never below zero, though a remote's clock may be ahead."""
        seconds = max(0, self.wall - moment)
        unit = next((unit for unit in (_DAY, _HOUR) if seconds >= unit), MINUTE)
        self.note_change_in(unit - seconds % unit)
        return f"{min(seconds // unit, 999):.0f}{_UNIT_SIGNS[unit]}" if seconds >= MINUTE else "<1m"

    def minutes_until(self, moment: float) -> int:
        seconds = max(0, moment - self.wall)
        if seconds:
            self.note_change_in(seconds % MINUTE or MINUTE)
        return math.ceil(seconds / MINUTE)

    def until(self, moment: float) -> str:
        hours, minutes = divmod(self.minutes_until(moment), 60)
        if hours >= 24:
            return f"{min(hours // 24, 999)}d {hours % 24}h"
        return f"{hours}h{minutes:02}" if hours else f"{minutes}m"

    def note_change_in(self, seconds: float) -> None:
        self.changes_in = min(self.changes_in, seconds)


def session_face(
    session: Session, name: tuple[str, ...], config: Config, spans: SpanFormatter, is_next: bool = False
) -> SessionFace:
    words, age = _words_and_age(session, spans)
    has_need = session.need is not None and session.need.reason is not NeedReason.FULL
    is_seen = session.state in (State.WAITING, State.ERROR) and not has_need
    ring = ring_of(session, config)
    agent = None if session.agent == CLAUDE else session.agent
    state = display_state_of(session)
    cache_minutes = _cache_minutes(session, spans)
    return SessionFace(name, ring, state, words, session.host, is_next, age, is_seen, agent, cache_minutes)


def _cache_minutes(session: Session, spans: SpanFormatter) -> int | None:
    """Return the minutes that the cache has left, once a large session at rest is in its last fifth."""
    reading = session.reading
    is_costly = (reading.tokens_used or 0) >= _COSTLY_CONTEXT and session.state is not State.WORKING
    if not (is_costly and reading.cache_expires_at and reading.cache_lifetime):
        return None
    shown_in = reading.cache_expires_at - reading.cache_lifetime / 5 - spans.wall
    if shown_in > 0:
        spans.note_change_in(shown_in)
        return None
    return spans.minutes_until(reading.cache_expires_at)


def cache_words(reading: Reading, spans: SpanFormatter) -> str:
    """Say `42m` or `cold`, or nothing if the cache's expiry is not known."""
    if reading.cache_expires_at is None:
        return ""
    minutes = spans.minutes_until(reading.cache_expires_at)
    return f"{minutes}m" if minutes else "cold"


def display_state_of(session: Session) -> DisplayState:
    if session.stale:
        return DisplayState.STALE
    if session.need and session.need.reason is NeedReason.FINISHED:
        return DisplayState.FINISHED
    return _DISPLAY_STATES.get(session.state, DisplayState.IDLE)


def caption_of(session: Session, spans: SpanFormatter) -> str:
    """Say what a session does or needs, and for how long."""
    return " ".join(_words_and_age(session, spans)).strip()


def _words_and_age(session: Session, spans: SpanFormatter) -> tuple[str, str]:
    state = display_state_of(session)
    if state is DisplayState.WORKING:
        return _work_words_and_age(session, spans)
    if state is DisplayState.WAITING:
        words = (
            f"{session.asks_for}?" if session.asks_for else _WAIT_WORDS.get(session.waiting_for, "waiting")
        )
        return words, _age(session.since, spans)
    if state is DisplayState.ERROR:
        if session.error is ErrorKind.RATE_LIMIT:
            return _limit_words(session, spans), ""
        return _ERROR_WORDS.get(session.error, "error"), _age(session.failed_at or session.since, spans)
    if session.may_be_asking:
        return "tool?", _age(session.since, spans)
    finished = session.need if state is DisplayState.FINISHED else None
    if session.background is Background.WAKEUP:
        if session.wakes_at is None:
            return "done, repeats" if finished else "repeats", ""
        left = spans.until(session.wakes_at)
        return f"done, wakes {left}" if finished else f"wakes in {left}", ""
    if finished:
        return f"done +{session.background}" if session.background else "done", spans.since(finished.at)
    return f"{session.background} runs" if session.background else "", ""


def _age(moment: float | None, spans: SpanFormatter) -> str:
    return "" if moment is None else spans.since(moment)


def _work_words_and_age(session: Session, spans: SpanFormatter) -> tuple[str, str]:
    count = session.subagents
    words = f"{count} subagent{'' if count == 1 else 's'}" if count else "working"
    if session.retrying:
        return "retrying", ""
    age = _age(session.since, spans)
    return words, age if session.since and spans.wall - session.since >= MINUTE else ""


def _limit_words(session: Session, spans: SpanFormatter) -> str:
    """Say when a limit resets, else how long ago it was met, such that neither reads as the other."""
    if session.resets_at is None or session.resets_at > spans.wall + 7 * _DAY:
        age = _age(session.failed_at or session.since, spans)
        return f"limit {age} ago" if age else "limit"
    left = session.resets_at - spans.wall
    if left <= 0:
        return "limit is over"
    reset = datetime.fromtimestamp(session.resets_at)
    if left > _DAY:
        spans.note_change_in(left - _DAY)
        return f"limit till {_WEEKDAYS[reset.weekday()]}"
    spans.note_change_in(left)
    return f"limit till {reset:%H:%M}"


def ring_of(session: Session, config: Config) -> Ring:
    reading = session.reading
    if session.stale:
        return Ring("stale")
    if reading.tokens_used is None or reading.pct_used is None:
        return Ring("–")
    if reading.window_source is WindowSource.DEFAULT:
        return Ring(short_size(reading.tokens_used), reading.pct_used, Tone.GUESS)
    tick = min(100, 100 * reading.compacts_at / reading.tokens_total) if reading.compacts_at else None
    return Ring(
        str(reading.pct_used),
        reading.pct_used,
        _tone_for_percent(percent_to_compaction(session), config),
        tick,
    )


def _tone_for_percent(percent: float, config: Config) -> Tone:
    amber_from, red_from = config.warn_at
    if percent >= red_from:
        return Tone.RED
    return Tone.AMBER if percent >= amber_from else Tone.CALM


def detail_of(session: Session, spans: SpanFormatter | None = None) -> Detail:
    """Return the details that a hold on a session's key shows. With `spans`, they tell of the cache."""
    reading = session.reading
    words = cache_words(reading, spans) if spans else ""
    cache = f"cache {words}" if words else ""
    return Detail(
        _model_name(reading.model),
        tokens_of_window(reading),
        _tokens_left_text(reading),
        session.branch,
        cache,
    )


def _model_name(model: str | None) -> str:
    if model is None:
        return "–"
    return display_name(model) + (" 1M" if is_marked(model) else "")


def _tokens_left_text(reading: Reading) -> str:
    """Say what is left before compaction, or why that is not known."""
    if reading.tokens_used is None or reading.window_source is WindowSource.DEFAULT:
        return reading.note.cause if isinstance(reading.note, Note) else "See status"
    left = (reading.compacts_at or reading.tokens_total) - reading.tokens_used
    if left > 0:
        return f"{short_size(left)} until compaction" if reading.compacts_at else f"{short_size(left)} left"
    return "compacts next" if reading.compacts_at else "full"


def periods_of(usage: Usage | None, spans: SpanFormatter) -> dict[int, Allowance | None]:
    """Return the use of a plan's two periods, by their minutes. One that is unknown or over has None."""
    known = usage.periods if usage else {}
    running = {length: period for length, period in known.items() if period.resets_at > spans.wall}
    lengths = list(dict.fromkeys([*running, FIVE_HOURS, SEVEN_DAYS]))[:2]
    return {length: running.get(length) for length in sorted(lengths)}


def period_label(minutes: int) -> str:
    seconds = minutes * MINUTE
    return f"{round(seconds / _DAY)} d" if seconds >= _DAY else f"{math.ceil(seconds / _HOUR)} h"


def usage_face(usage: Usage | None, config: Config, spans: SpanFormatter, agent: str = CLAUDE) -> UsageFace:
    whose = None if agent == CLAUDE else agent
    periods = periods_of(usage, spans)
    first, second = (_usage_bar(length, period, config, spans.wall) for length, period in periods.items())
    known = [period for period in periods.values() if period]
    if usage is None or not known:
        return UsageFace((first, second), tuple(filter(None, ["no usage", whose])))
    # With both used up, only the later reset lets work go on.
    nearer = max(known, key=lambda period: (period.pct_used, period.resets_at))
    age = age_of(usage, spans)
    if whose:
        age = f"{whose} {spans.since(usage.seen_at)} ago" if age else whose
    footer = filter(None, [f"resets {spans.until(nearer.resets_at)}", age])
    return UsageFace((first, second), tuple(footer))


def _usage_bar(minutes: int, period: Allowance | None, config: Config, wall: float) -> UsageBar:
    label = period_label(minutes)
    if period is None:
        return UsageBar(label)
    passed = max(0, 1 - (period.resets_at - wall) / (minutes * MINUTE))
    return UsageBar(label, period.pct_used, _tone_for_percent(period.pct_used, config), int(100 * passed))


def age_of(usage: Usage | Allowance, spans: SpanFormatter) -> str | None:
    """Say how old the plan's usage is, or return None while it is fresh."""
    fresh_for = usage.seen_at + _USAGE_FRESH_FOR - spans.wall
    if fresh_for > 0:
        spans.note_change_in(fresh_for)
        return None
    return f"seen {spans.since(usage.seen_at)} ago"


def usage_detail(usage: Usage | None, spans: SpanFormatter, agent: str = CLAUDE) -> Detail | Notice:
    """Return what a hold on the usage key shows: both resets, or why there are none."""
    if usage is None:
        return CODEX_USAGE_NEVER_SEEN if agent == CODEX else USAGE_NEVER_SEEN
    periods = periods_of(usage, spans)
    if not any(periods.values()):
        return USAGE_WAS_RESET
    first, second = (
        f"{period_label(length)}: {spans.until(period.resets_at) if period else '–'}"
        for length, period in periods.items()
    )
    return Detail("resets in", first, second, f"seen {spans.since(usage.seen_at)} ago")
