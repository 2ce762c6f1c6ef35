"""The ring, and the number inside it."""

import math

from ringdeck.board.faces import Gauge, Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import ARCS, BLACK, DIM, SOFT, TRACK, WHITE

_THICKNESS = 0.23  # of the radius
_CLEARANCE = 1.6  # between the text and the ring
_DASHES = 12
_NUMBER_SIZES = (22, 20, 18, 16, 15, 14, 13, 12, 11, 10, 9, 8)


def draw_ring(canvas: Canvas, gauge: Gauge, x: float, y: float, radius: float) -> None:
    thickness = radius * _THICKNESS
    with canvas.shapes() as (pen, scale):

        def circle(r: float) -> tuple[float, float, float, float]:
            return (x - r) * scale, (y - r) * scale, (x + r) * scale - 1, (y + r) * scale - 1

        def spoke(percent: float, colour: tuple[int, int, int], width: float, overhang: float) -> None:
            sin, cos = math.sin(percent * math.tau / 100), math.cos(percent * math.tau / 100)
            ends = radius - thickness - overhang, radius + overhang
            pen.line(
                [((x + r * sin) * scale, (y - r * cos) * scale) for r in ends], colour, round(width * scale)
            )

        pen.ellipse(circle(radius + 1.5), BLACK)
        pen.ellipse(circle(radius), TRACK)
        if gauge.tone:
            # Even a reading of 0% shows a sliver, which no reading does not.
            pen.pieslice(circle(radius), -90, -90 + 3.6 * max(gauge.fill, 1), ARCS[gauge.tone])
        if gauge.tone is Tone.GUESS:
            for dash in range(_DASHES):
                spoke(100 * dash / _DASHES, BLACK, 2.6, 0.6)
        if gauge.tick is not None:
            spoke(gauge.tick, BLACK, 4, 0.6)
            spoke(gauge.tick, WHITE, 1.8, 0.3)
        pen.ellipse(circle(radius - thickness), BLACK)
    _draw_number(canvas, gauge, x, y, radius - thickness - _CLEARANCE)


def _draw_number(canvas: Canvas, gauge: Gauge, x: float, y: float, room: float) -> None:
    number = gauge.text.removesuffix("%")
    sign = gauge.text[len(number) :]
    for size in _NUMBER_SIZES:
        font, small = canvas.font(size), canvas.font(max(8, size * 0.48))
        number_width = canvas.measure(number, font)
        width = number_width + canvas.measure(sign, small)
        height = -font.getbbox("0", anchor="ls")[1] / canvas.unit
        if math.hypot(width / 2, height / 2) <= room:
            break
    ink = DIM if gauge.tone is None else SOFT if gauge.tone is Tone.GUESS else WHITE
    canvas.write(x - width / 2, y + height / 2, number, font, ink, "l")
    canvas.write(x - width / 2 + number_width, y + height / 2, sign, small, SOFT, "l")
