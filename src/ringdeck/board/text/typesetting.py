"""The lines of a view's text, which can be read in only one way.

A line that ends with no sign is followed by one space. Every other space, and each break within a word,
has a sign.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ringdeck.model.faces import Glyph, GlyphKind, LineKind, TextLine, TextMetrics
from ringdeck.model.requests import Json

LINES_ON_A_KEY = 4

_GAP = Glyph(GlyphKind.LETTER, " ")
_SPACE = Glyph(GlyphKind.SPACES)
_JOIN = Glyph(GlyphKind.JOIN)
_ELLIPSIS = Glyph(GlyphKind.LETTER, "…")
_NEWLINE = Glyph(GlyphKind.ESCAPE, r"\n")
_EMPTY = Glyph(GlyphKind.ESCAPE, "empty")
_JSON = Glyph(GlyphKind.ESCAPE, "json")
_MARKS = {LineKind.REMOVED: Glyph(GlyphKind.MARK, "-"), LineKind.ADDED: Glyph(GlyphKind.MARK, "+")}
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_SHORTEST_LINE = 3
_BREAKS_AFTER = tuple("/\\-_=,;:.([")
_LETTERS = ("Ll", "Lu")
_RIGHT_TO_LEFT = ("R", "AL", "AN")
_LONGEST_LABEL = 200  # no key holds more
_LONGEST_FIRST_WORD = 10

Lines = tuple[TextLine, ...]


class Paragraph(Struct, frozen=True):
    """A paragraph is a text that begins on a new line."""

    kind: LineKind
    glyphs: Sequence[Glyph]


def paragraph_of(text: str, kind: LineKind, metrics: TextMetrics) -> Paragraph:
    """Turn a text into glyphs. Only prose, which runs nothing, loses its runs of spaces and its line ends."""
    if kind is LineKind.PROSE:
        glyphs = [glyph for word in text.split() for glyph in (_GAP, *_glyphs_of_word(word, metrics))]
        return Paragraph(kind, glyphs[1:] or [_EMPTY])
    glyphs = [_JSON] if isinstance(text, Json) else []
    if kind in _MARKS:
        glyphs.append(_MARKS[kind])
    elif not text:
        glyphs.append(_EMPTY)
    for piece in re.findall(" +|.", text, re.DOTALL):
        if piece == " ":
            glyphs.append(_SPACE)
        elif piece.startswith(" "):
            glyphs.append(Glyph(GlyphKind.SPACES, str(len(piece))))
        else:
            glyphs.append(_glyph_of(piece, kind, metrics))
    # A single space between two letters needs no sign.
    for at in range(1, len(glyphs) - 1):
        if glyphs[at] == _SPACE and _is_letter(glyphs[at - 1]) and _is_letter(glyphs[at + 1]):
            glyphs[at] = _GAP
    return Paragraph(kind, glyphs)


def _glyphs_of_word(word: str, metrics: TextMetrics) -> Iterator[Glyph]:
    """Yield a word of prose. One that mixes alphabets could pass for another, so it is set as a value is."""
    alphabets = {unicodedata.name(letter, "").partition(" ")[0] for letter in word if letter.isalpha()}
    kind = LineKind.VALUE if len(alphabets) > 1 else LineKind.PROSE
    return (_glyph_of(letter, kind, metrics) for letter in word)


def _is_letter(glyph: Glyph) -> bool:
    return glyph.kind in (GlyphKind.LETTER, GlyphKind.FOREIGN)


def _glyph_of(letter: str, kind: LineKind, metrics: TextMetrics) -> Glyph:
    category = unicodedata.category(letter)
    is_visible = category[0] in "LNPS" and unicodedata.bidirectional(letter) not in _RIGHT_TO_LEFT
    if is_visible and metrics.can_show(letter):
        if letter.isascii() or kind is LineKind.PROSE:
            return Glyph(GlyphKind.LETTER, letter)
        # A sign is escaped: to a shell a curly quote is no quote, and no eye tells the two apart.
        if category in _LETTERS:
            return Glyph(GlyphKind.FOREIGN, letter)
    code = ord(letter)
    by_code = f"\\x{code:02x}" if code < 256 else f"U+{code:04X}"
    return Glyph(GlyphKind.ESCAPE, _SHORT_ESCAPES.get(letter, by_code))


def fill_slots(
    blocks: Iterable[Sequence[Paragraph]], slots: Iterator[TextMetrics], keep_together: bool
) -> Iterator[Lines]:
    """Yield each slot's lines. With `keep_together`, a block that would be split begins a new slot."""
    metrics = next(slots)
    lines: list[TextLine] = []
    for block in blocks:
        lines_left = LINES_ON_A_KEY - len(lines)
        must_move = keep_together and bool(lines) and _would_be_split(block, lines_left, metrics)
        for paragraph in block:
            start = 0
            while start < len(paragraph.glyphs):
                if must_move or len(lines) == LINES_ON_A_KEY:
                    yield tuple(lines)
                    metrics = next(slots)
                    lines = []
                    must_move = False
                line, start = _take_line(paragraph, start, metrics)
                lines.append(line)
    if lines:
        yield tuple(lines)


