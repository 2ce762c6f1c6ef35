"""The pictures of a view's faces. Letters are set one by one, so that they take just what was measured."""

from collections.abc import Sequence

from ringdeck.draw import palette
from ringdeck.draw.canvas import KEY_UNITS, MARGIN, Canvas, Stroke
from ringdeck.draw.palette import ACCENT, BLACK, DIM, MARKED_LINES, SIGN, SOFT, WHITE, Colour
from ringdeck.draw.typeface import REGULAR, bundled, view_typeface
from ringdeck.model import faces
from ringdeck.model.faces import Glyph, GlyphKind, LineKind, TextLine

_SIZE = 13
_ESCAPE_SIZE = 12
_COUNT_SIZE = 10
_LEADING = 14
_NOTE_HEIGHT = 11
_SIGN_WIDTH = 6
_MARK_WIDTH = 9
_GAP_WIDTH = 4

# Left, top, right and bottom, from the start of a letter's baseline.
_Bars = tuple[tuple[float, float, float, float], ...]
# In this font I, l and | are the same stroke, and [] closes into a box. So they are drawn as bars.
_OWN_LETTERS: dict[str, tuple[int, _Bars]] = {
    "I": (7, ((1, -9, 6, -8), (2.8, -9, 4.2, 0), (1, -1, 6, 0))),
    "l": (5, ((0, -10, 2, -9), (1, -10, 2.3, -0.6), (2, -1, 4, 0))),
    "|": (6, ((2, -10, 4, 2),)),
    "[": (5, ((1, -10, 2.3, 2), (1, -10, 4, -9), (1, 1, 4, 2))),
    "]": (5, ((2.7, -10, 4, 2), (1, -10, 4, -9), (1, 1, 4, 2))),
}
_SPACE_BARS: _Bars = ((1, 0, 6, 1), (1, -3, 2, 0), (5, -3, 6, 0))
_TAB_BARS: _Bars = ((0, -4, 5, -3), (4, -7, 5, 0))
_MARK_BARS: dict[str, _Bars] = {"-": ((0, -5, 6, -3),), "+": ((0, -5, 6, -3), (2, -7, 4, -1))}
# From the start of the baseline. A join is low, so as not to pass for a 1.
_ARROWS = {
    GlyphKind.JOIN: (((1, -5), (4, -5), (4, 0)), ((1.4, -2), (6.6, -2), (4, 2))),
    GlyphKind.NEWLINE: (((5.5, -9), (5.5, -3), (2, -3)), ((3.4, -5.8), (3.4, -0.2), (0.2, -3))),
}
_ZERO_DOT: _Bars = ((2.4, -5.4, 3.6, -3.6),)  # which an O lacks
# These get a pixel more, so that two in a row do not pass for one longer sign, nor rn for m.
_AIRY = tuple("'-_r`")
_INKS = {
    LineKind.FIELD: ACCENT,
    LineKind.NOTE: ACCENT,
    LineKind.ALERT: SIGN,
    LineKind.WARNING: SIGN,
    LineKind.UNCHANGED: SOFT,
}


def glyph_width(glyph: Glyph, unit: float) -> float:
    def advance(size: int) -> float:
        return round(view_typeface(glyph.text).length(glyph.text, round(size * unit), REGULAR)) / unit

    match glyph:
        case Glyph(kind=GlyphKind.SPACES) if glyph.text:
            return _SIGN_WIDTH + advance(_COUNT_SIZE) + 3
        case Glyph(kind=GlyphKind.SPACES | GlyphKind.TAB | GlyphKind.NEWLINE | GlyphKind.JOIN):
            return _SIGN_WIDTH
        case Glyph(kind=GlyphKind.MARK) if len(glyph.text) <= 1:
            return _MARK_WIDTH
        case Glyph(kind=GlyphKind.ESCAPE | GlyphKind.MARK):
            return advance(_ESCAPE_SIZE) + 4
        case Glyph(text=" "):
            return _GAP_WIDTH
        case Glyph() if glyph.text in _OWN_LETTERS:
            return _OWN_LETTERS[glyph.text][0]
    extra = 1 / unit if glyph.text in _AIRY else 0
    return max(advance(_SIZE), 3) + extra


