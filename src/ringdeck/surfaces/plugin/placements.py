"""Which of ringdeck's actions are in sight in the app, and where. An action is the app's kind of key."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Role, Shape, Slot, SlotId
from ringdeck.surfaces.plugin.manifest import ACTIONS, KEY_SIZE, PANEL_SIZE
from ringdeck.surfaces.plugin.messages import (
    ActionAppeared,
    ActionDisappeared,
    Change,
    DeviceConnected,
    DeviceDisconnected,
    SystemWokeUp,
)

_ROLES = {action.uuid: action.role for action in ACTIONS}
# Elgato's numbers for Corsair's G keys, the Pedal and SCUF's controller.
_TYPES_WITHOUT_DISPLAY = {4, 5, 8}
_VIRTUAL_DECK = 11  # a desktop window, which any program that moves the mouse can press
_MODELS_BY_TYPE = {0: "mk2", 1: "mini", 2: "xl", 7: "plus", 9: "neo"}
# How the id of an Elgato deck starts under OpenDeck. The types of other makers' say nothing of their size.
_OPENDECKS_OWN_DEVICE = "sd-"


class PlacedAction(Struct, frozen=True):
    """An action on a key or a dial. Whenever the app may have lost its picture, it is a new value."""

    context: str
    slot: SlotId
    role: Role
    serial: int
    key_size: tuple[int, int] = KEY_SIZE

    @property
    def size(self) -> tuple[int, int]:
        return self.key_size if self.slot.shape is Shape.KEY else PANEL_SIZE


class PlacedActions:
    """Tracks the actions in sight. A change moves a generation at once, and the rest at `commit`."""

    def __init__(self) -> None:
        self.committed: list[PlacedAction] = []
        self.generations: Counter[str] = Counter()  # by device
        self._by_context: dict[str, PlacedAction] = {}
        # Elgato's app may neither take an unplugged deck's actions away, nor announce them again.
        self._unplugged: set[str] = set()
        self._types: dict[str, int | None] = {}  # by device
        self._serials = itertools.count()

    def commit(self) -> None:
        """Make the actions that are now in sight the ones that the board is given."""
        in_sight = self._visible_actions()
        self.generations.update({placed.slot.device for placed in in_sight ^ set(self.committed)})
        self.committed = sorted(in_sight, key=_counting_order)

    def drawable(self) -> set[PlacedAction]:
        """Return the committed actions to which nothing has happened since."""
        return self._visible_actions().intersection(self.committed)

    def slot_of(self, context: str) -> SlotId | None:
        placed = self._by_context.get(context)
        return placed.slot if placed else None

    def is_real_deck(self, device: str) -> bool:
        """Say whether a device is known to have keys that show pictures, and that only a finger presses."""
        return self._types.get(device) not in (None, _VIRTUAL_DECK, *_TYPES_WITHOUT_DISPLAY)

    def apply(self, change: Change) -> None:
        match change:
            case ActionAppeared():
                self._add(change)
            case ActionDisappeared():
                self._remove(change.context)
            case DeviceConnected():
                self._types[change.device] = change.device_info.type
                self._unplugged.discard(change.device)
                self._mark_pictures_lost(change.device)
            case DeviceDisconnected():
                self._unplugged.add(change.device)
                self._mark_pictures_lost(change.device)
            case SystemWokeUp():
                for device in list(self.generations):
                    self._mark_pictures_lost(device)
            case _:
                assert_never(change)

    def _visible_actions(self) -> set[PlacedAction]:
        """Return the actions on connected devices. Where nothing is shown, only Next is of any use."""
        return {
            replace(each, key_size=self._key_size_on(each.slot.device))
            for each in self._by_context.values()
            if each.slot.device not in self._unplugged
            and (self._types.get(each.slot.device) not in _TYPES_WITHOUT_DISPLAY or each.role is Role.NEXT)
        }

    def _key_size_on(self, device: str) -> tuple[int, int]:
        """Return the size to draw a key at: the deck's own under OpenDeck, whose scaling steps the rings."""
        device_type = self._types.get(device)
        if device.startswith(_OPENDECKS_OWN_DEVICE) and device_type in _MODELS_BY_TYPE:
            return MODELS[_MODELS_BY_TYPE[device_type]].key_size
        return KEY_SIZE

    def _add(self, event: ActionAppeared) -> None:
        self._remove(event.context)
        slot = event.slot
        role = _ROLES.get(event.action)
        if slot is None or role is None:
            return
        # The action that had this place may be taken away only after the new one has come.
        self._by_context = {context: each for context, each in self._by_context.items() if each.slot != slot}
        self._by_context[event.context] = PlacedAction(event.context, slot, role, next(self._serials))
        self.generations[slot.device] += 1

    def _remove(self, context: str) -> None:
        if placed := self._by_context.pop(context, None):
            self.generations[placed.slot.device] += 1

    def _mark_pictures_lost(self, device: str) -> None:
        for context, placed in self._by_context.items():
            if placed.slot.device == device:
                self._by_context[context] = replace(placed, serial=next(self._serials))
        self.generations[device] += 1


def _counting_order(placed: PlacedAction) -> tuple[str, bool, int, int]:
    """Sort by device, then keys in reading order, then dials. No event ranks devices, so their ids do."""
    slot = placed.slot
    return slot.device, slot.shape is Shape.PANEL, slot.row, slot.column


def slots_by_device(placements: Iterable[PlacedAction]) -> dict[str, tuple[Slot, ...]]:
    """Return each device's slots. Only the Session actions get a position."""
    positions = itertools.count(1)
    return {
        device: tuple(
            Slot(each.slot, each.size, each.role, next(positions) if each.role is Role.SEAT else None)
            for each in on_device
        )
        for device, on_device in itertools.groupby(placements, lambda placed: placed.slot.device)
    }
