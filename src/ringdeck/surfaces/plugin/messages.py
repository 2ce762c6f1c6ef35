"""The app's JSON to typed values, and pictures to its JSON."""

import base64
import io
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from PIL import Image

from ringdeck.base.decode import decode
from ringdeck.board.devices import Shape, SlotId
from ringdeck.surfaces.plugin.manifest import PANEL_ITEM

_SHAPES = {"Keypad": Shape.KEY, "Encoder": Shape.PANEL}
_Index = Annotated[int, Meta(ge=0, lt=256)]


class _Coordinates(Struct, frozen=True):
    row: _Index
    column: _Index


class _Place(Struct, frozen=True, rename="camel"):
    controller: str = "Keypad"
    coordinates: _Coordinates | None = None
    is_in_multi_action: bool = False


class _Turn(Struct, frozen=True):
    ticks: int


class _Touch(Struct, frozen=True):
    hold: bool = False


class Appeared(Struct, frozen=True):
    action: str
    context: str  # the app's name for this one use of the action
    device: str
    payload: _Place

    @property
    def slot(self) -> SlotId | None:
        """None where nothing can be drawn. OpenDeck gives coordinates even to a multi-action's step."""
        shape = _SHAPES.get(self.payload.controller)
        at = self.payload.coordinates
        if shape is None or at is None or self.payload.is_in_multi_action:
            return None
        return SlotId(self.device, shape, at.row, at.column)


class Disappeared(Struct, frozen=True):
    context: str


class DeviceConnected(Struct, frozen=True):
    device: str


class DeviceDisconnected(Struct, frozen=True):
    device: str


class WokeUp(Struct, frozen=True):
    pass


class WentDown(Struct, frozen=True):
    context: str


class WentUp(Struct, frozen=True):
    context: str


class Rotated(Struct, frozen=True):
    context: str
    payload: _Turn


class Touched(Struct, frozen=True):
    context: str
    payload: _Touch


class Receipt(Struct, frozen=True):
    context: str


Change = Appeared | Disappeared | DeviceConnected | DeviceDisconnected | WokeUp
Gesture = WentDown | WentUp | Rotated | Touched

_EVENTS: dict[str, type[Change | Gesture | Receipt]] = {
    "willAppear": Appeared,
    "willDisappear": Disappeared,
    "deviceDidConnect": DeviceConnected,
    "deviceDidDisconnect": DeviceDisconnected,
    "systemDidWakeUp": WokeUp,
    "keyDown": WentDown,
    "dialDown": WentDown,
    "keyUp": WentUp,
    "dialUp": WentUp,
    "dialRotate": Rotated,
    "touchTap": Touched,
    "didReceiveSettings": Receipt,
}


class _Envelope(Struct, frozen=True):
    event: str


def parse_event(message: bytes) -> Change | Gesture | Receipt | None:
    """None for an event that ringdeck has no use for. Raises ValueError for a malformed one."""
    shape = _EVENTS.get(decode(message, _Envelope).event)
    return decode(message, shape) if shape else None


def registration(event: str, plugin_id: str) -> str:
    return _text({"event": event, "uuid": plugin_id})


def request_for_receipt(context: str) -> str:
    """No picture is acknowledged. But the app reads in order, so its answer to this proves all before it."""
    return _text({"event": "getSettings", "context": context})


def picture(context: str, shape: Shape, image: Image.Image) -> str:
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1)  # it only crosses loopback, so time counts for more than size
    uri = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    if shape is Shape.KEY:
        return _text({"event": "setImage", "context": context, "payload": {"image": uri}})
    return _text({"event": "setFeedback", "context": context, "payload": {PANEL_ITEM: uri}})


def _text(message: dict[str, object]) -> str:
    """OpenDeck drops binary frames."""
    return msgspec.json.encode(message).decode()
