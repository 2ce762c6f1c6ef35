"""The pictures of a view's faces. Letters are set one by one, so that they take just what was measured."""

from collections.abc import Sequence

from ringdeck.draw.canvas import MARGIN, Canvas, Stroke
from ringdeck.draw.palette import (
    ACCENT,
    BLACK,
    BLUE,
    CHANGES,
    CHOICES,
    DIM,
    OFFER,
    SIGN,
    SLATE,
    SOFT,
    TRACK,
    WHITE,
    Colour,
)
from ringdeck.draw.typeface import REGULAR, bundled
from ringdeck.model.faces import (
    Choice,
    Glyph,
    GlyphKind,
    LineKind,
    MenuTitle,
    Option,
    RequestText,
    RequestTitle,
    TextLine,
    ViewFace,
)

_SIZE = 13
_ESCAPE_SIZE = 12
_COUNT_SIZE = 10
_LEADING = 14
_SIGN_WIDTH = 6
_MARK_WIDTH = 9
_GAP_WIDTH = 5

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
_MARK_BARS: dict[str, _Bars] = {"-": ((0, -5, 6, -3),), "+": ((0, -5, 6, -3), (2, -7, 4, -1))}
_ZERO_DOT: _Bars = ((2.4, -5.4, 3.6, -3.6),)  # which an O lacks
# These get a pixel more, so that two in a row do not pass for one longer sign, nor rn for m.
_AIRY = tuple("'-_r`")
_INKS = {LineKind.FIELD: ACCENT, LineKind.UNCHANGED: ACCENT}


def ground_of(face: ViewFace) -> Colour:
    match face:
        case RequestTitle():
            return BLUE
        case Option():
            return BLACK if face.is_dim else OFFER
        case Choice():
            return CHOICES[face]
    return BLACK


def glyph_width(glyph: Glyph, unit: float) -> float:
    def advance(size: int) -> float:
        return round(bundled().length(glyph.text, round(size * unit), REGULAR)) / unit

    match glyph:
        case Glyph(kind=GlyphKind.SPACES) if glyph.text:
            return _SIGN_WIDTH + advance(_COUNT_SIZE) + 3
        case Glyph(kind=GlyphKind.SPACES | GlyphKind.JOIN):
            return _SIGN_WIDTH
        case Glyph(kind=GlyphKind.MARK):
            return _MARK_WIDTH
        case Glyph(kind=GlyphKind.ESCAPE):
            return advance(_ESCAPE_SIZE) + 4
        case Glyph(kind=GlyphKind.FOREIGN):
            return max(advance(_SIZE) + 1, _GAP_WIDTH)
        case Glyph(text=" "):
            return _GAP_WIDTH
        case Glyph() if glyph.text in _OWN_LETTERS:
            return _OWN_LETTERS[glyph.text][0]
    extra = 1 / unit if glyph.text in _AIRY else 0
    return max(advance(_SIZE), 3) + extra


def draw_view_face(canvas: Canvas, face: ViewFace) -> None:
    match face:
        case RequestTitle():
            _draw_request_title(canvas, face)
        case RequestText():
            _draw_request_text(canvas, face)
        case MenuTitle():
            _draw_menu_title(canvas, face)
        case Option():
            top = (canvas.height - len(face.lines) * _LEADING) / 2
            _draw_lines(canvas, face.lines, top, DIM if face.is_dim else WHITE, centred=True)
        case Choice.READ_ON:
            canvas.write_fitted(Choice.ALLOW.value, 32, [20], DIM)
            canvas.write_with_reason("", face.value, DIM)
        case Choice():
            canvas.write_paragraph(face.value, (20, 16, 14), WHITE)


def _draw_request_title(canvas: Canvas, title: RequestTitle) -> None:
    height = canvas.height - (_COUNT_SIZE if title.page else 0)
    top = (height - (len(title.name) + len(title.lines)) * _LEADING) / 2
    for row, text in enumerate(title.name):
        canvas.write_fitted(text, _baseline_of_row(top, row), (14, 13, 12, 11), WHITE)
    _draw_lines(canvas, title.lines, top + len(title.name) * _LEADING, WHITE, centred=True)
    canvas.write_fitted(title.page, canvas.height - MARGIN - 1, [11], WHITE, weight=REGULAR)


def _draw_request_text(canvas: Canvas, text: RequestText) -> None:
    _draw_lines(canvas, text.lines, MARGIN, WHITE, centred=False)
    right = canvas.width - MARGIN - 1
    canvas.write(right, canvas.height - MARGIN, text.number, _COUNT_SIZE, DIM, "r", REGULAR)
    if canvas.width > 1.5 * canvas.height:
        # Panels share one strip of glass, and the eye must not run on into the next.
        canvas.fill(canvas.width - 2, 0, canvas.width, canvas.height, TRACK)


