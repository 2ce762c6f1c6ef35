"""This sets a request's text in lines, such that what a key shows can be read in only one way."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from ringdeck.board.faces import Glyph, GlyphKind, LineKind, RequestLine, TextMetrics
from ringdeck.model.requests import Json

_GAP = Glyph(GlyphKind.LETTER, " ")
_SPACE = Glyph(GlyphKind.SPACE)
_JOIN = Glyph(GlyphKind.JOIN)
_NEWLINE = Glyph(GlyphKind.ESCAPE, r"\n")
_EMPTY = Glyph(GlyphKind.ESCAPE, "empty")
_JSON = Glyph(GlyphKind.ESCAPE, "json")
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_SHORTEST_LINE = 3
_BREAKS = tuple("/\\-_=,;:")
_LETTERS = ("Ll", "Lu")
_RIGHT_TO_LEFT = ("R", "AL", "AN")


def typeset(text: str, kind: LineKind, metrics: TextMetrics) -> Iterator[RequestLine]:
    """Break a request's text into lines, lazily, since it may be far longer than any deck.

    Every line but the last ends in a sign of what comes between it and the next: a space, a newline,
    or nothing at all.
    """
    pending = [_JSON] if isinstance(text, Json) else []
    if not text:
        pending.append(_EMPTY)
    for letter in text:
        glyph = _glyph_for_letter(letter, kind, metrics)
        pending.append(glyph)
        while len(pending) > 1 and not _fit_on_one_line(pending, metrics):
            line, pending = _break_line(pending, metrics)
            yield RequestLine(kind, _with_plain_gaps(line))
        if glyph == _NEWLINE:
            yield RequestLine(kind, _with_plain_gaps(pending))
            pending = []
    if pending:
        yield RequestLine(kind, _with_plain_gaps(pending))


def _glyph_for_letter(letter: str, kind: LineKind, metrics: TextMetrics) -> Glyph:
    if letter == " ":
        return _SPACE
    category = unicodedata.category(letter)
    is_visible = category[0] in "LNPS" and unicodedata.bidirectional(letter) not in _RIGHT_TO_LEFT
    if is_visible and metrics.can_show(letter):
        if letter.isascii() or kind is LineKind.PROSE:
            return Glyph(GlyphKind.LETTER, letter)
        # A sign is escaped: to a shell a curly quote is no quote, and no eye tells the two apart.
        if category in _LETTERS:
            return Glyph(GlyphKind.FOREIGN, letter)
    code = ord(letter)
    return Glyph(
        GlyphKind.ESCAPE, _SHORT_ESCAPES.get(letter) or (f"\\x{code:02x}" if code < 256 else f"U+{code:04X}")
    )


def _fit_on_one_line(glyphs: Iterable[Glyph], metrics: TextMetrics) -> bool:
    return sum(map(metrics.share_of_line, glyphs)) <= 1


def _break_line(glyphs: list[Glyph], metrics: TextMetrics) -> tuple[list[Glyph], list[Glyph]]:
    """Split glyphs into those that stay on the line and the rest, at best after a space or a sign."""
    places = range(len(glyphs) - 1, _SHORTEST_LINE - 1, -1)
    if at := next((at for at in places if glyphs[at - 1] == _SPACE), 0):
        return glyphs[:at], glyphs[at:]
    fitting = [
        at for at in range(len(glyphs) - 1, 0, -1) if _fit_on_one_line([*glyphs[:at], _JOIN], metrics)
    ] or [1]
    after_sign = (at for at in fitting if at > len(glyphs) // 2 and glyphs[at - 1].text in _BREAKS)
    at = next(after_sign, fitting[0])
    return [*glyphs[:at], _JOIN], glyphs[at:]


def _with_plain_gaps(glyphs: list[Glyph]) -> tuple[Glyph, ...]:
    """Draw a single space between two letters as a gap, since it needs no sign."""
    letters = [False, *(glyph.kind in (GlyphKind.LETTER, GlyphKind.FOREIGN) for glyph in glyphs), False]
    neighbours = zip(letters, itertools.islice(letters, 2, None), strict=False)
    return tuple(
        _GAP if glyph == _SPACE and all(around) else glyph
        for glyph, around in zip(glyphs, neighbours, strict=True)
    )
