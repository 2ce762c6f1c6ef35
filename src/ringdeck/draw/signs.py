"""Each state has a small sign, so that none rests on hue alone."""

from ringdeck.board.faces import DisplayState, SessionFace, Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import ARCS, BUSY, SOFT, WHITE, Colour

_Stroke = tuple[tuple[float, float], ...]

# Drawn in a square from -1 to 1.
_STROKES: dict[DisplayState, tuple[_Stroke, ...]] = {
    DisplayState.FINISHED: (((-1, 0.1), (-0.3, 0.8), (1, -0.8)),),
    DisplayState.ERROR: (((-0.8, -0.8), (0.8, 0.8)), ((-0.8, 0.8), (0.8, -0.8))),
    DisplayState.WAITING: (((-0.5, -1), (-0.5, 1)), ((0.5, -1), (0.5, 1))),
}
_PLAY: _Stroke = ((-0.8, -1), (1, 0), (-0.8, 1))
_REACH = 1.5  # with the strokes' own width
WARNINGS = {Tone.AMBER: "!", Tone.RED: "!!"}


def draw_state_sign(canvas: Canvas, face: SessionFace, x: float, y: float, half: float) -> None:
    if face.state is not DisplayState.WORKING and face.state not in _STROKES:
        return
    with canvas.shapes(x, y, _REACH * half) as (pen, scale, (cx, cy)):

        def placed(stroke: _Stroke) -> list[tuple[float, float]]:
            return [((cx + half * dx) * scale, (cy + half * dy) * scale) for dx, dy in stroke]

        if face.state is DisplayState.WORKING:
            pen.polygon(placed(_PLAY), SOFT if face.ring.tone is Tone.GUESS else BUSY)
        for stroke in _STROKES.get(face.state, ()):
            pen.line(placed(stroke), WHITE, round(0.52 * half * scale), joint="curve")


def draw_next_sign(canvas: Canvas, x: float, y: float, half: float, ink: Colour) -> None:
    """Draw the two chevrons that mark the Next key."""
    with canvas.shapes(x, y, _REACH * half) as (pen, scale, (cx, cy)):
        for tip in (cx, cx + half):
            corners = (tip - 0.8 * half, cy - half), (tip, cy), (tip - 0.8 * half, cy + half)
            pen.line(
                [(x * scale, y * scale) for x, y in corners], ink, round(0.4 * half * scale), joint="curve"
            )


def warning_of(face: SessionFace) -> tuple[str, Colour]:
    """Return `!` for amber or `!!` for red, and its colour, for eyes that cannot tell those from green."""
    tone = face.ring.tone
    if tone is None or tone not in WARNINGS:
        return "", WHITE
    return WARNINGS[tone], WHITE if face.state is DisplayState.WAITING else ARCS[tone]
