"""The picture of a session, on a key or a panel. Each state has a sign, so that none rests on hue alone."""

from ringdeck.board.text.fitting import shorten
from ringdeck.draw.canvas import MARGIN, Canvas, Stroke
from ringdeck.draw.gauges import WARNINGS, draw_bar, draw_ring
from ringdeck.draw.palette import ARCS, BANNERS, BLACK, BUSY_SIGN, COLD, SEEN_BANNERS, SOFT, WHITE, Colour
from ringdeck.draw.typeface import BOLD, REGULAR
from ringdeck.model.faces import Detail, DisplayState, SessionFace, SessionPanel, Tone

# By the number of lines.
NAME_SIZES = {1: (15, 14, 13, 12), 2: (11,)}
_NAME_BASELINES = {0: (), 1: (13,), 2: (10, 20)}
_BANNER_HEIGHTS = {0: 17, 1: 17, 2: 22}
_LAST_BASELINE = 69
_CAPTION_HEIGHT = 12
_CAPTION_SIZES = (12, 11, 10)
_TAG_HEIGHT = 9
_TAG_SIZE = 10

PANEL_UNITS = 58  # of height: the Neo's bar, in pixels
PANEL_MARGIN = 5
PANEL_NAME_SIZES = (14, 13, 12, 11, 10)
_PANEL_BANNER_HEIGHT = 16

_Points = tuple[tuple[float, float], ...]

# Drawn in a square from -1 to 1.
_STROKES: dict[DisplayState, tuple[_Points, ...]] = {
    DisplayState.FINISHED: (((-1, 0.1), (-0.3, 0.8), (1, -0.8)),),
    DisplayState.ERROR: (((-0.8, -0.8), (0.8, 0.8)), ((-0.8, 0.8), (0.8, -0.8))),
    DisplayState.WAITING: (((-0.5, -1), (-0.5, 1)), ((0.5, -1), (0.5, 1))),
}
_PLAY: _Points = ((-0.8, -1), (1, 0), (-0.8, 1))
_SHACKLE: _Points = ((-0.5, 0), (-0.5, -0.65), (-0.25, -0.95), (0.25, -0.95), (0.5, -0.65), (0.5, 0))
_LOCK_BODY: _Points = ((-0.9, -0.2), (0.9, -0.2), (0.9, 1), (-0.9, 1))
_CHEVRON: _Points = ((-0.8, -1), (0, 0), (-0.8, 1))
_HOURGLASS: _Points = ((-0.75, -1), (0.75, -1), (-0.75, 1), (0.75, 1))
_SNOWFLAKE: tuple[_Points, ...] = (
    ((0, -1), (0, 1)),
    ((-0.87, -0.5), (0.87, 0.5)),
    ((-0.87, 0.5), (0.87, -0.5)),
)


def draw_session(canvas: Canvas, face: SessionFace) -> None:
    tag = canvas.typeface.spell(face.tag)
    # Below a caption it would leave the ring a detail, so there it runs up the left edge.
    tag_is_upright = bool(tag and face.caption)
    tag_height = _TAG_HEIGHT if tag and not tag_is_upright else 0
    top = _BANNER_HEIGHTS[len(face.name)]
    bottom = canvas.height - tag_height - (_CAPTION_HEIGHT if face.caption else 0)
    radius = (bottom - top) / 2 - (0.5 if face.caption else 2)
    draw_ring(canvas, face.ring, canvas.width / 2, (top + bottom) / 2, radius)
    _draw_name(canvas, face)
    _draw_signs(canvas, face, _TAG_HEIGHT if tag_is_upright else 0, top, bottom)
    free_corner = _draw_caption(canvas, face, top)
    _draw_cache(canvas, face.cache_minutes, canvas.width - 7, free_corner + 5.5)
    ink = WHITE if face.state is DisplayState.WAITING else SOFT
    if tag_is_upright:
        tag = shorten(tag, lambda short: canvas.measure(short, _TAG_SIZE, REGULAR) <= bottom - top - 1)
        canvas.write_upwards(_TAG_HEIGHT + 2, (top + bottom) / 2, tag, _TAG_SIZE, ink)
    else:
        canvas.write_fitted(tag, _LAST_BASELINE + 0.5, (_TAG_SIZE,), ink, weight=REGULAR)


def _banner_of(face: SessionFace) -> tuple[Colour, Colour]:
    return SEEN_BANNERS[face.state] if face.is_seen else BANNERS[face.state]


def _draw_name(canvas: Canvas, face: SessionFace) -> None:
    lines = len(face.name)
    ground, ink = _banner_of(face)
    canvas.fill(0, 0, canvas.width, _BANNER_HEIGHTS[lines], ground)
    for line, baseline in zip(face.name, _NAME_BASELINES[lines], strict=True):
        canvas.write_fitted(line, baseline, NAME_SIZES[lines], ink)
    if not face.name:
        canvas.stamp(Stroke(_move_and_scale(_SHACKLE, canvas.width / 2, 9, 5), 1.5), ink)
        canvas.stamp(Stroke(_move_and_scale(_LOCK_BODY, canvas.width / 2, 9, 5)), ink)


def _draw_caption(canvas: Canvas, face: SessionFace, top: float) -> float:
    """Draw the words and the age, which goes beside the ring if need be. Return from where there is room."""
    caption = canvas.typeface.spell(face.caption)
    if not face.age or canvas.measure(caption, 11) <= canvas.width - 2 * MARGIN:
        canvas.write_fitted(caption, _LAST_BASELINE, _CAPTION_SIZES, WHITE)
        return top
    canvas.write_fitted(face.words, _LAST_BASELINE, _CAPTION_SIZES, WHITE)
    canvas.write(canvas.width - 2.5, top + 8, face.age, 9, WHITE, "r", REGULAR)
    return top + 8


