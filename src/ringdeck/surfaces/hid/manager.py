"""Which decks are open: the wanted ones that are plugged in, and that no other program has."""

import contextlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from StreamDeck.Transport.Transport import TransportError

from ringdeck.config.values import ALL_DECKS
from ringdeck.model.devices import Device, slots_of
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.surfaces.hid.access import DeckApps, DeckTaken, elgato_problem, fix_for_refused_deck, lock_deck
from ringdeck.surfaces.hid.deck import Deck
from ringdeck.surfaces.hid.transport import PluggedDeck, plugged_decks

log = logging.getLogger(__name__)

_SEARCH_EVERY = 1.0
# After a refusal, since looking for Elgato's app lists every process; and when no known deck is missing.
_SEARCH_SLOWLY_EVERY = 2.0


class DeckSelection(Struct, frozen=True):
    """Which decks are wanted: serials in any letter case, ALL_DECKS, or with none any one."""

    names: tuple[str, ...] = ()
    is_forced: bool = False  # by --deck, which alone opens a deck while Elgato's app runs

    @property
    def is_for_any_one(self) -> bool:
        return not self.names

    @property
    def is_for_all(self) -> bool:
        return ALL_DECKS in self._casefolded_names

    @property
    def _casefolded_names(self) -> list[str]:
        return [name.casefold() for name in self.names]

    def includes(self, deck: PluggedDeck) -> bool:
        return self.is_for_any_one or self.is_for_all or deck.serial.casefold() in self._casefolded_names

    def in_order(self, decks: Iterable[PluggedDeck]) -> list[PluggedDeck]:
        """Return the wanted ones among `decks`, in the order in which their keys are counted."""
        wanted = filter(self.includes, decks)
        if self.is_for_any_one or self.is_for_all:
            return sorted(wanted, key=lambda deck: deck.serial.casefold())
        return sorted(wanted, key=lambda deck: self._casefolded_names.index(deck.serial.casefold()))

    def missing_from(self, decks: Iterable[PluggedDeck]) -> list[str]:
        serials = {ALL_DECKS, *(deck.serial.casefold() for deck in decks)}
        return [name for name in self.names if name.casefold() not in serials]

    def is_met_by(self, decks: Sequence[PluggedDeck]) -> bool:
        """Tell whether these decks leave no further one to be wanted."""
        return bool(decks) and not self.is_for_all and not self.missing_from(decks)

    def missing_deck_problems(self, plugged: Sequence[PluggedDeck]) -> list[Problem]:
        others = " ".join(f"There is a {deck}." for deck in plugged if not self.includes(deck))
        if missing := self.missing_from(plugged):
            return [Problem(ProblemKind.DECK_ABSENT, serial, fix=others or None) for serial in missing]
        return [] if plugged else [Problem(ProblemKind.NO_DECK)]


