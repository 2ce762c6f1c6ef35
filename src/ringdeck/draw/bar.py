"""A level as a straight bar."""

from ringdeck.board.faces import Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import ARCS, BLACK, TRACK, WHITE


def draw_bar(
    canvas: Canvas,
    box: tuple[float, float, float, float],
    fill: int,
    tone: Tone | None,
    tick: float | None = None,
) -> None:
    left, top, right, bottom = box

    def at(percent: float) -> float:
        return left + (right - left) * percent / 100

    canvas.fill(left, top, right, bottom, TRACK)
    if tone:
        canvas.fill(left, top, at(min(100, max(fill, 1))), bottom, ARCS[tone])
    for gap in range(5, 100, 5) if tone is Tone.GUESS else ():
        canvas.fill(at(gap) - 1, top, at(gap) + 1, bottom, BLACK)
    if tick is not None:
        canvas.fill(at(tick) - 2, top, at(tick) + 2, bottom, BLACK)
        canvas.fill(at(tick) - 0.8, top - 1, at(tick) + 0.8, bottom + 1, WHITE)
