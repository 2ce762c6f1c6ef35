"""The app's JSON: its events as typed values, and our messages as text, since OpenDeck drops bytes."""

import base64
import io
import json
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct
from PIL import Image

from ringdeck.base.decode import decode
from ringdeck.model.devices import DeviceEvent, PageTurned, Pressed, Released, Shape, SlotId, Tapped
from ringdeck.surfaces.plugin.manifest import KEY_SIZE, PANEL_ITEM

_SHAPES = {"Keypad": Shape.KEY, "Encoder": Shape.PANEL}
_FingerEventName = Literal["keyDown", "dialDown", "keyUp", "dialUp", "dialRotate", "touchTap"]
_Index = Annotated[int, Meta(ge=0, lt=256)]


class _Coordinates(Struct, frozen=True):
    row: _Index
    column: _Index


class _Payload(Struct, frozen=True, rename="camel"):
    """What the app says of an action. Each event has only some of it."""

    controller: str = "Keypad"
    coordinates: _Coordinates | None = None
    is_in_multi_action: bool = False
    ticks: int = 0
    hold: bool = False


class ActionAppeared(Struct, frozen=True):
    action: str
    context: str  # the app's name for this one use of the action
    device: str
    payload: _Payload

    @property
    def slot(self) -> SlotId | None:
        """Return the action's slot, or None where nothing can be drawn, as in a multi-action."""
        shape = _SHAPES.get(self.payload.controller)
        at = self.payload.coordinates
        if shape is None or at is None or self.payload.is_in_multi_action:
            return None
        return SlotId(self.device, shape, at.row, at.column)


class ActionDisappeared(Struct, frozen=True):
    context: str


class _DeviceInfo(Struct, frozen=True):
    type: int | None = None  # Elgato's number for the model


class DeviceConnected(Struct, frozen=True, rename="camel"):
    device: str
    device_info: _DeviceInfo = _DeviceInfo()


class DeviceDisconnected(Struct, frozen=True):
    device: str


class SystemWokeUp(Struct, frozen=True):
    pass


class FingerEvent(Struct, frozen=True):
    """A finger has done something to an action's key, dial or panel."""

    event: _FingerEventName
    context: str
    payload: _Payload = _Payload()

    def as_device_event(self, slot: SlotId, at: float) -> DeviceEvent | None:
        match self.event:
            case "keyDown" | "dialDown":
                return Pressed(slot, at)
            case "keyUp" | "dialUp":
                return Released(slot, at)
            case "touchTap":
                return Tapped(slot, at, self.payload.hold)
            case "dialRotate":
                ticks = self.payload.ticks
                return PageTurned(slot.device, 1 if ticks > 0 else -1, at) if ticks else None


class Receipt(Struct, frozen=True):
    """The app has answered a request, which proves that it has read all that was sent before."""

    context: str


Change = ActionAppeared | ActionDisappeared | DeviceConnected | DeviceDisconnected | SystemWokeUp

_EVENTS: dict[str, type[Change | FingerEvent | Receipt]] = {
    "willAppear": ActionAppeared,
    "willDisappear": ActionDisappeared,
    "deviceDidConnect": DeviceConnected,
    "deviceDidDisconnect": DeviceDisconnected,
    "systemDidWakeUp": SystemWokeUp,
    "didReceiveSettings": Receipt,
    **dict.fromkeys(get_args(_FingerEventName), FingerEvent),
}


class _EventName(Struct, frozen=True):
    event: str


def parse_event(message: bytes) -> Change | FingerEvent | Receipt | None:
    """Decode an event, or return None if ringdeck has no use for it. A malformed one raises ValueError."""
    shape = _EVENTS.get(decode(message, _EventName).event)
    return decode(message, shape) if shape else None


def request_for_receipt(context: str) -> str:
    """Return a message that the app answers. It reads in order, so the answer proves all before it."""
    return json.dumps({"event": "getSettings", "context": context})


def picture_message(context: str, shape: Shape, image: Image.Image) -> str:
    if shape is Shape.KEY and image.size != KEY_SIZE:
        # This one is drawn for OpenDeck, whose own scaling then gives back each pixel.
        image = image.resize(KEY_SIZE, Image.Resampling.NEAREST)
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1)  # it only crosses loopback, so time counts for more than size
    uri = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    if shape is Shape.KEY:
        return json.dumps({"event": "setImage", "context": context, "payload": {"image": uri}})
    return json.dumps({"event": "setFeedback", "context": context, "payload": {PANEL_ITEM: uri}})