def _would_be_split(block: Sequence[Paragraph], lines_left: int, metrics: TextMetrics) -> bool:
    for paragraph in block:
        lines, rest = first_lines(paragraph, lines_left, metrics)
        if rest.glyphs:
            return True
        lines_left -= len(lines)
    return False


def first_lines(paragraph: Paragraph, count: int, metrics: TextMetrics) -> tuple[Lines, Paragraph]:
    """Return up to that many lines of a paragraph, and what is left of it."""
    lines: list[TextLine] = []
    start = 0
    while start < len(paragraph.glyphs) and len(lines) < count:
        line, start = _take_line(paragraph, start, metrics)
        lines.append(line)
    return tuple(lines), Paragraph(paragraph.kind, paragraph.glyphs[start:])


def _take_line(paragraph: Paragraph, start: int, metrics: TextMetrics) -> tuple[TextLine, int]:
    """Return a line and where the next begins. It ends at best at a gap, else after a sign."""
    kind, glyphs = paragraph.kind, paragraph.glyphs
    end = _end_of_room(glyphs, start, 1, metrics)
    if end == len(glyphs) or glyphs[end - 1] == _NEWLINE:
        return TextLine(kind, tuple(glyphs[start:end])), end
    gap = next((at for at in range(end, start, -1) if glyphs[at] == _GAP), None)
    end = _end_of_room(glyphs, start, 1 - metrics.share_of_line(_JOIN), metrics)
    sign = next((at for at in range(end, start + 1, -1) if _may_break_before(glyphs, at)), None)
    # A very short line is better than a broken word, but not than a break after a sign.
    if gap and (gap >= start + _SHORTEST_LINE or kind is LineKind.PROSE or not sign or sign <= gap + 1):
        return TextLine(kind, tuple(glyphs[start:gap])), gap + 1
    end = sign or end
    return TextLine(kind, (*glyphs[start:end], _JOIN)), end


def _may_break_before(glyphs: Sequence[Glyph], at: int) -> bool:
    """Tell whether a word has a natural break here: after a sign, or before a capital within it."""
    before, after = glyphs[at - 1], glyphs[at]
    if before.kind is GlyphKind.SPACES:
        return True
    if before.text in _BREAKS_AFTER:
        return after.text.isalnum() and glyphs[at - 2].text not in (" ", "-", "'", '"')
    return before.text.islower() and after.text.isupper()


def _end_of_room(glyphs: Sequence[Glyph], start: int, room: float, metrics: TextMetrics) -> int:
    """Return the first glyph that finds no room on a line, or that follows a newline. One always does."""
    for at in range(start, len(glyphs)):
        room -= metrics.share_of_line(glyphs[at])
        if at > start and (room < 0 or glyphs[at - 1] == _NEWLINE):
            return at
    return len(glyphs)


def distinct_labels(texts: Sequence[str], metrics: TextMetrics) -> list[Lines] | None:
    """Set each text on a key, cut if it must be. Return None if two would read the same."""
    texts = [" ".join(text.split()) for text in texts]
    labels = [_cut_label(text, metrics) for text in texts]
    for twins in [[at for at, other in enumerate(labels) if other == label] for label in set(labels)]:
        if len(twins) > 1:
            shared = _shared_beginning([texts[at] for at in twins])
            # The first word, which says what it does, and from the one in which they begin to differ.
            first_word = shared.partition(" ")[0][:_LONGEST_FIRST_WORD]
            start = max(shared.rfind(" ") + 1, len(shared) - 10)
            for at in twins:
                labels[at] = _cut_label(f"{first_word}… {texts[at][start:]}", metrics)
    return labels if len(set(labels)) == len(labels) else None


def _shared_beginning(texts: list[str]) -> str:
    columns = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in columns)


def _cut_label(text: str, metrics: TextMetrics) -> Lines:
    paragraph = paragraph_of(text[:_LONGEST_LABEL], LineKind.PROSE, metrics)
    lines, rest = first_lines(paragraph, LINES_ON_A_KEY, metrics)
    if not rest.glyphs and len(text) <= _LONGEST_LABEL:
        return lines
    *whole, last = lines
    glyphs = [glyph for glyph in last.glyphs if glyph != _JOIN]
    end = _end_of_room(glyphs, 0, 1 - metrics.share_of_line(_ELLIPSIS), metrics)
    return (*whole, TextLine(LineKind.PROSE, (*glyphs[:end], _ELLIPSIS)))
