"""Someone at a virtual deck of six keys or more, who reads a view off its pictures and presses its keys."""

import time

from ringdeck.board.text.typesetting import label_of
from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.devices import PRESS_DELAY, Shape
from ringdeck.model.faces import ChoiceFace, Control
from tests.harness.pixels import alike, shows
from tests.harness.world import until


class Hand:
    """A press that came too soon is made again, since only ringdeck's own clock can tell."""

    def __init__(self, deck):
        self.deck = deck
        self._held = 0

    def key_of(self, face):
        return next((key for key in list(self.deck.keys) if shows(self.deck, key, face)), None)

    def sees(self, face):
        return self.key_of(face) is not None

    @property
    def is_open(self):
        return self.sees(Control.BACK)

    def open(self, key=0, showing=Control.BACK):
        """Holds a session's key until a view with that control opens: DENY tells a request from a menu."""

        def opens():
            if self.is_open and not self.sees(showing):
                self.press(Control.BACK)
            time.sleep(1.5 * PRESS_DELAY)
            self.deck.move(key, down=True)
            _soon(lambda: self.is_open)
            self.deck.move(key, down=False)
            return _soon(lambda: self.sees(showing), 0.5)

        self._held = key
        until(lambda: key in self.deck.keys)
        until(opens, 60)

    def mark(self, label):
        """Marks the choice with this label, which must be on the page in sight."""
        lines, _ = label_of(label, Painter(Shape.KEY, self.deck.keys[0].size, bundled()))
        [key] = until(lambda: [key for key in [self.key_of(ChoiceFace(lines))] if key is not None])
        until(lambda: self._tap_changes(key, watched=key))

    def press(self, control):
        """Turns the pages until the control is lit, and presses it."""

        def is_lit():
            if not _soon(lambda: self.sees(control), 1):
                self._tap_changes(1 if self._held == 0 else 0, watched=self._held)
            return self.sees(control)

        until(is_lit)
        key = self.key_of(control)
        until(lambda: self._tap_changes(key, watched=self._held))

    def _tap_changes(self, key, watched):
        time.sleep(1.5 * PRESS_DELAY)
        before = self.deck.keys[watched]
        self.deck.press(key)
        return _soon(lambda: not alike(self.deck.keys[watched], before))


def _soon(holds, seconds=3):
    give_up_at = time.monotonic() + seconds
    while not holds() and time.monotonic() < give_up_at:
        time.sleep(0.05)
    return holds()