class DeckManager:
    """Opens the wanted decks, and closes the others. One thread owns it, and its dicts are by serial."""

    def __init__(self, open_deck: Callable[[PluggedDeck], Deck], apps: DeckApps) -> None:
        self.open: dict[str, Deck] = {}
        self.closing: dict[str, Deck] = {}
        self._open_deck = open_deck
        self._apps = apps
        self._selection = DeckSelection()
        self._seen: dict[str, PluggedDeck] = {}
        # Kept while a deck is unplugged, so that it comes back to the same ringdeck.
        self._locks: dict[str, contextlib.ExitStack] = {}
        self._obstacles: list[Problem] = []
        self._search_at = -math.inf

    def refresh(self, selection: DeckSelection, now: float) -> None:
        if selection != self._selection:
            self._selection = selection
            self._search_at = now
        self._close_lost_decks(now)
        self._close_unwanted_decks()
        self.closing = {serial: deck for serial, deck in self.closing.items() if not deck.is_closed}
        if selection.is_met_by(self._open_decks_in_order()):
            self._obstacles = []
        elif now >= self._search_at:
            self._search_at = now + self._search()
        self._unlock_unwanted_decks()

    def devices(self) -> Iterator[Device]:
        """Yield the open decks as devices. One that has been seen keeps its positions while it is away."""
        row = (
            self._open_decks_in_order()
            if self._selection.is_for_any_one
            else self._selection.in_order(self._seen.values())
        )
        position = 1
        for plugged in row:
            if deck := self.open.get(plugged.serial):
                slots = slots_of(plugged.model, plugged.device_id, position)
                yield Device(plugged.device_id, slots, may_answer=True, generation=deck.generation)
            position += plugged.model.key_count

    def problems(self, now: float) -> Iterator[Problem]:
        yield from self._obstacles
        yield from filter(None, (deck.why_stuck(now) for deck in (self.open | self.closing).values()))

    @property
    def has_all_it_wants(self) -> bool:
        return not self.closing and self._selection.is_met_by(self._open_decks_in_order())

    @property
    def are_all_taken(self) -> bool:
        """Tell whether other ringdecks have every wanted deck."""
        return not self.open and {problem.kind for problem in self._obstacles} == {ProblemKind.DECK_TAKEN}

    def close(self, seconds: float) -> None:
        """Close every deck, give each that long to go dark, and unlock them."""
        for serial in list(self.open):
            self._start_closing(serial)
        for deck in self.closing.values():
            deck.writer.join(seconds)
        while self._locks:
            self._locks.popitem()[1].close()

    @property
    def _yields_to_elgato(self) -> bool:
        return self._apps.elgato_runs and not self._selection.is_forced

    def _open_decks_in_order(self) -> list[PluggedDeck]:
        return self._selection.in_order(deck.plugged for deck in self.open.values())

    def _close_lost_decks(self, now: float) -> None:
        for serial, deck in list(self.open.items()):
            if loss := deck.why_lost():
                self._start_closing(serial)
                self._obstacles.append(loss)
                self._search_at = now + _SEARCH_EVERY

    def _close_unwanted_decks(self) -> None:
        wanted = self._open_decks_in_order()
        if self._selection.is_for_any_one:
            wanted = wanted[:1]
        for serial, deck in list(self.open.items()):
            if self._yields_to_elgato or deck.plugged not in wanted:
                log.info("Letting go of %s.", deck.plugged)
                self._start_closing(serial)

    def _start_closing(self, serial: str) -> None:
        self.closing[serial] = self.open.pop(serial)
        self.closing[serial].writer.stop()

    def _unlock_unwanted_decks(self) -> None:
        has_its_one = self._selection.is_for_any_one and bool(self.open)
        for serial in self._locks.keys() - self.open.keys() - self.closing.keys():
            if has_its_one or not self._selection.includes(self._seen[serial]):
                self._locks.pop(serial).close()

    def _search(self) -> float:
        """Open the wanted decks that are plugged in, and return the seconds until the next search."""
        plugged = plugged_decks()
        self._seen |= {deck.serial: deck for deck in plugged}
        busy = self.open | self.closing
        candidates = [deck for deck in self._selection.in_order(plugged) if deck.serial not in busy]
        if candidates:
            self._apps.look()
        if self._yields_to_elgato:
            refusals = [elgato_problem(deck) for deck in candidates]
        else:
            refusals = self._open_candidates(candidates)
        self._obstacles = [*self._selection.missing_deck_problems(plugged), *refusals]
        is_waiting = (
            not self.open or self._selection.missing_from(plugged) or self._locks.keys() - self.open.keys()
        )
        return _SEARCH_EVERY if is_waiting and not refusals else _SEARCH_SLOWLY_EVERY

    def _open_candidates(self, candidates: list[PluggedDeck]) -> list[Problem]:
        refusals = []
        for plugged in sorted(candidates, key=lambda deck: deck.serial not in self._locks):
            if plugged.serial in self.open:
                continue  # a deck is listed once for each of its interfaces
            if refusal := self._lock_and_open(plugged):
                refusals.append(refusal)
            elif self._selection.is_for_any_one:
                if len({deck.serial for deck in candidates}) > 1:
                    log.info('There is another deck. `deck = "all"` in the config takes them all.')
                return []
        return refusals

    def _lock_and_open(self, plugged: PluggedDeck) -> Problem | None:
        try:
            if plugged.serial not in self._locks:
                self._locks[plugged.serial] = lock_deck(plugged)
            self.open[plugged.serial] = self._open_deck(plugged)
        except DeckTaken as taken:
            return taken.problem
        except TransportError as error:
            self._locks.pop(plugged.serial).close()
            return Problem(ProblemKind.DECK_REFUSED, str(plugged), str(error), fix_for_refused_deck())
        log.info("Drawing on %s.", plugged)
        return None