def _draw_cache(canvas: Canvas, minutes: int | None, x: float, y: float) -> None:
    """Draw an hourglass over the minutes left, or a snowflake. With no unit, they cannot pass for an age."""
    if minutes:
        canvas.stamp(Stroke(_move_and_scale(_HOURGLASS, x, y, 3.5)), COLD)
        canvas.write(x, y + 12.6, str(minutes), 9, COLD)
    elif minutes == 0:
        for points in _SNOWFLAKE:
            canvas.stamp(Stroke(_move_and_scale(points, x, y, 4), 1.1), COLD)


def _draw_signs(canvas: Canvas, face: SessionFace, left: float, top: float, bottom: float) -> None:
    """Draw the state, warning and Next signs in the corners that the ring leaves."""
    _draw_state_sign(canvas, face, canvas.width - 7, bottom - 6, 3.8)
    warning, ink = _warning_of(face)
    canvas.write(left + MARGIN + 0.5, bottom - (1 if left else 3), warning, 13, ink, "l")
    if face.is_next:
        _draw_next_sign(canvas, left + (7 if left else 8.5), top + (5 if left else 7.5), 3 if left else 4)


def draw_detail(canvas: Canvas, detail: Detail) -> None:
    lines = [detail.model, detail.tokens, *canvas.halves(detail.outlook, 12), detail.branch or ""]
    if detail.cache:
        lines = [*filter(None, lines), detail.cache]
    leading = (canvas.height - 2 * MARGIN) / len(lines)
    for row, line in enumerate(lines):
        sizes, ink, weight = ((14, 13, 12, 10), WHITE, BOLD) if row < 2 else ((13, 12, 10), SOFT, REGULAR)
        fitting = [min(size, leading) for size in sizes]
        canvas.write_fitted(line, (row + 0.5) * leading + 7, fitting, ink, weight=weight)


def draw_dial_panel(canvas: Canvas, panel: SessionPanel) -> None:
    face = panel.face
    left, right = PANEL_MARGIN, canvas.width - PANEL_MARGIN
    soft = WHITE if face.state is DisplayState.WAITING else SOFT

    ground, ink = _banner_of(face)
    canvas.fill(0, 0, canvas.width, _PANEL_BANNER_HEIGHT, ground)
    canvas.write_fitted(" ".join(face.name), 12, PANEL_NAME_SIZES, ink, between=(left, right), align="l")

    number = f"{face.ring.text}%" if face.ring.is_measured else face.ring.text
    canvas.write(left, 34, number, 18, WHITE if face.ring.is_measured else soft, "l")
    after_number = left + canvas.measure(number, 18) + 2
    warning, warning_ink = _warning_of(face)
    canvas.write(after_number, 34, warning, 13, warning_ink, "l")
    after_warning = after_number + canvas.measure(warning, 13) + 2
    words = face.caption or ("idle" if face.state is DisplayState.IDLE else "")
    if canvas.measure(canvas.typeface.spell(words), 10) > right - after_warning:
        words = face.words
    canvas.write_fitted(
        words,
        33,
        (13, 12, 11, 10),
        WHITE if face.caption else soft,
        between=(after_warning, right),
        align="r",
    )

    canvas.fill(left - 1, 37, right + 1, 44, BLACK)
    draw_bar(canvas, (left, 38, right, 43), face.ring.fill, face.ring.tone, face.ring.tick)

    detail = panel.detail
    about = detail.outlook if face.ring.tone in (None, Tone.GUESS) else detail.tokens
    facts = f"{about} · {detail.cache or face.tag or detail.model}"
    if face.is_next:
        right -= 10
        _draw_next_sign(canvas, right + 6, 51, 3.5)
    canvas.write_fitted(facts, 54.5, (11, 10, 9), soft, weight=REGULAR, between=(left, right), align="l")
    # Neighbours share one strip of glass.
    canvas.fill(0, 0, 1, canvas.height, BLACK)
    canvas.fill(canvas.width - 1, 0, canvas.width, canvas.height, BLACK)


def _draw_state_sign(canvas: Canvas, face: SessionFace, x: float, y: float, half: float) -> None:
    if face.state is DisplayState.WORKING:
        canvas.stamp(
            Stroke(_move_and_scale(_PLAY, x, y, half)), SOFT if face.ring.tone is Tone.GUESS else BUSY_SIGN
        )
    for points in _STROKES.get(face.state, ()):
        canvas.stamp(Stroke(_move_and_scale(points, x, y, half), 0.52 * half), WHITE)


def _draw_next_sign(canvas: Canvas, x: float, y: float, half: float) -> None:
    for tip in (x, x + half):
        canvas.stamp(Stroke(_move_and_scale(_CHEVRON, tip, y, half), 0.4 * half), WHITE)


def _move_and_scale(points: _Points, x: float, y: float, scale: float) -> _Points:
    return tuple((x + scale * dx, y + scale * dy) for dx, dy in points)


def _warning_of(face: SessionFace) -> tuple[str, Colour]:
    """Return `!` for amber or `!!` for red, and its colour, for eyes that cannot tell those from green."""
    tone = face.ring.tone
    if tone is None or tone not in WARNINGS:
        return "", WHITE
    return WARNINGS[tone], WHITE if face.state is DisplayState.WAITING else ARCS[tone]
