"""Which of ringdeck's actions are in sight, and where."""

import itertools
from collections import Counter
from collections.abc import Iterable
from typing import assert_never

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.devices import Role, Shape, Slot, SlotId
from ringdeck.surfaces.plugin.manifest import ACTIONS, KEY_SIZE, PANEL_SIZE
from ringdeck.surfaces.plugin.messages import (
    Appeared,
    Change,
    DeviceConnected,
    DeviceDisconnected,
    Disappeared,
    WokeUp,
)

_ROLES = {action.uuid: action.role for action in ACTIONS}


class Placement(Struct, frozen=True):
    """An action on a key or a dial. Whenever the app may have lost its picture, it is a new value."""

    context: str
    slot: SlotId
    role: Role
    serial: int

    @property
    def size(self) -> tuple[int, int]:
        return KEY_SIZE if self.slot.shape is Shape.KEY else PANEL_SIZE


class Placements:
    """A change moves its device's generation at once, and reaches `settled` with the next `settle`."""

    def __init__(self) -> None:
        self.settled: list[Placement] = []
        self.generations: Counter[str] = Counter()  # by device
        self._by_context: dict[str, Placement] = {}
        # Elgato's app may neither take an unplugged deck's actions away, nor announce them again.
        self._unplugged: set[str] = set()
        self._serials = itertools.count()

    def settle(self) -> None:
        in_sight = self._in_sight()
        self.generations.update({placement.slot.device for placement in in_sight ^ set(self.settled)})
        self.settled = sorted(in_sight, key=_counting_order)

    def drawable(self) -> set[Placement]:
        """The settled ones to which nothing has happened since."""
        return self._in_sight().intersection(self.settled)

    def slot_of(self, context: str) -> SlotId | None:
        placement = self._by_context.get(context)
        return placement.slot if placement else None

    def apply(self, change: Change) -> None:
        match change:
            case Appeared():
                self._add(change)
            case Disappeared():
                self._remove(change.context)
            case DeviceConnected():
                self._unplugged.discard(change.device)
                self._renew(change.device)
            case DeviceDisconnected():
                self._unplugged.add(change.device)
                self._renew(change.device)
            case WokeUp():
                for device in list(self.generations):
                    self._renew(device)
            case _:
                assert_never(change)

    def _in_sight(self) -> set[Placement]:
        return {each for each in self._by_context.values() if each.slot.device not in self._unplugged}

    def _add(self, event: Appeared) -> None:
        self._remove(event.context)
        slot = event.slot
        role = _ROLES.get(event.action)
        if slot is None or role is None:
            return
        # The action that had this place may be taken away only after the new one has come.
        self._by_context = {context: each for context, each in self._by_context.items() if each.slot != slot}
        self._by_context[event.context] = Placement(event.context, slot, role, next(self._serials))
        self.generations[slot.device] += 1

    def _remove(self, context: str) -> None:
        if placement := self._by_context.pop(context, None):
            self.generations[placement.slot.device] += 1

    def _renew(self, device: str) -> None:
        for context, placement in self._by_context.items():
            if placement.slot.device == device:
                self._by_context[context] = replace(placement, serial=next(self._serials))
        self.generations[device] += 1


def _counting_order(placement: Placement) -> tuple[str, bool, int, int]:
    """Device by device, keys in reading order, then dials. No event ranks devices, so their ids do."""
    slot = placement.slot
    return slot.device, slot.shape is Shape.PANEL, slot.row, slot.column


def slots_by_device(placements: Iterable[Placement]) -> dict[str, tuple[Slot, ...]]:
    """Only the Session actions are counted."""
    positions = itertools.count(1)
    return {
        device: tuple(
            Slot(each.slot, each.size, each.role, next(positions) if each.role is Role.SEAT else None)
            for each in on_device
        )
        for device, on_device in itertools.groupby(placements, lambda placement: placement.slot.device)
    }
