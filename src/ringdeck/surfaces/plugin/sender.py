"""The pictures on their way to the app. Only the newest are sent, from a thread that may get stuck."""

import contextlib
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping

from msgspec import Struct
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection

from ringdeck.base.workers import Worker
from ringdeck.model.devices import SlotId, ViewSent
from ringdeck.surfaces.plugin import messages
from ringdeck.surfaces.plugin.placements import PlacedAction
from ringdeck.surfaces.surface import Frame

log = logging.getLogger(__name__)

# Elgato asks for at most ten updates a second. A key that has rested this long is sent at once.
_GAP = 0.1
_MOST_RECEIPTS = 16
ANSWER_TIMEOUT = 15.0


class _SentImage(Struct, frozen=True):
    image: Image.Image
    at: float


class PictureSender:
    """Sends changed pictures to the app, and posts an event when a view has arrived there.

    The loop sets `_frames`, the receiver `_targets`, `_receipts` and `_owes_check`. The worker owns the rest.
    """

    def __init__(self, connection: ClientConnection, post: Callable[[ViewSent], None]) -> None:
        self.worker = Worker("plugin sender", self._send_pending, last_step=self._blank_and_hang_up)
        self._connection = connection
        self._post = post
        self._frames: Mapping[str, Frame] = {}
        self._targets: Mapping[SlotId, PlacedAction] = {}
        self._sent: dict[PlacedAction, _SentImage] = {}
        self._asked_about: dict[str, int] = {}  # each device's last view
        self._awaited: list[tuple[PlacedAction, int | None]] = []  # each with its view, or None for a check
        self._owes_check = False
        self._check_deadline = math.inf
        self._receipts: deque[str] = deque(maxlen=_MOST_RECEIPTS)

    def show(self, frames: Mapping[str, Frame]) -> None:
        self._frames = frames
        self.worker.wake()

    def draw_on(self, targets: Mapping[SlotId, PlacedAction]) -> None:
        self._targets = targets
        self.worker.wake()

    def take_receipt(self, context: str) -> None:
        self._receipts.append(context)
        self.worker.wake()

    def check_that_app_answers(self) -> None:
        """Hang up unless the app answers for a key. After a sleep it can ignore a connected plugin."""
        self._owes_check = True
        self.worker.wake()

    def _send_pending(self) -> float:
        targets = self._targets
        self._sent = {target: self._sent[target] for target in targets.values() if target in self._sent}
        self._post_confirmed_views()
        try:
            pause = min(map(self._send_slot_if_due, targets), default=math.inf)
            self._ask_for_receipts()
            return min(pause, self._continue_check())
        except ConnectionClosed:
            return math.inf  # the receiver sees it too, and ends the plugin

    def _continue_check(self) -> float:
        """Ask the app for a sign of life if one is due, and return the seconds left for it to answer."""
        if not (self._owes_check and self._sent):
            return math.inf
        if all(view is not None for _, view in self._awaited):
            target = next(iter(self._sent))
            self._awaited.append((target, None))
            self._check_deadline = time.monotonic() + ANSWER_TIMEOUT
            self._connection.send(messages.request_for_receipt(target.context))
        seconds_left = self._check_deadline - time.monotonic()
        if seconds_left > 0:
            return seconds_left
        log.warning("The app has not answered since the computer woke. Ending, so that it starts us again.")
        self._blank_and_hang_up()
        return math.inf

    def _send_slot_if_due(self, slot: SlotId) -> float:
        """Send a slot's new image, or return the seconds that it must wait."""
        # The last send may have been slow, so both are read afresh.
        target = self._targets.get(slot)
        frame = self._frames.get(slot.device)
        image = frame.images.get(slot) if frame else None
        if target is None or image is None or self._has_sent_image(slot, image):
            return math.inf
        last = self._sent.get(target)
        if last and (rest := last.at + _GAP - time.monotonic()) > 0:
            return rest
        self._send(target, image)
        return math.inf

    def _has_sent_image(self, slot: SlotId, image: Image.Image) -> bool:
        target = self._targets.get(slot)
        last = self._sent.get(target) if target else None
        return last is not None and (last.image is image or last.image == image)

    def _send(self, target: PlacedAction, image: Image.Image) -> None:
        self._connection.send(messages.picture_message(target.context, target.slot.shape, image))
        self._sent[target] = _SentImage(image, time.monotonic())

    def _ask_for_receipts(self) -> None:
        """Ask the app to confirm a new view, since a socket's buffer takes it even if nobody reads."""
        for device, frame in self._frames.items():
            if frame.view is None or frame.view == self._asked_about.get(device):
                continue
            target = self._targets.get(next(iter(frame.images)))
            if target and all(self._has_sent_image(slot, image) for slot, image in frame.images.items()):
                self._asked_about[device] = frame.view
                self._awaited.append((target, frame.view))
                self._connection.send(messages.request_for_receipt(target.context))

    def _post_confirmed_views(self) -> None:
        # The app may never answer for an action that has gone.
        self._awaited = [(target, view) for target, view in self._awaited if target in self._sent]
        while self._receipts:
            context = self._receipts.popleft()
            if answered := next((pair for pair in self._awaited if pair[0].context == context), None):
                self._awaited.remove(answered)
                target, view = answered
                if view is None:
                    self._owes_check = False
                else:
                    self._post(ViewSent(target.slot.device, view, time.monotonic()))

    def _blank_and_hang_up(self) -> None:
        with contextlib.suppress(ConnectionClosed):
            for target in self._targets.values():
                self._send(target, Image.new("RGB", target.size))
        self._connection.close()
