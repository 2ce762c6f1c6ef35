"""Painters, which draw any face for any slot. Only what has changed is drawn again."""

from collections.abc import Mapping, Sequence
from typing import assert_never

from msgspec import Struct
from PIL import Image

from ringdeck.draw import gauges, session, view
from ringdeck.draw.canvas import KEY_UNITS, MARGIN, Canvas
from ringdeck.draw.palette import (
    ALARM,
    BLACK,
    BLUE,
    DIM,
    PAGERS,
    SLATE,
    SOFT,
    WHITE,
    Colour,
)
from ringdeck.draw.typeface import BOLD, REGULAR, Typeface, view_typeface
from ringdeck.model import faces
from ringdeck.model.devices import Device, Shape, Slot, SlotId
from ringdeck.model.faces import DisplayState, Face, Glyph, Picture
from ringdeck.model.session import NeedReason

_PAGER_WORDS = {
    NeedReason.WAITING: "waiting",
    NeedReason.ERROR: "failed",
    NeedReason.FINISHED: "done",
    NeedReason.FULL: "near full",
}


class Painter(Struct, frozen=True):
    """A painter draws faces for one size of slot, and measures text for the board in the same way."""

    shape: Shape
    size: tuple[int, int]
    typeface: Typeface

    @property
    def name_lines(self) -> int:
        return 2 if self.shape is Shape.KEY else 1

    def spell(self, text: str) -> str:
        return self.typeface.spell(text)

    def fits(self, line: str, of_lines: int = 1) -> bool:
        if self.shape is Shape.KEY:
            unit = self.size[1] / KEY_UNITS
            size = session.NAME_SIZES[of_lines][-1]
            margin = MARGIN
        else:
            unit = self.size[1] / session.PANEL_UNITS
            size = session.PANEL_NAME_SIZES[-1]
            margin = session.PANEL_MARGIN
        return self.typeface.length(line, round(size * unit), BOLD) <= self.size[0] - 2 * margin * unit

    def spell_in_view(self, letter: str) -> str:
        return view_typeface(letter).spell(letter)

    def share_of_line(self, glyph: Glyph) -> float:
        unit = self.size[1] / KEY_UNITS
        return view.glyph_width(glyph, unit) / (self.size[0] / unit - 2 * MARGIN)

    def paint(self, face: Face) -> Image.Image:
        units = session.PANEL_UNITS if isinstance(face, faces.SessionPanel) else KEY_UNITS
        canvas = Canvas(self.size, self.size[1] / units, self.typeface, _background_colour(face))
        if isinstance(face, faces.ViewFace):
            view.draw_view_face(canvas, face)
            return canvas.image
        match face:
            case faces.SessionFace():
                session.draw_session(canvas, face)
            case faces.SessionPanel():
                session.draw_dial_panel(canvas, face)
            case faces.Detail():
                session.draw_detail(canvas, face)
            case faces.UsageFace():
                gauges.draw_usage(canvas, face)
            case faces.Pager():
                _draw_pager(canvas, face)
            case faces.Vacant():
                canvas.write_fitted(face.label, 13, session.NAME_SIZES[1], DIM)
            case faces.Button():
                canvas.write_paragraph(face.label, (20, 18, 15, 12), WHITE)
            case faces.Notice() if face.reason:
                canvas.write_with_reason(face.text, face.reason, WHITE)
            case faces.Notice():
                canvas.write_paragraph(face.text, (16, 15, 14, 12), WHITE if face.alarm else SOFT)
            case faces.Blank():
                pass
            case _:
                assert_never(face)
        return canvas.image


class Painters(Struct, frozen=True):
    """Called with a slot, returns the slot's painter, in one font."""

    typeface: Typeface

    def __call__(self, slot: Slot) -> Painter:
        return Painter(slot.id.shape, slot.size, self.typeface)


def _draw_pager(canvas: Canvas, pager: faces.Pager) -> None:
    _, ink = PAGERS[pager.reason]
    canvas.write_fitted(f"+{pager.out_of_sight}", 39, (32, 28), ink)
    if pager.reason:
        canvas.write_fitted(f"{pager.in_need} {_PAGER_WORDS[pager.reason]}", 59, (14, 12), ink)
    else:
        canvas.write_fitted("more", 59, (14, 12), SOFT, weight=REGULAR)


def _background_colour(face: Face) -> Colour:
    match face:
        case faces.SessionPanel():
            return _background_colour(face.face)
        case faces.SessionFace(state=DisplayState.WAITING):
            return BLUE
        case faces.Pager():
            return PAGERS[face.reason][0]
        case faces.Notice(alarm=True):
            return ALARM
        case faces.Button():
            return SLATE
    return BLACK


class RenderCache:
    """Keeps the images that are in sight, so that only a new face is painted."""

    def __init__(self) -> None:
        self._images: dict[tuple[Painter, Face], Image.Image] = {}

    def paint(
        self, devices: Sequence[Device], pictures: Mapping[str, Picture], painters: Painters
    ) -> dict[str, dict[SlotId, Image.Image]]:
        """Return each device's images. That of an unchanged face is the same object as last time."""
        before = self._images
        self._images = {}
        by_device: dict[str, dict[SlotId, Image.Image]] = {device.id: {} for device in devices}
        for device in devices:
            for slot in device.slots:
                painter, face = painters(slot), pictures[device.id].faces[slot.id]
                image = before.get((painter, face)) or painter.paint(face)
                by_device[device.id][slot.id] = self._images.setdefault((painter, face), image)
        return by_device
