"""A session's key has its name on top, its caption and host below, and the ring in what is left."""

from ringdeck.board.faces import Detail, DisplayState, SessionFace
from ringdeck.draw.canvas import MARGIN, Canvas
from ringdeck.draw.gauges import draw_ring
from ringdeck.draw.palette import BANNERS, SOFT, WHITE
from ringdeck.draw.signs import draw_next_sign, draw_state_sign, warning_of
from ringdeck.draw.typeface import REGULAR

# By the number of lines.
NAME_SIZES = {1: (15, 14, 13, 12), 2: (13, 12, 11)}
_NAME_BASELINES = {1: (13,), 2: (11, 23)}
_BANNER_HEIGHTS = {1: 17, 2: 26}
_LAST_BASELINE = 69
_CAPTION_HEIGHT = 12
_HOST_HEIGHT = 9


def draw_session(canvas: Canvas, face: SessionFace) -> None:
    top = _BANNER_HEIGHTS[len(face.name)]
    host_height = _HOST_HEIGHT if face.host else 0
    bottom = canvas.height - host_height - (_CAPTION_HEIGHT if face.caption else 0)
    middle = (top + bottom) / 2
    radius = (bottom - top) / 2 - (1.5 if face.caption or face.host else 2)
    draw_ring(canvas, face.ring, canvas.width / 2, middle, radius)
    _draw_signs(canvas, face, top, bottom)
    _draw_name(canvas, face)
    canvas.write_fitted(face.caption, _LAST_BASELINE - host_height, (12, 11), WHITE)
    if face.host:
        ink = WHITE if face.state is DisplayState.WAITING else SOFT
        canvas.write_fitted(f"@{face.host}", _LAST_BASELINE + 0.5, (10,), ink, weight=REGULAR)


def _draw_name(canvas: Canvas, face: SessionFace) -> None:
    lines = len(face.name)
    ground, ink = BANNERS[face.state]
    canvas.fill(0, 0, canvas.width, _BANNER_HEIGHTS[lines], ground)
    size = canvas.largest_fitting_size(face.name, NAME_SIZES[lines])
    for line, baseline in zip(face.name, _NAME_BASELINES[lines], strict=True):
        canvas.write_fitted(line, baseline, [size], ink)


def _draw_signs(canvas: Canvas, face: SessionFace, top: float, bottom: float) -> None:
    """Draw the state, warning and Next signs in the corners that the ring leaves."""
    draw_state_sign(canvas, face, canvas.width - 7.5, bottom - 7.5, 3.8)
    warning, ink = warning_of(face)
    canvas.write(MARGIN + 0.5, bottom - 3, warning, 13, ink, "l")
    if face.is_next:
        draw_next_sign(canvas, 8.5, top + 7.5, 4)


def draw_detail(canvas: Canvas, detail: Detail) -> None:
    canvas.write_fitted(detail.model, 15, (14, 12, 10), WHITE)
    canvas.write_fitted(detail.tokens, 32, (14, 13, 12, 10), WHITE)
    outlook = detail.outlook
    last = detail.branch or ""
    # Why a ring is grey matters more than the branch, and may need its line.
    if canvas.measure(outlook, 12, REGULAR) > canvas.width - 2 * MARGIN and " " in outlook:
        outlook, _, last = outlook.rpartition(" ")
    canvas.write_fitted(outlook, 49, (13, 12, 10), SOFT, weight=REGULAR)
    canvas.write_fitted(last, 65, (13, 12, 10), SOFT, weight=REGULAR)
