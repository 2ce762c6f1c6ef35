"""Which decks the user wants, and in what order."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ringdeck.config.values import ALL_DECKS
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.surfaces.hid.transport import Plugged


class Wish(Struct, frozen=True):
    """Serials in any letter case, or ALL_DECKS. With none, any one deck will do."""

    names: tuple[str, ...] = ()
    is_forced: bool = False  # by --deck, which alone opens a deck while Elgato's app runs

    @property
    def is_for_any_one(self) -> bool:
        return not self.names

    @property
    def is_for_all(self) -> bool:
        return ALL_DECKS in self._folded

    @property
    def _folded(self) -> list[str]:
        return [name.casefold() for name in self.names]

    def includes(self, deck: Plugged) -> bool:
        return self.is_for_any_one or self.is_for_all or deck.serial.casefold() in self._folded

    def in_order(self, decks: Iterable[Plugged]) -> list[Plugged]:
        """The wanted ones among `decks`."""
        wanted = filter(self.includes, decks)
        if self.is_for_any_one or self.is_for_all:
            return sorted(wanted, key=lambda deck: deck.serial.casefold())
        return sorted(wanted, key=lambda deck: self._folded.index(deck.serial.casefold()))

    def missing_from(self, decks: Iterable[Plugged]) -> list[str]:
        serials = {ALL_DECKS, *(deck.serial.casefold() for deck in decks)}
        return [name for name in self.names if name.casefold() not in serials]

    def is_met_by(self, decks: Sequence[Plugged]) -> bool:
        """Whether no further deck could be wanted."""
        return bool(decks) and not self.is_for_all and not self.missing_from(decks)

    def absences(self, plugged: Sequence[Plugged]) -> list[Problem]:
        others = " ".join(f"There is a {deck}." for deck in plugged if not self.includes(deck))
        if missing := self.missing_from(plugged):
            return [Problem(ProblemKind.DECK_ABSENT, serial, fix=others or None) for serial in missing]
        return [] if plugged else [Problem(ProblemKind.NO_DECK)]
