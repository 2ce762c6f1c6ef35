"""The plan's usage is drawn as two bars, which cannot be taken for a session's ring."""

from ringdeck.board.faces import UsageFace
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.gauges import draw_bar
from ringdeck.draw.palette import ARCS, DIM, SOFT, WHITE
from ringdeck.draw.signs import WARNINGS
from ringdeck.draw.typeface import REGULAR

_MARGIN = 5
# By the number of lines in the footer.
_BAR_BASELINES = {1: (16, 40), 2: (14, 35)}
_FOOTER_BASELINES = {1: (65,), 2: (56, 68)}


def draw_usage(canvas: Canvas, face: UsageFace) -> None:
    left, right = _MARGIN, canvas.width - _MARGIN
    for bar, baseline in zip(face.bars, _BAR_BASELINES[len(face.footer)], strict=True):
        number = f"{bar.fill}%" if bar.tone else "–"
        canvas.write(left, baseline, bar.label, 12, SOFT if bar.tone else DIM, "l", REGULAR)
        canvas.write(right, baseline, number, 15, WHITE if bar.tone else DIM, "r")
        if bar.tone in WARNINGS:
            canvas.write(
                right - canvas.measure(number, 15) - 2, baseline, WARNINGS[bar.tone], 13, ARCS[bar.tone], "r"
            )
        draw_bar(canvas, (left, baseline + 3, right, baseline + 8), bar.fill, bar.tone)
    for line, baseline in zip(face.footer, _FOOTER_BASELINES[len(face.footer)], strict=True):
        canvas.write_fitted(line, baseline, (12, 11, 10), SOFT, weight=REGULAR)
