"""The surface of `ringdeck run` is the decks on USB, or a PNG while there is none."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.base.workers import Inbox, Worker
from ringdeck.config.values import Config
from ringdeck.model.decks import DEFAULT_MODEL
from ringdeck.model.devices import Device
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.hid.access import DeckApps
from ringdeck.surfaces.hid.deck import Deck
from ringdeck.surfaces.hid.manager import DeckManager, DeckSelection
from ringdeck.surfaces.png import PngSurface
from ringdeck.surfaces.surface import Frame, Surface

log = logging.getLogger(__name__)

# Nothing announces a new deck, a stalled one, another app or the end of a suspend.
_LOOK_EVERY = 1.0
_LOOK_CALMLY_EVERY = 3.0
_LOOK_FOR_APPS_EVERY = 8.0
_CLOCK_JUMP = 6.0
_CLOSE_TIMEOUT = 1.5


class UsbSurface(Surface):
    """Draws on the USB decks. It has no device until it has been configured, and has looked.

    The loop replaces `_selection`. The worker's thread owns the rest, and the loop reads what it publishes.
    """

    def __init__(self, inbox: Inbox[Any], forced_serials: Sequence[str], preview: Path) -> None:
        self.failure: UserError | None = None  # why it has ended
        self._inbox = inbox
        self._forced_serials = tuple(dict.fromkeys(filter(None, forced_serials)))
        self._selection: DeckSelection | None = None
        self._devices: tuple[Device, ...] = ()
        self._problems: tuple[Problem, ...] = ()
        self._open: tuple[Deck, ...] = ()
        self._looked_at: float | None = None  # by the wall clock
        self._look_for_apps_at = -math.inf
        self._preview = PngSurface(inbox, preview, DEFAULT_MODEL, is_asked_for=False)
        self._apps = DeckApps(on_change=inbox.wake)
        self._manager = DeckManager(
            lambda plugged: Deck(plugged, inbox.post, self._worker.wake, self._apps), self._apps
        )
        self._worker = Worker("deck manager", self._check_decks, lambda: self._manager.close(_CLOSE_TIMEOUT))
        self._worker.start()

    @property
    def devices(self) -> tuple[Device, ...]:
        if self._apps.are_absent:
            return self._devices
        return tuple(replace(device, may_answer=False) for device in self._devices)

    @property
    def problems(self) -> tuple[Problem, ...]:
        crash = self._worker.crash
        crashes = [Problem(ProblemKind.CRASHED, self._worker.name, crash)] if crash else []
        return (*self._problems, *self._preview.problems, *crashes)

    def configure(self, config: Config) -> None:
        self._selection = DeckSelection(
            self._forced_serials or config.decks, is_forced=bool(self._forced_serials)
        )
        self._worker.wake()

    def show(self, frames: Mapping[str, Frame]) -> None:
        self._preview.show(frames)
        for deck in self._open:
            if frame := frames.get(deck.plugged.device_id):
                deck.show(frame)

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSE_TIMEOUT
        self._worker.stop()
        # Not left to the manager's thread, which may be the one that is stuck.
        for deck in self._open:
            deck.writer.stop()
        self._preview.close()
        self._worker.join(deadline - time.monotonic())

    def _check_decks(self) -> float:
        if self._selection is None or self.failure:
            return math.inf
        is_first_look = self._looked_at is None
        self._repaint_after_clock_jump()
        if self._open and time.monotonic() >= self._look_for_apps_at:
            self._look_for_apps_at = time.monotonic() + _LOOK_FOR_APPS_EVERY
            self._apps.look(new_only=True)
        self._manager.refresh(self._selection, time.monotonic())
        problems = tuple(self._manager.problems(time.monotonic()))
        if is_first_look and self._manager.are_all_taken:
            self.failure = UserError(str(problems[0]))
            self.has_ended = True
            self._inbox.wake()
        else:
            self._publish_devices(problems)
        is_calm = not problems and self._manager.has_all_it_wants
        return _LOOK_CALMLY_EVERY if is_calm else _LOOK_EVERY

    def _repaint_after_clock_jump(self) -> None:
        now = time.time()  # the monotonic clock may stand still during a suspend
        if self._looked_at is not None and abs(now - self._looked_at) > _CLOCK_JUMP:
            log.debug("The clock has jumped, so the decks are painted again.")
            for deck in self._open:
                deck.repaint()
        self._looked_at = now

    def _publish_devices(self, problems: tuple[Problem, ...]) -> None:
        self._open = tuple(self._manager.open.values())
        self._keep_preview_without_decks()
        devices = (*self._manager.devices(), *self._preview.devices)
        if devices != self._devices or problems != self._problems:
            self._problems = problems
            self._devices = devices
            self._inbox.wake()

    def _keep_preview_without_decks(self) -> None:
        if self._open:
            self._preview.remove_device(next_model=self._open[0].plugged.model)
        elif not self._preview.devices:
            self._preview.add_device()
            log.info("Keeping a preview current at %s", self._preview.path)
