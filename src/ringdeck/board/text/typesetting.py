"""The lines of a view's text, which can be read in only one way.

A line that ends with no sign is followed by one space. Every other space, and each break within a word,
has a sign.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ringdeck.model.faces import Glyph, GlyphKind, LineKind, TextLine, TextMetrics

LINES_ON_A_KEY = 4
# Of one text. No deck's pages hold more, so a megabyte costs no more time than this does.
MOST_LETTERS = 30_000

_GAP = Glyph(GlyphKind.LETTER, " ")
_SPACE = Glyph(GlyphKind.SPACES)
_JOIN = Glyph(GlyphKind.JOIN)
_NEWLINE = Glyph(GlyphKind.NEWLINE)
_ELLIPSIS = Glyph(GlyphKind.LETTER, "…")
_EMPTY = Glyph(GlyphKind.ESCAPE, "empty")
_FIRST_GLYPHS = {
    LineKind.JSON: Glyph(GlyphKind.MARK, "json"),
    LineKind.REMOVED: Glyph(GlyphKind.MARK, "-"),
    LineKind.ADDED: Glyph(GlyphKind.MARK, "+"),
    LineKind.UNCHANGED: Glyph(GlyphKind.MARK),
}
_WHITE_SPACE = {" ": _SPACE, "\n": _NEWLINE, "\t": Glyph(GlyphKind.TAB), "\r": Glyph(GlyphKind.ESCAPE, r"\r")}
_OF_AN_EDIT = (LineKind.REMOVED, LineKind.ADDED, LineKind.UNCHANGED)
_PROSE = (LineKind.PROSE, LineKind.WARNING, LineKind.NOTE, LineKind.ALERT)
_SHORTEST_LINE = 3
_WIDEST_WORD = 1.3  # of a line: prose draws such a word smaller, rather than break it
_BREAKS_AFTER = tuple("/\\-_=,;:.([")
_LONGEST_LABEL = 200  # no key holds more

_LOOKALIKE_ALPHABETS = {"LATIN", "CYRILLIC", "GREEK"}
# The Cyrillic and Greek letters that can pass for one of another alphabet.
_LOOKALIKES = frozenset("аеёѐорсухіїјѕАВГЕЁЀКМНОПРСТУФХІЇЈЅΑΒΓΕΖΗΙΪΚΜΝΟΠΡΤΥΫΦΧικνοόρυχ")
# Signs that pass for nothing in ASCII, and mean nothing to a shell. A curly quote does pass for a quote.
_HARMLESS_SIGNS = frozenset("—…•→←°±§©®™€£¥¿¡、。「」")
# The letters that a value may have as they are: the usual ones of Europe, Vietnam and East Asia.
_USUAL_LETTER = re.compile(
    "[\xc0-\xcf\xd1-\u0130\u0139-\u017e\u0218-\u021b\u01a0\u01a1\u01af\u01b0\u1ea0-\u1ef9"
    "\u0386-\u03ce\u0401-\u045f\u0490\u0491\u3041-\u30fc\u4e00-\u9fff\uac00-\ud7a3]"
)

Lines = tuple[TextLine, ...]
Paragraph = tuple[LineKind, str]  # a text that begins on a new line


def _glyphs_of(kind: LineKind, text: str, metrics: TextMetrics) -> list[Glyph]:
    """Turn a text into glyphs. Only prose, which runs nothing, loses its runs of spaces and its line ends."""
    text = text[:MOST_LETTERS]
    if kind in _PROSE:
        words = unicodedata.normalize("NFC", text).split()
        glyphs = [glyph for word in words for glyph in (_GAP, *_prose_glyphs(word, metrics))]
        return glyphs[1:] or [_EMPTY]
    glyphs = [_FIRST_GLYPHS[kind]] if kind in _FIRST_GLYPHS else []
    for piece in re.findall(r" +|[^\W\d_]+|.", text, re.DOTALL):
        if piece in _WHITE_SPACE:
            glyphs.append(_WHITE_SPACE[piece])
        elif piece.startswith(" "):
            glyphs.append(Glyph(GlyphKind.SPACES, str(len(piece))))
        else:
            glyphs.extend(_exact_glyphs(piece, metrics))
    # A single space between two letters needs no sign.
    for at in range(1, len(glyphs) - 1):
        if glyphs[at] == _SPACE and glyphs[at - 1].kind is glyphs[at + 1].kind is GlyphKind.LETTER:
            glyphs[at] = _GAP
    return glyphs or [_EMPTY]


def _exact_glyphs(word: str, metrics: TextMetrics) -> Iterator[Glyph]:
    """Yield a word or a sign of a value. Whatever could pass for something else is escaped."""
    could_deceive = not word.isascii() and (_mixes_alphabets(word) or set(word) <= _LOOKALIKES)
    for letter in word:
        is_usual = letter in _HARMLESS_SIGNS or (letter.isalpha() and _USUAL_LETTER.match(letter))
        is_plain = is_usual and not could_deceive and metrics.spell_in_view(letter) == letter
        yield Glyph(GlyphKind.LETTER, letter) if is_plain or " " < letter <= "~" else _escaped(letter)


def _prose_glyphs(word: str, metrics: TextMetrics) -> Iterator[Glyph]:
    if not word.isascii() and _mixes_alphabets(word):
        yield from _exact_glyphs(word, metrics)
        return
    for letter in word:
        if not letter.isprintable():
            yield _escaped(letter)
        elif not unicodedata.category(letter).startswith("M"):  # those would pile up beyond the line
            yield from (Glyph(GlyphKind.LETTER, each) for each in metrics.spell_in_view(letter))


def _mixes_alphabets(word: str) -> bool:
    alphabets = {unicodedata.name(letter, "").partition(" ")[0] for letter in word}
    return len(alphabets & _LOOKALIKE_ALPHABETS) > 1


def _escaped(letter: str) -> Glyph:
    code = ord(letter)
    return Glyph(GlyphKind.ESCAPE, f"\\x{code:02x}" if code < 256 else f"U+{code:04X}")


def fill_slots(text: Iterable[Paragraph], slots: Iterator[TextMetrics]) -> Iterator[Lines]:
    """Yield each slot's lines. An edit's short line stays whole, and a field's name with its value."""
    metrics = next(slots)
    lines: list[TextLine] = []
    for kind, words in text:
        glyphs = _glyphs_of(kind, words, metrics)
        start = 0
        while start < len(glyphs):
            if len(lines) + (1 if start else _lines_to_keep_together(kind, glyphs, metrics)) > LINES_ON_A_KEY:
                yield tuple(lines)
                metrics = next(slots)
                lines = []
            line, start = _take_line(kind, glyphs, start, metrics)
            lines.append(line)
    if lines:
        yield tuple(lines)


