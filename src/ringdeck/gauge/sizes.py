"""Token counts as people write and read them."""

import re

MAX_TOKENS = 10**12

_WHOLE = re.compile(r"[0-9]{1,12}|[0-9]{1,3}(?:[,_ ][0-9]{3}){1,3}")
_SCALED = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([km])")


def parse_size(size: object) -> int | None:
    """`200000`, `"200,000"`, `"200k"` or `"1.5M"` as a positive number; anything else is None."""
    text = str(size).strip().lower()
    if _WHOLE.fullmatch(text):
        return int(re.sub(r"\D", "", text)) or None
    if scaled := _SCALED.fullmatch(text):
        return round(float(scaled[1]) * (1_000 if scaled[2] == "k" else 1_000_000)) or None
    return None


def short_size(tokens: int) -> str:
    """At most three digits: `950`, `138k`, `1.05M`."""
    if tokens < 1_000:
        return str(tokens)
    if tokens < 999_500:
        return f"{(tokens + 500) // 1_000}k"
    return f"{min(tokens / 1_000_000, 999):.3g}M"
