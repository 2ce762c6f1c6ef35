"""The app's keys and dials, as a surface."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from typing import Any

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection

from ringdeck.base.files import MB
from ringdeck.base.workers import Inbox
from ringdeck.model.devices import Device
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.plugin.messages import Change, FingerEvent, Receipt, SystemWokeUp, parse_event
from ringdeck.surfaces.plugin.placements import PlacedActions, slots_by_device
from ringdeck.surfaces.plugin.sender import PictureSender
from ringdeck.surfaces.surface import Frame, Surface

log = logging.getLogger(__name__)

# A change of page is an event for each key, with no mark at its end. This much silence stands for one.
_QUIET = 0.05
_LONGEST_BURST = 0.5
_STALLED_AFTER = 5.0
_CLOSE_TIMEOUT = 1.5


class PluginSurface(Surface):
    """Draws in the app. The receiver's thread owns its attributes, and the loop reads them."""

    devices: tuple[Device, ...] = ()
    has_other_pages = True

    def __init__(self, inbox: Inbox[Any], connection: ClientConnection, is_elgato: bool) -> None:
        self._inbox = inbox
        self._connection = connection
        self._is_elgato = is_elgato
        self._actions = PlacedActions()
        self._burst_began_at = math.inf
        self._burst_ends_at: float | None = None
        self._sender = PictureSender(connection, inbox.post)
        self._sender.worker.start()
        threading.Thread(target=self._receive_until_closed, name="plugin receiver", daemon=True).start()

    @property
    def problems(self) -> tuple[Problem, ...]:
        worker = self._sender.worker
        if worker.crash:
            return (Problem(ProblemKind.CRASHED, worker.name, worker.crash),)
        if worker.busy_for(time.monotonic()) > _STALLED_AFTER:
            return (Problem(ProblemKind.DECK_STALLED, "The app"),)
        return ()

    def show(self, frames: Mapping[str, Frame]) -> None:
        self._sender.show(frames)

    def close(self) -> None:
        self._sender.worker.stop()
        self._sender.worker.join(_CLOSE_TIMEOUT)

    def _receive_until_closed(self) -> None:
        try:
            while True:
                self._receive()
        except ConnectionClosed as closing:
            log.info("The connection to the app has closed: %s.", closing)
        finally:
            self.has_ended = True
            self._inbox.wake()

    def _receive(self) -> None:
        timeout = None if self._burst_ends_at is None else max(0, self._burst_ends_at - time.monotonic())
        try:
            message = self._connection.recv(timeout, decode=False)
        except TimeoutError:
            self._commit_burst_of_events()
            return
        now = time.monotonic()
        event = _parse_or_log(message)
        if isinstance(event, Change):
            self._actions.apply(event)
            self._burst_began_at = min(self._burst_began_at, now)
            self._burst_ends_at = min(now + _QUIET, self._burst_began_at + _LONGEST_BURST)
            self._publish_devices()
            # Elgato's app starts a plugin again once it has ended. OpenDeck never would.
            if isinstance(event, SystemWokeUp) and self._is_elgato:
                self._sender.check_that_app_answers()
        elif isinstance(event, Receipt):
            self._sender.take_receipt(event.context)
        elif event:
            slot = self._actions.slot_of(event.context)
            if slot and (device_event := event.as_device_event(slot, now)):
                self._inbox.post(device_event)

    def _commit_burst_of_events(self) -> None:
        self._burst_began_at = math.inf
        self._burst_ends_at = None
        self._actions.commit()
        log.debug("%d of ringdeck's actions are in sight.", len(self._actions.committed))
        self._publish_devices()

    def _publish_devices(self) -> None:
        """Tell the loop of the devices. During a burst the slots stay, but a generation moves at once."""
        self._sender.draw_on({placed.slot: placed for placed in self._actions.drawable()})
        devices = []
        for device, slots in slots_by_device(self._actions.committed).items():
            # A press must prove a finger, on a key that has shown the request.
            may_answer = self._is_elgato and self._actions.is_real_deck(device)
            devices.append(Device(device, slots, may_answer, self._actions.generations[device]))
        self.devices = tuple(devices)
        self._inbox.wake()


def _parse_or_log(message: bytes) -> Change | FingerEvent | Receipt | None:
    if len(message) > MB:
        log.warning("Ignoring a message of %d bytes from the app: the limit is 1 MB.", len(message))
        return None
    try:
        return parse_event(message)
    except ValueError:
        log.warning("Ignoring a malformed message of %d bytes from the app.", len(message))
        return None