def _lines_to_keep_together(kind: LineKind, glyphs: list[Glyph], metrics: TextMetrics) -> int:
    end = 0
    for count in range(1, LINES_ON_A_KEY + 1) if kind in _OF_AN_EDIT else ():
        _, end = _take_line(kind, glyphs, end, metrics)
        if end == len(glyphs):
            return count
    return 2 if kind is LineKind.FIELD else 1


def _take_line(kind: LineKind, glyphs: list[Glyph], start: int, metrics: TextMetrics) -> tuple[TextLine, int]:
    """Return a line and where the next begins. It ends at best at a gap, else after a sign."""
    end = _end_of_room(glyphs, start, 1, metrics)
    if end == len(glyphs) or glyphs[end - 1] == _NEWLINE:
        return TextLine(kind, tuple(glyphs[start:end])), end
    gap = next((at for at in range(end, start, -1) if glyphs[at] == _GAP), None)
    if kind in _PROSE and not gap:
        word = tuple(itertools.takewhile(lambda glyph: glyph != _GAP, glyphs[start : start + _LONGEST_LABEL]))
        is_plain = all(glyph.kind is GlyphKind.LETTER and glyph.text.isascii() for glyph in word)
        if is_plain and sum(map(metrics.share_of_line, word)) <= _WIDEST_WORD:
            return TextLine(kind, word), start + len(word) + 1
    end = _end_of_room(glyphs, start, 1 - metrics.share_of_line(_JOIN), metrics)
    sign = next((at for at in range(end, start + 1, -1) if _may_break_before(glyphs, at)), None)
    # A very short line is better than a broken word, but not than a break after a sign.
    if gap and (gap >= start + _SHORTEST_LINE or kind in _PROSE or not sign or sign <= gap + 1):
        return TextLine(kind, tuple(glyphs[start:gap])), gap + 1
    end = sign or end
    return TextLine(kind, (*glyphs[start:end], _JOIN)), end


def _may_break_before(glyphs: Sequence[Glyph], at: int) -> bool:
    """Tell whether a word has a natural break here: after a sign, or before a capital within it."""
    before, after = glyphs[at - 1], glyphs[at]
    if before.kind in (GlyphKind.SPACES, GlyphKind.TAB):
        return True
    if before.text in _BREAKS_AFTER:
        return after.text.isalnum() and glyphs[at - 2].text not in (" ", "-", "'", '"')
    return before.text.islower() and after.text.isupper()


def _end_of_room(glyphs: Sequence[Glyph], start: int, room: float, metrics: TextMetrics) -> int:
    """Return the first glyph that finds no room on a line, or that follows newlines. One always does."""
    for at in range(start, len(glyphs)):
        room -= metrics.share_of_line(glyphs[at])
        if at > start and (room < 0 or glyphs[at - 1] == _NEWLINE != glyphs[at]):
            return at
    return len(glyphs)


def label_of(text: str, metrics: TextMetrics, kind: LineKind = LineKind.PROSE) -> tuple[Lines, bool]:
    """Set a text on one key, cut at its end if it must be, and tell whether that is all of it."""
    lines, *rest = fill_slots([(kind, text[:_LONGEST_LABEL])], itertools.repeat(metrics))
    if not rest and len(text) <= _LONGEST_LABEL:
        return lines, True
    *whole, last = lines
    glyphs = [glyph for glyph in last.glyphs if glyph != _JOIN]
    end = _end_of_room(glyphs, 0, 1 - metrics.share_of_line(_ELLIPSIS), metrics)
    return (*whole, TextLine(kind, (*glyphs[:end], _ELLIPSIS))), False
