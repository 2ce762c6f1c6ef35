"""Who has which key. Nobody moves unless they must."""

import itertools
from collections.abc import Collection, Mapping
from typing import Generic, TypeVar

Who = TypeVar("Who")


class Seats(Generic[Who]):
    """Keys are counted from 0. `pages[0]` is the first page; pinned keys are the same on every page."""

    def __init__(self) -> None:
        self.pages: list[dict[int, Who]] = [{}]
        self.pager: int | None = None
        self._keys: dict[Who, int] = {}
        # Places on the later pages, counted through all of them.
        self._places: dict[Who, int] = {}
        self._wishes: Mapping[Who, int | None] = {}

    def assign(self, wishes: Mapping[Who, int | None], key_count: int, pinned: Collection[int]) -> None:
        """`wishes` holds everyone, oldest first, with the pinned key that each asks for."""
        free = [key for key in range(key_count) if key not in pinned]
        self._keys = {
            who: key
            for who, key in self._keys.items()
            if who in wishes and key < key_count and (key not in pinned or key == wishes[who])
        }
        for who, wish in wishes.items():
            may_move = who not in self._keys or wish != self._wishes.get(who)
            if wish is not None and wish < key_count and may_move and wish not in self._keys.values():
                self._keys[who] = wish
        self._wishes = wishes

        standing = [who for who in wishes if who not in self._keys]
        standing.sort(key=lambda who: (who not in self._places, self._places.get(who, 0)))
        holders = {key: who for who, key in self._keys.items()}
        empty = [key for key in free if key not in holders]
        self.pager = free[-1] if free and len(standing) > len(empty) else None
        if self.pager in holders:
            standing.insert(0, holders[self.pager])
            del self._keys[holders[self.pager]]
        empty = [key for key in empty if key != self.pager]
        self._keys.update(zip(standing, empty, strict=False))
        self._place(standing[len(empty) :])
        # With no free key but the pager, the later pages have to borrow the pinned ones.
        self._paginate(free[:-1] or [key for key in range(key_count) if key != self.pager])

    def _place(self, out_of_sight: list[Who]) -> None:
        self._places = {who: self._places[who] for who in out_of_sight if who in self._places}
        taken = set(self._places.values())
        unused = (place for place in itertools.count() if place not in taken)
        self._places |= {who: next(unused) for who in out_of_sight if who not in self._places}

    def _paginate(self, room: list[int]) -> None:
        first = {key: who for who, key in self._keys.items()}
        fixed = {key: who for key, who in first.items() if key not in room}
        later: dict[int, dict[int, Who]] = {}
        for who, place in self._places.items():
            page, at = divmod(place, len(room))
            later.setdefault(page, dict(fixed))[room[at]] = who
        self.pages = [first, *(later[page] for page in sorted(later))]
