"""The faces of keys, laid out on a square of 72 units."""

from typing import assert_never

from msgspec import Struct
from PIL import Image

from ringdeck.board.faces import Blank, Button, Detail, Face, Mood, Notice, Pager, SessionFace, Vacant
from ringdeck.draw.canvas import MARGIN, Canvas
from ringdeck.draw.palette import ALARM, BANNERS, BLACK, CALLING, DIM, SLATE, SOFT, WHITE, Colour
from ringdeck.draw.ring import draw_ring
from ringdeck.draw.signs import draw_state_sign, warning_of
from ringdeck.draw.typeface import REGULAR, Typeface

_SQUARE = 72
_BANNER, _NAME_BASELINE = 17, 13
_NAME_SIZES = (15, 14, 13, 12)


class KeyPainter(Struct, frozen=True):
    """Draws keys of one size in one font. It is also the board's Lettering."""

    size: tuple[int, int]
    typeface: Typeface

    def spell(self, text: str) -> str:
        return self.typeface.spell(text)

    def fits(self, name: str) -> bool:
        unit = self.size[1] / _SQUARE
        font = self.typeface.font(round(_NAME_SIZES[-1] * unit))
        return font.getlength(name) <= self.size[0] - 2 * MARGIN * unit

    def paint(self, face: Face) -> Image.Image:
        canvas = Canvas(self.size, self.size[1] / _SQUARE, self.typeface, _ground(face))
        match face:
            case SessionFace():
                _session(canvas, face)
            case Detail():
                _detail(canvas, face)
            case Pager():
                canvas.line(f"+{face.out_of_sight}", 39, (32, 28), WHITE)
                canvas.line(face.alert or "more", 59, (14, 12), WHITE if face.alert else SOFT, weight=REGULAR)
            case Vacant():
                canvas.line(face.label, _NAME_BASELINE, _NAME_SIZES, DIM)
            case Button():
                canvas.paragraph(face.label, (20, 18, 15, 12), WHITE)
            case Notice():
                canvas.paragraph(face.text, (16, 15, 14), WHITE if face.alarm else SOFT)
            case Blank():
                pass
            case _:
                assert_never(face)
        return canvas.image


def _ground(face: Face) -> Colour:
    match face:
        case SessionFace(mood=Mood.WAITING) | Pager(alert=str()):
            return CALLING
        case Notice(alarm=True):
            return ALARM
        case Button():
            return SLATE
    return BLACK


def _session(canvas: Canvas, face: SessionFace) -> None:
    # A remote key gives up its bottom line to the host.
    ring_y, radius, signs_y = (40, 20.5, 54) if face.host else (44.5, 25.5, 64.5)
    ground, ink = BANNERS[face.mood]
    draw_ring(canvas, face.gauge, canvas.width / 2, ring_y, radius)
    draw_state_sign(canvas, face, canvas.width - 7.5, signs_y, 3.8)
    canvas.fill(0, 0, canvas.width, _BANNER, ground)
    canvas.line(face.name, _NAME_BASELINE, _NAME_SIZES, ink)
    warning, warning_ink = warning_of(face)
    canvas.write(MARGIN + 0.5, signs_y + 4.5, warning, canvas.font(13), warning_ink, "l")
    if face.host:
        canvas.line(
            f"@{face.host}", 69.5, (10,), WHITE if face.mood is Mood.WAITING else SOFT, weight=REGULAR
        )


def _detail(canvas: Canvas, detail: Detail) -> None:
    canvas.line(detail.model, 15, (14, 12, 10), WHITE)
    canvas.line(detail.tokens, 32, (14, 13, 12, 10), WHITE)
    outlook, last = detail.outlook, detail.branch or ""
    # Why a ring is grey matters more than the branch, and may need its line.
    if canvas.measure(outlook, canvas.font(12, REGULAR)) > canvas.width - 2 * MARGIN and " " in outlook:
        outlook, _, last = outlook.rpartition(" ")
    canvas.line(outlook, 49, (13, 12, 10), SOFT, weight=REGULAR)
    canvas.line(last, 65, (13, 12), SOFT, weight=REGULAR)
