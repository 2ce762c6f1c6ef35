"""A small sign for each state, so that none rests on hue alone."""

from ringdeck.board.faces import Mood, SessionFace, Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import ARCS, BUSY, SOFT, WHITE, Colour

_Stroke = tuple[tuple[float, float], ...]

# Drawn in a square from -1 to 1.
_STROKES: dict[Mood, tuple[_Stroke, ...]] = {
    Mood.FINISHED: (((-1, 0.1), (-0.3, 0.8), (1, -0.8)),),
    Mood.ERROR: (((-0.8, -0.8), (0.8, 0.8)), ((-0.8, 0.8), (0.8, -0.8))),
    Mood.WAITING: (((-0.5, -1), (-0.5, 1)), ((0.5, -1), (0.5, 1))),
}
_PLAY: _Stroke = ((-0.8, -1), (1, 0), (-0.8, 1))
_WARNINGS = {Tone.AMBER: "!", Tone.RED: "!!"}


def draw_state_sign(canvas: Canvas, face: SessionFace, x: float, y: float, half: float) -> None:
    if face.mood is not Mood.WORKING and face.mood not in _STROKES:
        return
    with canvas.shapes() as (pen, scale):

        def placed(stroke: _Stroke) -> list[tuple[float, float]]:
            return [((x + half * dx) * scale, (y + half * dy) * scale) for dx, dy in stroke]

        if face.mood is Mood.WORKING:
            pen.polygon(placed(_PLAY), SOFT if face.gauge.tone is Tone.GUESS else BUSY)
        for stroke in _STROKES.get(face.mood, ()):
            pen.line(placed(stroke), WHITE, round(0.52 * half * scale), joint="curve")


def warning_of(face: SessionFace) -> tuple[str, Colour]:
    """Amber and red, for eyes that cannot tell them from green."""
    tone = face.gauge.tone
    if tone is None or tone not in _WARNINGS:
        return "", WHITE
    return _WARNINGS[tone], WHITE if face.mood is Mood.WAITING else ARCS[tone]
