"""How much of a subscription's limits is used. Times are Unix seconds."""

from msgspec import Struct


class Allowance(Struct, frozen=True):
    """One of the plan's windows."""

    pct_used: int
    resets_at: int


class Usage(Struct, frozen=True):
    """Of one config folder. A window is None if it was never reported, or its reset has passed."""

    claude_dir: str
    seen_at: int
    five_hour: Allowance | None = None
    seven_day: Allowance | None = None
