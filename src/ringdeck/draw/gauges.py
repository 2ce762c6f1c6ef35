"""A session's level is a ring or a bar. The plan's usage is two bars, which cannot pass for a ring."""

import math

from ringdeck.draw.canvas import Canvas, Disc, Stroke
from ringdeck.draw.palette import ARCS, BLACK, DIM, SOFT, TRACK, WHITE, Colour
from ringdeck.draw.typeface import REGULAR
from ringdeck.model.faces import Ring, Tone, UsageFace

WARNINGS = {Tone.AMBER: "!", Tone.RED: "!!"}
_THICKNESS = 0.23  # of the radius
_CLEARANCE = 0.06  # of the radius, between the text and the ring
_OUTLINE = 1.5
_DASHES = 12
_NUMBER_SIZES = (24, 20, 18, 15, 14, 13, 12, 11, 10, 8)
_NUMBER_INKS = {None: DIM, Tone.GUESS: SOFT}

_USAGE_MARGIN = 5
_BAR_BASELINES = (14, 35)
_NOW_BASELINE = 52
# By the number of lines in the footer.
_FOOTER_BASELINES = {1: (67,), 2: (56, 68)}


def draw_ring(canvas: Canvas, ring: Ring, x: float, y: float, radius: float) -> None:
    inner = radius * (1 - _THICKNESS)

    def draw_spoke(percent: float, colour: Colour, width: float, overhang: float) -> None:
        sin, cos = math.sin(percent * math.tau / 100), math.cos(percent * math.tau / 100)
        ends = tuple((x + r * sin, y - r * cos) for r in (inner - overhang, radius + overhang))
        canvas.stamp(Stroke(ends, width), colour)

    canvas.stamp(Disc(x, y, radius + _OUTLINE), BLACK)
    canvas.stamp(Disc(x, y, radius), TRACK)
    if ring.tone:
        # Even a reading of 0% shows a sliver, which no reading does not.
        canvas.stamp(Disc(x, y, radius, max(ring.fill, 1)), ARCS[ring.tone])
    if ring.tone is Tone.GUESS:
        for dash in range(_DASHES):
            draw_spoke(100 * dash / _DASHES, BLACK, 2.6, 0.6)
    if ring.tick is not None:
        draw_spoke(ring.tick, BLACK, 4, 0.6)
        draw_spoke(ring.tick, WHITE, 1.8, 0.3)
    canvas.stamp(Disc(x, y, inner), BLACK)
    _draw_number(canvas, ring, x, y, radius)


def _draw_number(canvas: Canvas, ring: Ring, x: float, y: float, radius: float) -> None:
    room = radius * (1 - _THICKNESS - _CLEARANCE)

    def fits(size: int) -> bool:
        return math.hypot(canvas.measure(ring.text, size) / 2, canvas.digit_height(size) / 2) <= room

    size = next(filter(fits, _NUMBER_SIZES), _NUMBER_SIZES[-1])
    ink = _NUMBER_INKS.get(ring.tone, WHITE)
    canvas.write(x, y + canvas.digit_height(size) / 2, ring.text, size, ink)


def draw_bar(
    canvas: Canvas,
    box: tuple[float, float, float, float],
    fill: int,
    tone: Tone | None,
    tick: float | None = None,
) -> None:
    left, top, right, bottom = box

    def x_of(percent: float) -> float:
        return left + (right - left) * percent / 100

    canvas.fill(left, top, right, bottom, TRACK)
    if tone:
        canvas.fill(left, top, x_of(min(100, max(fill, 1))), bottom, ARCS[tone])
    if tone is Tone.GUESS:
        for gap in range(5, 100, 5):
            canvas.fill(x_of(gap) - 1, top, x_of(gap) + 1, bottom, BLACK)
    if tick is not None:
        canvas.fill(x_of(tick) - 2, top, x_of(tick) + 2, bottom, BLACK)
        canvas.fill(x_of(tick) - 0.8, top - 1, x_of(tick) + 0.8, bottom + 1, WHITE)


def draw_usage(canvas: Canvas, face: UsageFace) -> None:
    left, right = _USAGE_MARGIN, canvas.width - _USAGE_MARGIN
    for bar, baseline in zip(face.bars, _BAR_BASELINES, strict=True):
        number = f"{bar.fill}%" if bar.tone else "–"
        canvas.write(left, baseline, bar.label, 12, SOFT if bar.tone else DIM, "l", REGULAR)
        canvas.write(right, baseline, number, 15, WHITE if bar.tone else DIM, "r")
        if bar.tone in WARNINGS:
            canvas.write(
                right - canvas.measure(number, 15) - 2, baseline, WARNINGS[bar.tone], 13, ARCS[bar.tone], "r"
            )
        draw_bar(canvas, (left, baseline + 3, right, baseline + 8), bar.fill, bar.tone, bar.tick)
    # A ring's tick means something else, so these get a word where there is room.
    if (tick := face.bars[-1].tick) is not None and len(face.footer) == 1:
        x = min(max(left + (right - left) * tick / 100, left + 6), right - 6)
        canvas.write(x, _NOW_BASELINE, "now", 10, DIM, "m", REGULAR)
    for line, baseline in zip(face.footer, _FOOTER_BASELINES[len(face.footer)], strict=True):
        canvas.write_fitted(line, baseline, (12, 11, 10), SOFT, weight=REGULAR)
