"""This draws the answer view. Letters are set one by one, so that they take just what was measured."""

from collections.abc import Sequence

from ringdeck.board.faces import Glyph, GlyphKind, LineKind, Option, RequestLine, RequestPage
from ringdeck.draw.canvas import MARGIN, Canvas
from ringdeck.draw.palette import ACCENT, BLACK, CALLING, SIGN, SOFT, WHITE, Colour
from ringdeck.draw.typeface import REGULAR, bundled

_SIZE = 13
_ESCAPE_SIZE = 12
_LEADING = 14
_SPACE_WIDTH = 6
_JOIN_WIDTH = 6
_GAP_WIDTH = 5
# In this font a capital I is a small L, so it is given serifs.
_SERIFED_I_WIDTH = 6
# These get a pixel more, so that two in a row do not pass for one longer sign.
_AIRY = tuple("'-_|")


def glyph_width(glyph: Glyph, unit: float) -> float:
    def advance(text: str, size: int) -> float:
        return round(bundled().length(text, round(size * unit), REGULAR)) / unit

    match glyph:
        case Glyph(kind=GlyphKind.SPACE):
            return _SPACE_WIDTH
        case Glyph(kind=GlyphKind.JOIN):
            return _JOIN_WIDTH
        case Glyph(kind=GlyphKind.ESCAPE):
            return advance(glyph.text, _ESCAPE_SIZE) + 4
        case Glyph(kind=GlyphKind.FOREIGN):
            return max(advance(glyph.text, _SIZE) + 1, _GAP_WIDTH)
        case Glyph(text=" "):
            return _GAP_WIDTH
        case Glyph(text="I"):
            return _SERIFED_I_WIDTH
    extra = 1 / unit if glyph.text in _AIRY else 0
    return max(advance(glyph.text, _SIZE), 3) + extra


def draw_request_page(canvas: Canvas, page: RequestPage) -> None:
    heading = len(page.name) + sum(line.kind is LineKind.HEADING for line in page.lines)
    count = len(page.name) + len(page.lines)
    is_title = heading == count and not page.number
    top = (canvas.height - count * _LEADING) / 2 if is_title else MARGIN
    if heading:
        canvas.fill(0, 0, canvas.width, canvas.height if is_title else top + heading * _LEADING, CALLING)
    for row, text in enumerate(page.name):
        canvas.write_fitted(
            text, _baseline_of_row(top, row), (14, 13, 12, 11), WHITE, align="m" if is_title else "l"
        )
    _draw_lines(canvas, page.lines, top + len(page.name) * _LEADING, centred=is_title)
    canvas.write(canvas.width - MARGIN - 1, canvas.height - MARGIN, page.number, 10, SOFT, "r", REGULAR)


def draw_option(canvas: Canvas, option: Option) -> None:
    _draw_lines(canvas, option.lines, (canvas.height - len(option.lines) * _LEADING) / 2, centred=True)


def _baseline_of_row(top: float, row: int) -> float:
    return top + row * _LEADING + 11


def _draw_lines(canvas: Canvas, lines: Sequence[RequestLine], top: float, centred: bool) -> None:
    for row, line in enumerate(lines):
        baseline = _baseline_of_row(top, row)
        widths = [glyph_width(glyph, canvas.unit) for glyph in line.glyphs]
        x = (canvas.width - sum(widths)) // 2 if centred else MARGIN
        ink = ACCENT if line.kind is LineKind.FIELD else WHITE
        for glyph, width in zip(line.glyphs, widths, strict=True):
            _draw_glyph(canvas, glyph, x, width, baseline, ink)
            x += width
        if line.kind is LineKind.FIELD:
            # A rule to the edge, which no value can draw, sets a field's name apart.
            canvas.fill(0, baseline - 10, 2, baseline + 3, ACCENT)
            canvas.fill(x + 2, baseline - 4, canvas.width, baseline - 3, ACCENT)


def _draw_glyph(canvas: Canvas, glyph: Glyph, x: float, width: float, baseline: float, ink: Colour) -> None:
    match glyph:
        case Glyph(kind=GlyphKind.SPACE):
            canvas.fill(x + 1, baseline, x + 6, baseline + 1, SIGN)
            canvas.fill(x + 1, baseline - 3, x + 2, baseline, SIGN)
            canvas.fill(x + 5, baseline - 3, x + 6, baseline, SIGN)
        case Glyph(kind=GlyphKind.JOIN):
            # An arrow that turns down, to the next line.
            canvas.fill(x + 1, baseline - 9, x + 4, baseline - 8, SIGN)
            canvas.fill(x + 3, baseline - 9, x + 4, baseline + 1, SIGN)
            canvas.fill(x + 1, baseline - 2, x + 6, baseline - 1, SIGN)
            canvas.fill(x + 2, baseline - 1, x + 5, baseline, SIGN)
        case Glyph(kind=GlyphKind.ESCAPE):
            canvas.fill(x + 1, baseline - 11, x + width - 1, baseline + 3, SIGN)
            canvas.write(x + 2, baseline, glyph.text, _ESCAPE_SIZE, BLACK, "l", REGULAR)
        case Glyph(kind=GlyphKind.FOREIGN):
            canvas.fill(x, baseline - 11, x + width, baseline + 3, SIGN)
            canvas.write(x + 0.5, baseline, glyph.text, _SIZE, BLACK, "l", REGULAR)
        case Glyph(text="I"):
            top = baseline - canvas.digit_height(_SIZE)
            canvas.fill(x + 1, top, x + 5, top + 1, ink)
            canvas.fill(x + 2.4, top, x + 3.6, baseline, ink)
            canvas.fill(x + 1, baseline - 1, x + 5, baseline, ink)
        case Glyph(text="|"):
            # Broken, and taller than a small L.
            canvas.fill(x + 1.4, baseline - 11, x + 2.6, baseline - 5, ink)
            canvas.fill(x + 1.4, baseline - 3, x + 2.6, baseline + 3, ink)
        case _:
            canvas.write(x, baseline, glyph.text, _SIZE, ink, "l", REGULAR)
