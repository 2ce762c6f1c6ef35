"""This draws a session on a dial's part of a strip, or on the bar of a Neo."""

from ringdeck.board.faces import DisplayState, SessionPanel, Tone
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.gauges import draw_bar
from ringdeck.draw.palette import BANNERS, BLACK, SOFT, WHITE
from ringdeck.draw.signs import draw_next_sign, warning_of
from ringdeck.draw.typeface import REGULAR

UNITS = 58  # of height: the Neo's bar, in pixels
MARGIN = 5
NAME_SIZES = (14, 13, 12, 11, 10)
_BANNER_HEIGHT = 16
_CALM_WORDS = {DisplayState.IDLE: "idle", DisplayState.WORKING: "working"}


def draw_panel(canvas: Canvas, panel: SessionPanel) -> None:
    face = panel.face
    left, right = MARGIN, canvas.width - MARGIN
    soft = WHITE if face.state is DisplayState.WAITING else SOFT

    ground, ink = BANNERS[face.state]
    canvas.fill(0, 0, canvas.width, _BANNER_HEIGHT, ground)
    canvas.write_fitted(" ".join(face.name), 12, NAME_SIZES, ink, between=(left, right), align="l")

    number = f"{face.ring.text}%" if face.ring.is_measured else face.ring.text
    canvas.write(left, 34, number, 18, WHITE if face.ring.is_measured else soft, "l")
    after_number = left + canvas.measure(number, 18) + 2
    warning, warning_ink = warning_of(face)
    canvas.write(after_number, 34, warning, 13, warning_ink, "l")
    after_warning = after_number + canvas.measure(warning, 13) + 2
    words = face.caption or _CALM_WORDS.get(face.state, "")
    canvas.write_fitted(
        words, 33, (13, 12, 10), WHITE if face.caption else soft, between=(after_warning, right), align="r"
    )

    canvas.fill(left - 1, 37, right + 1, 44, BLACK)
    draw_bar(canvas, (left, 38, right, 43), face.ring.fill, face.ring.tone, face.ring.tick)

    detail = panel.detail
    about = detail.outlook if face.ring.tone in (None, Tone.GUESS) else detail.tokens
    facts = f"{about} · @{face.host}" if face.host else f"{about} · {detail.model}"
    if face.is_next:
        right -= 10
        draw_next_sign(canvas, right + 6, 51, 3.5)
    canvas.write_fitted(facts, 54.5, (11, 10, 9), soft, weight=REGULAR, between=(left, right), align="l")
    # Neighbours share one strip of glass.
    canvas.fill(0, 0, 1, canvas.height, BLACK)
    canvas.fill(canvas.width - 1, 0, canvas.width, canvas.height, BLACK)
