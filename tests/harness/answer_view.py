"""Someone at a 15-key deck, who reads the answer view by its colours and answers it."""

import time

from tests.harness.world import until

BACK, DENY, ALLOW = 12, 13, 14
_PRESSES_COUNT_AFTER = 0.4


class AnswerView:
    """Starts `ringdeck run --debug` on a deck of its own."""

    def __init__(self, world):
        self.deck = world.plug("mk2")
        self.run = world.start("run", "--debug")
        until(lambda: "Listening for permission requests" in self.run.log)

    @property
    def arrivals(self):
        """How many requests have reached ringdeck so far."""
        return self.run.log.count("came from process")

    @property
    def is_open(self):
        return self.ground_of(DENY) == "red"

    def ground_of(self, key):
        """The colour at its left edge, half way down. None for black and slate."""
        image = self.deck.keys.get(key)
        channels = image.getpixel((2, image.height // 2)) if image else (0, 0, 0)
        *_, second, strongest = sorted(channels)
        return ("red", "green", "blue")[channels.index(strongest)] if strongest - second > 30 else None

    def is_waiting(self, key):
        return self.ground_of(key) == "blue"

    def open(self, key=0, *, arrivals):
        until(lambda: self.arrivals >= arrivals and self.is_waiting(key))
        time.sleep(_PRESSES_COUNT_AFTER * 1.5)  # also after the last view has closed
        self.deck.move(key, down=True)
        until(lambda: self.is_open)
        self.deck.move(key, down=False)

    def press(self, key):
        """Again if it came too soon, which only ringdeck's own clock can tell."""

        def closes_the_view():
            if self.is_open:
                self.deck.press(key)
                time.sleep(_PRESSES_COUNT_AFTER)
            return not self.is_open

        time.sleep(_PRESSES_COUNT_AFTER * 1.5)
        assert self.is_open
        until(closes_the_view)
