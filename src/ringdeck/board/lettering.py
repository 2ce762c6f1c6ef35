"""What the board must know of the font to fit text, without drawing any."""

from collections.abc import Callable
from typing import Protocol

from ringdeck.board.faces import Glyph
from ringdeck.board.slots import Slot


class Lettering(Protocol):
    """Of one shape and size of slot. Equal ones measure alike."""

    @property
    def name_lines(self) -> int:
        """How many lines a name may take."""

    def spell(self, text: str) -> str:
        """The text in glyphs that the font has."""

    def fits(self, line: str, of_lines: int = 1) -> bool:
        """Whether a spelled line fits, in a name of that many lines."""

    def can_show(self, letter: str) -> bool:
        """Whether a request can have this letter as it is."""

    def share_of_line(self, glyph: Glyph) -> float:
        """How much of a request's line it takes, from 0 to 1."""


LetteringFor = Callable[[Slot], Lettering]
