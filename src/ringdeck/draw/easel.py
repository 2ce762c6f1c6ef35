"""Paints pictures, drawing again only the faces that have changed."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from PIL import Image

from ringdeck.board.faces import Face, Picture
from ringdeck.board.slots import Device, SlotId
from ringdeck.draw.painter import Painter, Painters


class _Painted(Struct, frozen=True):
    painter: Painter
    face: Face
    image: Image.Image


class Easel:
    def __init__(self) -> None:
        self._painted: dict[SlotId, _Painted] = {}

    def paint(
        self, devices: Sequence[Device], pictures: Mapping[str, Picture], painters: Painters
    ) -> dict[str, dict[SlotId, Image.Image]]:
        """By device. The image of a face that has not changed is the same object as last time."""
        before = self._painted
        self._painted = {}
        for device in devices:
            for slot in device.slots:
                painter = painters(slot)
                face = pictures[device.id].faces[slot.id]
                painted = before.get(slot.id)
                if painted is None or (painted.painter, painted.face) != (painter, face):
                    painted = _Painted(painter, face, painter.paint(face))
                self._painted[slot.id] = painted
        return {
            device.id: {slot.id: self._painted[slot.id].image for slot in device.slots} for device in devices
        }