def _draw_menu_title(canvas: Canvas, title: MenuTitle) -> None:
    bottom = 4 + 12 * len(title.name)
    canvas.fill(0, 0, canvas.width, bottom, SLATE)
    for row, text in enumerate(title.name):
        canvas.write_fitted(text, 12 + 12 * row, (13, 12, 11), WHITE)
    detail = title.detail
    facts = [detail.tokens, detail.outlook, detail.model, detail.branch or ""]
    for row, text in enumerate(facts[: 5 - len(title.name)]):
        ink = SOFT if row else WHITE
        canvas.write_fitted(text, bottom + 12 + 13 * row, (12, 11, 10), ink, weight=REGULAR)


def _baseline_of_row(top: float, row: int) -> float:
    return top + row * _LEADING + 11


def _draw_lines(canvas: Canvas, lines: Sequence[TextLine], top: float, ink: Colour, centred: bool) -> None:
    for row, line in enumerate(lines):
        if line.kind in CHANGES:
            line_top = top + row * _LEADING
            canvas.fill(0, line_top, canvas.width, line_top + _LEADING, CHANGES[line.kind][0])
    for row, line in enumerate(lines):
        baseline = _baseline_of_row(top, row)
        widths = [glyph_width(glyph, canvas.unit) for glyph in line.glyphs]
        x = (canvas.width - sum(widths)) // 2 if centred else MARGIN
        for glyph, width in zip(line.glyphs, widths, strict=True):
            if glyph.kind is GlyphKind.MARK:
                _draw_mark(canvas, glyph, x, baseline, CHANGES[line.kind][1])
            else:
                _draw_glyph(canvas, glyph, x, width, baseline, _INKS.get(line.kind, ink))
            x += width
        if line.kind in _INKS:
            # A rule to the edge, which no value can draw, sets ringdeck's own words apart.
            canvas.fill(0, baseline - 10, 2, baseline + 3, ACCENT)
            canvas.fill(x + 2, baseline - 4, canvas.width, baseline - 3, ACCENT)


def _draw_mark(canvas: Canvas, mark: Glyph, x: float, baseline: float, ground: Colour) -> None:
    """Draw a changed line's minus or plus on a tab, which no letter of the line can pass for."""
    canvas.fill(0, baseline - 10, x + _MARK_WIDTH - 2, baseline + 2, ground)
    _draw_bars(canvas, _MARK_BARS[mark.text], x, baseline, BLACK)


def _draw_glyph(canvas: Canvas, glyph: Glyph, x: float, width: float, baseline: float, ink: Colour) -> None:
    match glyph:
        case Glyph(kind=GlyphKind.SPACES):
            _draw_bars(canvas, _SPACE_BARS, x, baseline, SIGN)
            canvas.write(x + _SIGN_WIDTH + 1, baseline - 2, glyph.text, _COUNT_SIZE, SIGN, "l", REGULAR)
        case Glyph(kind=GlyphKind.JOIN):
            _draw_join(canvas, x, baseline)
        case Glyph(kind=GlyphKind.ESCAPE):
            canvas.fill(x + 1, baseline - 11, x + width - 1, baseline + 3, SIGN)
            canvas.write(x + 2, baseline, glyph.text, _ESCAPE_SIZE, BLACK, "l", REGULAR)
        case Glyph(kind=GlyphKind.FOREIGN):
            canvas.fill(x, baseline - 11, x + width, baseline + 3, SIGN)
            canvas.write(x + 0.5, baseline, glyph.text, _SIZE, BLACK, "l", REGULAR)
        case Glyph() if glyph.text in _OWN_LETTERS:
            _draw_bars(canvas, _OWN_LETTERS[glyph.text][1], x, baseline, ink)
        case _:
            canvas.write(x, baseline, glyph.text, _SIZE, ink, "l", REGULAR)
            if glyph.text == "0":
                _draw_bars(canvas, _ZERO_DOT, x + width / 2 - 3, baseline, ink)


def _draw_join(canvas: Canvas, x: float, baseline: float) -> None:
    """Draw an arrow that turns down, to the next line. It is low, so as not to pass for a 1."""
    left = round(x)
    canvas.stamp(Stroke(((left + 1, baseline - 5), (left + 4, baseline - 5), (left + 4, baseline)), 1), SIGN)
    canvas.stamp(
        Stroke(((left + 1.4, baseline - 2), (left + 6.6, baseline - 2), (left + 4, baseline + 2))), SIGN
    )


def _draw_bars(canvas: Canvas, bars: _Bars, x: float, baseline: float, ink: Colour) -> None:
    for left, top, right, bottom in bars:
        canvas.fill(x + left, baseline + top, x + right, baseline + bottom, ink)