def draw_view_face(canvas: Canvas, face: faces.ViewFace) -> None:
    canvas.typeface = bundled()
    match face:
        case faces.Title():
            _draw_title(canvas, face)
        case faces.ViewText():
            _draw_text(canvas, face)
        case faces.ChoiceFace():
            _draw_choice(canvas, face)
        case faces.DimControl():
            canvas.write_with_reason(face.control.value, face.hint, DIM)
        case faces.Control():
            ground, ink = palette.CONTROLS.get(face, (palette.GO, WHITE))
            canvas.fill(0, 0, canvas.width, canvas.height, ground)
            canvas.write_paragraph(face.value, (20, 16, 14), ink)


def _draw_title(canvas: Canvas, title: faces.Title) -> None:
    canvas.fill(0, 0, canvas.width, canvas.height, palette.BLUE if title.is_request else palette.SLATE)
    rows = (KEY_UNITS - (len(title.name) + len(title.lines)) * _LEADING) // _NOTE_HEIGHT
    notes = [line for note in title.notes for line in canvas.halves(note, 11)]
    notes = list(title.notes) if title.is_request and len(notes) > rows else notes[:rows]
    height = canvas.height - len(notes) * _NOTE_HEIGHT
    top = (height - (len(title.name) + len(title.lines)) * _LEADING) / 2
    for row, text in enumerate(title.name):
        canvas.write_fitted(text, _baseline_of_row(top, row), (14, 13, 12, 11), WHITE)
    _draw_lines(canvas, title.lines, top + len(title.name) * _LEADING, WHITE, centred=True)
    for row, note in enumerate(notes, 1):
        canvas.write_fitted(note, height + row * _NOTE_HEIGHT - MARGIN - 1, (11, 10), WHITE, weight=REGULAR)


def _draw_text(canvas: Canvas, text: faces.ViewText) -> None:
    canvas.fill(0, 0, canvas.width, canvas.height, palette.OF_CHOICE if text.is_of_choice else BLACK)
    _draw_lines(canvas, text.lines, MARGIN, WHITE, centred=False)
    _draw_number(canvas, text.number, DIM)
    if text.has_arrow:
        # On a tab, so that it is not read as part of the text.
        canvas.fill(0, canvas.height - _NOTE_HEIGHT, 24, canvas.height, ACCENT)
        canvas.write(13, canvas.height - 1, ">", 16, BLACK)
        canvas.write_paragraph("" if text.lines else "Press here for more", (_SIZE,), ACCENT)
    if canvas.width > 1.5 * canvas.height:
        # Panels share one strip of glass, and the eye must not run on into the next.
        canvas.fill(canvas.width - 2, 0, canvas.width, canvas.height, palette.TRACK)


def _draw_choice(canvas: Canvas, choice: faces.ChoiceFace) -> None:
    ground, ink = (palette.MARKED, BLACK) if choice.is_marked else (palette.CHOICE, WHITE)
    if choice.is_dim:
        ground, ink = BLACK, DIM
    canvas.fill(0, 0, canvas.width, canvas.height, ground)
    height = canvas.height - (_COUNT_SIZE if choice.number else 0)
    _draw_lines(canvas, choice.lines, (height - len(choice.lines) * _LEADING) / 2, ink, centred=True)
    _draw_number(canvas, choice.number, ink)


def _draw_number(canvas: Canvas, number: str, ink: Colour) -> None:
    canvas.write(canvas.width - MARGIN - 1, canvas.height - MARGIN, number, _COUNT_SIZE, ink, "r", REGULAR)


def _baseline_of_row(top: float, row: int) -> float:
    return top + row * _LEADING + 11


def _draw_lines(canvas: Canvas, lines: Sequence[TextLine], top: float, ink: Colour, centred: bool) -> None:
    for row, line in enumerate(lines):
        if line.kind in MARKED_LINES:
            line_top = top + row * _LEADING
            canvas.fill(0, line_top, canvas.width, line_top + _LEADING, MARKED_LINES[line.kind][0])
    for row, line in enumerate(lines):
        _draw_line(canvas, line, _baseline_of_row(top, row), _INKS.get(line.kind, ink), centred)


