"""Token counts, as people read and write them."""

import re

from ringdeck.model.reading import Reading, WindowSource

MAX_TOKENS = 10**12

_WHOLE = re.compile(r"[0-9]{1,12}|[0-9]{1,3}(?:[,_ ][0-9]{3}){1,3}")
_SCALED = re.compile(r"([0-9]{1,6}(?:\.[0-9]{1,6})?) ?([km])")


def parse_size(size: object) -> int | None:
    """Return `200000`, `"200,000"`, `"200k"` or `"1.5M"` as a positive number, and anything else as None."""
    text = str(size).strip().lower()
    if _WHOLE.fullmatch(text):
        return int(re.sub(r"\D", "", text)) or None
    if scaled := _SCALED.fullmatch(text):
        return round(float(scaled[1]) * (1_000 if scaled[2] == "k" else 1_000_000)) or None
    return None


def short_size(tokens: int) -> str:
    """Write a token count in at most three digits: `950`, `138k`, `1.05M`."""
    if tokens < 1_000:
        return str(tokens)
    if tokens < 999_500:
        return f"{(tokens + 500) // 1_000}k"
    return f"{min(tokens / 1_000_000, 999):.3g}M"


def tokens_of_window(reading: Reading) -> str:
    """Write a reading as `138k / 400k`. A guessed window is not shown."""
    if reading.tokens_used is None:
        return "no reading"
    guessed = reading.window_source is WindowSource.DEFAULT
    return f"{short_size(reading.tokens_used)} / {'?' if guessed else short_size(reading.tokens_total)}"
