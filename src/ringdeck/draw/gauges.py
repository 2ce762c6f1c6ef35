"""A level is drawn as a ring with its number inside, or as a straight bar."""

import math

from ringdeck.board.faces import Ring, Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import ARCS, BLACK, DIM, SOFT, TRACK, WHITE

_THICKNESS = 0.23  # of the radius
_CLEARANCE = 0.06  # of the radius, between the text and the ring
_OUTLINE = 1.5
_DASHES = 12
_NUMBER_SIZES = (24, 20, 18, 15, 14, 13, 12, 11, 10, 8)


def draw_ring(canvas: Canvas, ring: Ring, x: float, y: float, radius: float) -> None:
    thickness = radius * _THICKNESS
    with canvas.shapes(x, y, radius + _OUTLINE) as (pen, scale, (cx, cy)):

        def circle(r: float) -> tuple[float, float, float, float]:
            return (cx - r) * scale, (cy - r) * scale, (cx + r) * scale - 1, (cy + r) * scale - 1

        def spoke(percent: float, colour: tuple[int, int, int], width: float, overhang: float) -> None:
            sin, cos = math.sin(percent * math.tau / 100), math.cos(percent * math.tau / 100)
            ends = radius - thickness - overhang, radius + overhang
            pen.line(
                [((cx + r * sin) * scale, (cy - r * cos) * scale) for r in ends], colour, round(width * scale)
            )

        pen.ellipse(circle(radius + _OUTLINE), BLACK)
        pen.ellipse(circle(radius), TRACK)
        if ring.tone:
            # Even a reading of 0% shows a sliver, which no reading does not.
            pen.pieslice(circle(radius), -90, -90 + 3.6 * max(ring.fill, 1), ARCS[ring.tone])
        if ring.tone is Tone.GUESS:
            for dash in range(_DASHES):
                spoke(100 * dash / _DASHES, BLACK, 2.6, 0.6)
        if ring.tick is not None:
            spoke(ring.tick, BLACK, 4, 0.6)
            spoke(ring.tick, WHITE, 1.8, 0.3)
        pen.ellipse(circle(radius - thickness), BLACK)
    _draw_number(canvas, ring, x, y, radius)


def _draw_number(canvas: Canvas, ring: Ring, x: float, y: float, radius: float) -> None:
    room = radius * (1 - _THICKNESS - _CLEARANCE)
    for size in _NUMBER_SIZES:
        height = canvas.digit_height(size)
        if math.hypot(canvas.measure(ring.text, size) / 2, height / 2) <= room:
            break
    ink = WHITE if ring.is_measured else SOFT if ring.tone else DIM
    canvas.write(x, y + height / 2, ring.text, size, ink)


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