def _draw_line(canvas: Canvas, line: TextLine, baseline: float, ink: Colour, centred: bool) -> None:
    widths = [glyph_width(glyph, canvas.unit) for glyph in line.glyphs]
    if sum(widths) > canvas.width - 2 * MARGIN + 0.01 and line.glyphs[1:]:  # a word that is not to be broken
        word = "".join(glyph.text for glyph in line.glyphs)
        canvas.write_fitted(word, baseline, (12, 11, 10, 9), ink, weight=REGULAR)
        return
    x = (canvas.width - sum(widths)) // 2 if centred else MARGIN
    for glyph, width in zip(line.glyphs, widths, strict=True):
        canvas.typeface = view_typeface(glyph.text)
        if glyph.kind is GlyphKind.MARK:
            _draw_mark(canvas, glyph.text, x, width, baseline, MARKED_LINES[line.kind][1])
        else:
            _draw_glyph(canvas, glyph, x, width, baseline, ink)
        x += width
    canvas.typeface = bundled()
    if line.kind in (LineKind.FIELD, LineKind.ALERT):
        # A rule to the edge, which no value can draw, sets a heading apart.
        canvas.fill(0, baseline - 10, 2, baseline + 3, ink)
        canvas.fill(x + 2, baseline - 4, canvas.width, baseline - 3, ink)


def _draw_mark(canvas: Canvas, mark: str, x: float, width: float, baseline: float, ground: Colour) -> None:
    """Draw what a line is on a tab, which no letter of the line can pass for."""
    canvas.fill(0, baseline - 10, x + width - 2 if mark else x + 1, baseline + 2, ground)
    if mark in _MARK_BARS:
        _draw_bars(canvas, _MARK_BARS[mark], x, baseline, BLACK)
    else:
        canvas.write(x, baseline, mark, _ESCAPE_SIZE, BLACK, "l", REGULAR)


def _draw_glyph(canvas: Canvas, glyph: Glyph, x: float, width: float, baseline: float, ink: Colour) -> None:
    quiet = ACCENT if ink is WHITE else ink
    match glyph:
        case Glyph(kind=GlyphKind.SPACES):
            _draw_bars(canvas, _SPACE_BARS, x, baseline, quiet)
            canvas.write(x + _SIGN_WIDTH + 1, baseline - 2, glyph.text, _COUNT_SIZE, quiet, "l", REGULAR)
        case Glyph(kind=GlyphKind.TAB):
            _draw_bars(canvas, _TAB_BARS, x, baseline, quiet)
        case Glyph(kind=GlyphKind.JOIN | GlyphKind.NEWLINE):
            shaft, head = (
                tuple((round(x) + dx, baseline + dy) for dx, dy in points) for points in _ARROWS[glyph.kind]
            )
            canvas.stamp(Stroke(shaft, 1), quiet)
            canvas.stamp(Stroke(head), quiet)
        case Glyph(kind=GlyphKind.ESCAPE):
            canvas.fill(x + 1, baseline - 11, x + width - 1, baseline + 3, SIGN)
            canvas.write(x + 2, baseline, glyph.text, _ESCAPE_SIZE, BLACK, "l", REGULAR)
        case Glyph() if glyph.text in _OWN_LETTERS:
            _draw_bars(canvas, _OWN_LETTERS[glyph.text][1], x, baseline, ink)
        case _:
            canvas.write(x, baseline, glyph.text, _SIZE, ink, "l", REGULAR)
            if glyph.text == "0":
                _draw_bars(canvas, _ZERO_DOT, x + width / 2 - 3, baseline, ink)


def _draw_bars(canvas: Canvas, bars: _Bars, x: float, baseline: float, ink: Colour) -> None:
    for left, top, right, bottom in bars:
        canvas.fill(x + left, baseline + top, x + right, baseline + bottom, ink)
