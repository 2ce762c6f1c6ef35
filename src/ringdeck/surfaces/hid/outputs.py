"""Where pictures go: to a PNG, or to a deck while there is one."""

import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path

from ringdeck.base.errors import Failure
from ringdeck.board.events import Control
from ringdeck.board.faces import Blank, Picture
from ringdeck.draw.typeface import Typeface
from ringdeck.model.decks import DEFAULT_MODEL, DeckModel
from ringdeck.surfaces.hid.access import ELGATO_RUNS, DeckTaken, claim, elgato_app_runs, fix_for_refusal
from ringdeck.surfaces.hid.device import DeckLost, Device
from ringdeck.surfaces.hid.transport import Plugged, plugged_decks
from ringdeck.surfaces.sheet import save, sheet

SEARCH_EVERY = 1.0
# Looking for Elgato's app means listing every process.
RETRY_AFTER_REFUSAL = 2.0
# A deck that has been suspended shows its logo, and may give no error.
REPAINT_EVERY = 60.0
_CLOCK_JUMP = 3.0


class PngOutput:
    def __init__(self, path: Path, model: DeckModel) -> None:
        self.path, self.model = path, model
        self.status: list[str] = []
        self._shown: tuple[object, ...] = ()
        self._failed_at = -math.inf

    def connect(self, now: float, serial: str | None) -> None:
        pass

    def show(self, picture: Picture, typeface: Typeface, now: float) -> None:
        shown = picture.keys, self.model.strip_size and picture.strip, self.model, typeface
        if shown != self._shown and now - self._failed_at >= SEARCH_EVERY:
            try:
                save(sheet(picture, self.model, typeface), self.path)
                self._shown, self.status = shown, []
            except Failure as failure:
                self._failed_at, self.status = now, [str(failure)]

    def clear(self, typeface: Typeface) -> None:
        if self._shown:
            self._shown = ()
            with contextlib.suppress(Failure):
                save(sheet(Picture((Blank(),) * self.model.key_count), self.model, typeface), self.path)

    def close(self, typeface: Typeface) -> None:
        """The user asked for this file, so its last picture stays."""


class DeckOutput:
    """Takes a deck as soon as there is one, and keeps a PNG current while there is none."""

    def __init__(self, preview: Path, insisted_on: str | None, on_control: Callable[[Control], None]) -> None:
        self._preview = PngOutput(preview, DEFAULT_MODEL)
        self._insisted_on, self._on_control = insisted_on, on_control
        self._device: Device | None = None
        # Kept while the deck is unplugged, so that it comes back to the same ringdeck.
        self._claim: dict[str, contextlib.ExitStack] = {}
        self._why_none = ""
        self._search_at = self._painted_at = -math.inf
        self._wall_clock = time.time()

    @property
    def model(self) -> DeckModel:
        """The last deck's, so that unplugging moves no keys."""
        return self._preview.model

    @property
    def status(self) -> list[str]:
        if self._device:
            return [f"Drawing on {self._device.plugged}."]
        return [
            self._why_none,
            *(self._preview.status or [f"Keeping a preview current at {self._preview.path}"]),
        ]

    def connect(self, now: float, serial: str | None) -> None:
        serial = self._insisted_on or serial
        if self._device and not has_serial(self._device.plugged, serial):
            self._let_go("The config names another deck.")
        if self._device is None and now >= self._search_at:
            self._search_at = now + SEARCH_EVERY
            plugged = plugged_decks()
            decks = [deck for deck in plugged if has_serial(deck, serial)]
            if not decks:
                self._why_none = f"No Stream Deck {f'{serial} ' if serial else ''}is plugged in."
                self._why_none += "".join(f" There is a {deck}." for deck in plugged)
            elif not self._insisted_on and elgato_app_runs():
                self._why_none = f"{ELGATO_RUNS}, or pass --deck {decks[0].serial}."
                self._search_at = now + RETRY_AFTER_REFUSAL
            else:
                self._open_one(decks, now)

    def _open_one(self, decks: list[Plugged], now: float) -> None:
        """Raises DeckTaken if other ringdecks have them all."""
        taken = []
        for deck in sorted(decks, key=lambda deck: deck.serial not in self._claim):
            try:
                lock = self._claim.pop(deck.serial, None) or claim(deck)
                self._device = Device(deck, self._on_control)
            except DeckTaken as error:
                taken.append(error)
            except DeckLost as error:
                lock.close()
                self._why_none = f"Cannot open {deck}: {error}. {fix_for_refusal()}"
                self._search_at = now + RETRY_AFTER_REFUSAL
            else:
                for other in self._claim.values():
                    other.close()
                self._claim, self._preview.model = {deck.serial: lock}, deck.model
                return
        if len(taken) == len(decks):
            raise taken[0]

    def show(self, picture: Picture, typeface: Typeface, now: float) -> None:
        # The monotonic clock stands still during a suspend, and the wall clock does not.
        before, self._wall_clock = self._wall_clock, time.time()
        if self._device is None:
            self._preview.show(picture, typeface, now)
            return
        if abs(self._wall_clock - before) > _CLOCK_JUMP or now - self._painted_at >= REPAINT_EVERY:
            self._painted_at = now
            self._device.forget()
        try:
            self._device.show(picture, typeface)
            self._preview.clear(typeface)
        except DeckLost as error:
            self._let_go(f"Lost {self._device.plugged}: {error}.")

    def _let_go(self, why: str) -> None:
        if self._device:
            self._device.close()
        self._device, self._why_none = None, why

    def close(self, typeface: Typeface) -> None:
        self._let_go("")
        self._preview.clear(typeface)


def has_serial(deck: Plugged, serial: str | None) -> bool:
    return not serial or deck.serial.casefold() == serial.casefold()


Output = PngOutput | DeckOutput
