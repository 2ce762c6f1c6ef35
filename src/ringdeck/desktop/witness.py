"""The session as the witness of a press. Where its mod tells of the keyboard, that outranks every step."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small
from ringdeck.gauge.evidence import ModSnapshot
from ringdeck.model.focus import FocusObstacle, FocusOutcome, Reach
from ringdeck.state.snapshots import mod_snapshot_path

_ARRIVES_WITHIN = 1.0
_NOT_ARRIVED = FocusObstacle("the session says that it did not get the keyboard")


def has_keyboard(pid: int | None) -> bool | None:
    """Return what the mod in a process says now, or None if it does not tell."""
    try:
        return decode(read_small(mod_snapshot_path(pid)), ModSnapshot).has_keyboard
    except (OSError, ValueError):
        return None


def witnessed(outcome: FocusOutcome, ask: Callable[[], bool | None]) -> FocusOutcome:
    """Return a press's outcome as the session tells it, after waiting a moment for the keyboard."""
    deadline = time.monotonic() + _ARRIVES_WITHIN
    while (has_arrived := ask()) is False and time.monotonic() < deadline:
        time.sleep(0.02)
    if has_arrived:
        return FocusOutcome(through=outcome.through)
    if has_arrived is False and outcome.reach is Reach.THERE:
        return replace(outcome, reach=Reach.NOT_THERE, obstacle=_NOT_ARRIVED)
    return outcome
