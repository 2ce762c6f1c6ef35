"""A request's text in lines, such that what a key shows can be read in only one way."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from ringdeck.board.faces import Glyph, Line, Mark, Part, TextMetrics
from ringdeck.model.requests import Json

_GAP = Glyph(Mark.LETTER, " ")
_SPACE = Glyph(Mark.SPACE)
_JOIN = Glyph(Mark.JOIN)
_NEWLINE = Glyph(Mark.ESCAPE, r"\n")
_EMPTY = Glyph(Mark.ESCAPE, "empty")
_JSON = Glyph(Mark.ESCAPE, "json")
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_SHORTEST_LINE = 3
_BREAKS = tuple("/\\-_=,;:")
_LETTERS = ("Ll", "Lu")
_RIGHT_TO_LEFT = ("R", "AL", "AN")


def lines_of(text: str, part: Part, metrics: TextMetrics) -> Iterator[Line]:
    """Lazily, since a request may be far longer than any deck.

    Every line but the last ends in a sign of what comes between it and the next: a space, a newline,
    or nothing at all.
    """
    pending = [_JSON] if isinstance(text, Json) else []
    for glyph in (_glyph(letter, part, metrics) for letter in text) if text else [_EMPTY]:
        pending.append(glyph)
        while len(pending) > 1 and not _fits(pending, metrics):
            line, pending = _broken(pending, metrics)
            yield Line(part, _with_plain_gaps(line))
        if glyph == _NEWLINE:
            yield Line(part, _with_plain_gaps(pending))
            pending = []
    if pending:
        yield Line(part, _with_plain_gaps(pending))


def _glyph(letter: str, part: Part, metrics: TextMetrics) -> Glyph:
    if letter == " ":
        return _SPACE
    category = unicodedata.category(letter)
    is_visible = category[0] in "LNPS" and unicodedata.bidirectional(letter) not in _RIGHT_TO_LEFT
    if is_visible and metrics.can_show(letter):
        if letter.isascii() or part is Part.PROSE:
            return Glyph(Mark.LETTER, letter)
        # A sign is escaped: to a shell a curly quote is no quote, and no eye tells the two apart.
        if category in _LETTERS:
            return Glyph(Mark.FOREIGN, letter)
    code = ord(letter)
    return Glyph(
        Mark.ESCAPE, _SHORT_ESCAPES.get(letter) or (f"\\x{code:02x}" if code < 256 else f"U+{code:04X}")
    )


def _fits(glyphs: Iterable[Glyph], metrics: TextMetrics) -> bool:
    return sum(map(metrics.share_of_line, glyphs)) <= 1


def _broken(glyphs: list[Glyph], metrics: TextMetrics) -> tuple[list[Glyph], list[Glyph]]:
    """Too many for a line: those that stay on it, and the rest. Best after a space, then after a sign."""
    places = range(len(glyphs) - 1, _SHORTEST_LINE - 1, -1)
    if at := next((at for at in places if glyphs[at - 1] == _SPACE), 0):
        return glyphs[:at], glyphs[at:]
    fitting = [at for at in range(len(glyphs) - 1, 0, -1) if _fits([*glyphs[:at], _JOIN], metrics)] or [1]
    after_sign = (at for at in fitting if at > len(glyphs) // 2 and glyphs[at - 1].text in _BREAKS)
    at = next(after_sign, fitting[0])
    return [*glyphs[:at], _JOIN], glyphs[at:]


def _with_plain_gaps(glyphs: list[Glyph]) -> tuple[Glyph, ...]:
    """One space between two letters of a line needs no sign."""
    letters = [False, *(glyph.mark in (Mark.LETTER, Mark.FOREIGN) for glyph in glyphs), False]
    neighbours = zip(letters, itertools.islice(letters, 2, None), strict=False)
    return tuple(
        _GAP if glyph == _SPACE and all(around) else glyph
        for glyph, around in zip(glyphs, neighbours, strict=True)
    )
