"""The plan usage that Codex notes with each reply. A period goes by its length, whatever Codex calls it."""

from typing import Annotated

from msgspec import Meta, Struct

from ringdeck.base.decode import decode
from ringdeck.model.report import FIVE_HOURS, SEVEN_DAYS, Allowance, Usage
from ringdeck.model.session import CODEX

# In minutes. Codex takes any length within 5% of one of these for it.
_USUAL_LENGTHS = (FIVE_HOURS, 1_440, SEVEN_DAYS, 43_200, 525_600)


class _Limit(Struct):
    used_percent: Annotated[float, Meta(ge=0, le=1e6)]
    window_minutes: Annotated[int, Meta(ge=0, le=10**7)] | None = None
    resets_at: Annotated[int, Meta(ge=0, le=10**11)] | None = None


class _Limits(Struct):
    limit_id: str | None = None
    primary: _Limit | None = None
    secondary: _Limit | None = None


def usage_in(rate_limits: bytes, seen_at: int) -> Usage | None:
    try:
        limits = decode(rate_limits, _Limits)
    except ValueError:
        return None
    if limits.limit_id not in (None, CODEX):  # some models have limits of their own
        return None
    periods = {}
    for limit in (limits.primary, limits.secondary):
        if limit and limit.resets_at and (minutes := limit.window_minutes):
            length = next((usual for usual in _USUAL_LENGTHS if abs(minutes - usual) <= usual / 20), minutes)
            periods[length] = Allowance(min(100, int(limit.used_percent + 0.5)), limit.resets_at, seen_at)
    return usage_of(periods, seen_at) if periods else None


def usage_of(periods: dict[int, Allowance], seen_at: int) -> Usage:
    others = {length: period for length, period in periods.items() if length not in (FIVE_HOURS, SEVEN_DAYS)}
    return Usage("", seen_at, periods.get(FIVE_HOURS), periods.get(SEVEN_DAYS), CODEX, others)
