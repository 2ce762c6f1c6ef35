"""Each state has a small sign, so that none rests on hue alone."""

from ringdeck.board.faces import DisplayState, SessionFace, Tone
from ringdeck.draw.canvas import Canvas, Stroke
from ringdeck.draw.palette import ARCS, BUSY, SOFT, WHITE, Colour

_Points = tuple[tuple[float, float], ...]

# Drawn in a square from -1 to 1.
_STROKES: dict[DisplayState, tuple[_Points, ...]] = {
    DisplayState.FINISHED: (((-1, 0.1), (-0.3, 0.8), (1, -0.8)),),
    DisplayState.ERROR: (((-0.8, -0.8), (0.8, 0.8)), ((-0.8, 0.8), (0.8, -0.8))),
    DisplayState.WAITING: (((-0.5, -1), (-0.5, 1)), ((0.5, -1), (0.5, 1))),
}
_PLAY: _Points = ((-0.8, -1), (1, 0), (-0.8, 1))
_CHEVRON: _Points = ((-0.8, -1), (0, 0), (-0.8, 1))
WARNINGS = {Tone.AMBER: "!", Tone.RED: "!!"}


def draw_state_sign(canvas: Canvas, face: SessionFace, x: float, y: float, half: float) -> None:
    if face.state is DisplayState.WORKING:
        canvas.stamp(
            Stroke(_move_and_scale(_PLAY, x, y, half)), SOFT if face.ring.tone is Tone.GUESS else BUSY
        )
    for points in _STROKES.get(face.state, ()):
        canvas.stamp(Stroke(_move_and_scale(points, x, y, half), 0.52 * half), WHITE)


def draw_next_sign(canvas: Canvas, x: float, y: float, half: float) -> None:
    """Draw the two chevrons that mark the Next key."""
    for tip in (x, x + half):
        canvas.stamp(Stroke(_move_and_scale(_CHEVRON, tip, y, half), 0.4 * half), WHITE)


def _move_and_scale(points: _Points, x: float, y: float, scale: float) -> _Points:
    return tuple((x + scale * dx, y + scale * dy) for dx, dy in points)


def warning_of(face: SessionFace) -> tuple[str, Colour]:
    """Return `!` for amber or `!!` for red, and its colour, for eyes that cannot tell those from green."""
    tone = face.ring.tone
    if tone is None or tone not in WARNINGS:
        return "", WHITE
    return WARNINGS[tone], WHITE if face.state is DisplayState.WAITING else ARCS[tone]
