"""This lays a request out on a device's keys, such that what they show can be read in only one way.

Allow is among them only if all of the request is.
"""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.actions import Focus
from ringdeck.board.faces import (
    Blank,
    Choice,
    Face,
    Glyph,
    GlyphKind,
    LineKind,
    Option,
    RequestLine,
    RequestPage,
    TextMetrics,
)
from ringdeck.model.requests import Allow, Answer, Choose, Deny, Json, Request
from ringdeck.model.session import Session

FEWEST_KEYS = 6
LINES_ON_A_KEY = 4
_CHOICES = 3  # Back, Deny, Allow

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


class ViewKey(Struct, frozen=True):
    """This is one key of the answer view, with what a press on it does."""

    face: Face
    action: Answer | Focus | None = None


def lay_out_request(
    request: Request, session: Session, name: tuple[str, ...], key_count: int, metrics: TextMetrics
) -> list[ViewKey]:
    """Return the answer view's keys, in reading order."""
    room = key_count - _CHOICES
    options = _option_keys(request, metrics)
    # No deck holds more, so a megabyte costs no more time than this does.
    most = room * LINES_ON_A_KEY + 1
    body = list(itertools.islice(_request_lines(request, metrics), most))
    tool = _typeset(request.tool, LineKind.HEADING, metrics)
    heading = [] if request.question else list(itertools.islice(tool, most))
    pages = _request_pages(name, heading, body, room - len(options or ()))
    if options is None or len(pages) + len(options) > room:
        shown = _request_pages(name, heading, body, room)
        keys = _numbered_keys(shown[:room], of="…" if len(shown) > room else None)
        options = []
        last = ViewKey(Choice.TOO_LONG, Focus(session))
    else:
        keys = _numbered_keys(pages)
        last = ViewKey(Choice.ALLOW, Allow(request.id))
        if request.question:
            last = ViewKey(Choice.TERMINAL, Focus(session))
    blanks = [ViewKey(Blank())] * (room - len(keys) - len(options))
    return [*keys, *blanks, *options, ViewKey(Choice.BACK), ViewKey(Choice.DENY, Deny(request.id)), last]


def _request_lines(request: Request, metrics: TextMetrics) -> Iterator[RequestLine]:
    if request.question:
        yield from _typeset(request.question.text, LineKind.PROSE, metrics)
        return
    for field, value in request.fields:
        # It is only the model's claim about the command, and changes nothing.
        if (request.tool, field) != ("Bash", "description"):
            yield from _typeset(field, LineKind.FIELD, metrics)
            yield from _typeset(value, LineKind.VALUE, metrics)


def _option_keys(request: Request, metrics: TextMetrics) -> list[ViewKey] | None:
    """Return a key for each answer to a question, or None if one is too long for its key."""
    if request.question is None:
        return []
    keys = []
    for number, label in enumerate(request.question.options):
        lines = tuple(itertools.islice(_typeset(label, LineKind.PROSE, metrics), LINES_ON_A_KEY + 1))
        if len(lines) > LINES_ON_A_KEY:
            return None
        keys.append(ViewKey(Option(lines), Choose(request.id, number)))
    return keys


def _request_pages(
    name: tuple[str, ...], heading: list[RequestLine], body: list[RequestLine], room: int
) -> list[RequestPage]:
    """Share the lines out among keys. The name and the tool get their own if there is one to spare."""
    roomy = [*_lines_to_pages(heading, name), *_lines_to_pages(body)]
    return roomy if len(roomy) <= room else list(_lines_to_pages([*heading, *body], name))


def _lines_to_pages(lines: Iterable[RequestLine], name: tuple[str, ...] = ()) -> Iterator[RequestPage]:
    rest = iter(lines)
    if name:
        yield RequestPage(tuple(itertools.islice(rest, LINES_ON_A_KEY - len(name))), name)
    while page := tuple(itertools.islice(rest, LINES_ON_A_KEY)):
        yield RequestPage(page)


def _numbered_keys(pages: list[RequestPage], of: str | None = None) -> list[ViewKey]:
    """Make a key of each page, numbered like `1/3`. One with only the name and the tool is not counted."""
    has_title = all(line.kind is LineKind.HEADING for line in pages[0].lines) and len(pages) > 1
    title_count = 1 if has_title else 0
    title, counted = pages[:title_count], pages[title_count:]
    if len(counted) > 1 or of:
        counted = [replace(page, number=f"{at}/{of or len(counted)}") for at, page in enumerate(counted, 1)]
    return [ViewKey(page) for page in (*title, *counted)]


def _typeset(text: str, kind: LineKind, metrics: TextMetrics) -> Iterator[RequestLine]:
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
