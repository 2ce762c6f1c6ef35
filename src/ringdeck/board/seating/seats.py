"""Who has which slot. Nobody moves unless they must, and then goes back when they can."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum
from typing import Generic, TypeVar

Where = TypeVar("Where")
Who = TypeVar("Who")


class Standing(IntEnum):
    """How much someone matters on the first page. A higher standing takes the slot of a lower one."""

    IDLE = 0
    WORKING = 1
    IN_NEED = 2


# A standing, and since when. Of those with the lowest, the one that has had it longest gives way first.
Priority = tuple[Standing, float]


class Seats(Generic[Where, Who]):
    """Gives everyone a slot on some page. Pinned slots are the same on every page.

    Each slot remembers who claimed it, also while it is absent: that is how sessions find their keys again
    when a deck is plugged back in, or the user pages back in Elgato's app.
    """

    def __init__(self) -> None:
        self.pages: list[dict[Where, Who]] = [{}]
        self.pager: Where | None = None
        self._claims: dict[Where, Who] = {}  # oldest first
        self._overflow: dict[Who, int] = {}  # places on the later pages, counted through all of them
        self._slots: Sequence[Where] = ()
        self._wanted_slots: Mapping[Who, Where | None] = {}

    def hand_over(self, gone: Who, heir: Who) -> None:
        """Give someone the slot, or the place on a later page, of another who has just gone."""
        self._claims = {slot: heir if who == gone else who for slot, who in self._claims.items()}
        self.pages[0] = {slot: heir if who == gone else who for slot, who in self.pages[0].items()}
        if gone in self._overflow:
            self._overflow[heir] = self._overflow.pop(gone)

    def assign(
        self,
        wanted_slots: Mapping[Who, Where | None],
        slots: Sequence[Where],
        pinned: Collection[Where],
        priorities: Mapping[Who, Priority] | None = None,
    ) -> None:
        """Seat everyone in `wanted_slots`, which has them oldest first, with the pin that each asks for.

        Without `priorities`, nobody takes another's slot.
        """
        # While slots come and go, every move is only a loan.
        for_good = slots == self._slots
        self._slots = slots
        if len(slots) < 2:
            self.pages = [{}]
            self.pager = None
            return
        free = [slot for slot in slots if slot not in pinned]
        seated = self._pinned_seats(wanted_slots)
        self._wanted_slots = wanted_slots
        seated |= self._claimed_seats(wanted_slots.keys() - seated.values(), free)
        if for_good:
            self._keep_borrowed_seats(seated, free)
        unseated = self._unseated_in_order(wanted_slots, seated)
        empty = [slot for slot in free if slot not in seated]
        self.pager = self._choose_pager_slot(free, empty, for_good) if len(unseated) > len(empty) else None
        if self.pager is not None and self.pager in seated:
            unseated.insert(0, seated.pop(self.pager))
        empty = [slot for slot in empty if slot != self.pager]
        if priorities and len(unseated) > len(empty):
            unseated.sort(key=lambda who: -priorities[who][0])
        seated.update(zip(empty, unseated, strict=False))
        out_of_sight = unseated[len(empty) :]
        if priorities:
            out_of_sight = self._swap_by_priority(seated, out_of_sight, free, priorities)
        self._update_claims(seated, free, for_good)
        self._place_on_later_pages(out_of_sight)
        # With no free slot but the pager, the later pages have to borrow the pinned ones.
        room = [slot for slot in free if slot != self.pager] or [slot for slot in slots if slot != self.pager]
        self._build_pages(seated, room)

    def _pinned_seats(self, wanted_slots: Mapping[Who, Where | None]) -> dict[Where, Who]:
        """Give each pinned slot to one who asks for it. One who has made do with a free slot stays there."""
        first_page = self.pages[0]
        seated = {slot: who for slot, who in first_page.items() if wanted_slots.get(who) == slot}
        in_sight = set(first_page.values())
        for who, slot in wanted_slots.items():
            if slot is not None and (who not in in_sight or slot != self._wanted_slots.get(who)):
                seated.setdefault(slot, who)
        return seated

    def _claimed_seats(self, claimants: Collection[Who], free: Collection[Where]) -> dict[Where, Who]:
        """Give each claimant the free slot that it claimed first."""
        oldest: dict[Who, Where] = {}
        for slot, who in self._claims.items():
            if who in claimants and slot in free:
                oldest.setdefault(who, slot)
        return {slot: who for who, slot in oldest.items()}

    def _keep_borrowed_seats(self, seated: dict[Where, Who], free: Collection[Where]) -> None:
        """Leave each in the slot that it borrowed while slots came and went, even if its claimant left."""
        for slot, who in self.pages[0].items():
            if who in self._wanted_slots and slot in free:
                has_claimant = seated.get(slot, who) != who
                if has_claimant and self.pager is not None and seated.get(self.pager) == who:
                    del seated[self.pager]
                if who not in seated.values():
                    seated[slot] = who

    def _swap_by_priority(
        self,
        seated: dict[Where, Who],
        out_of_sight: list[Who],
        free: Collection[Where],
        priorities: Mapping[Who, Priority],
    ) -> list[Who]:
        """Seat those out of sight, the highest first, in place of any lower. Return who is then left out."""
        by_priority = sorted(
            (slot for slot in free if slot in seated), key=lambda slot: priorities[seated[slot]]
        )
        left_out = list(out_of_sight)
        for at, (who, slot) in enumerate(zip(out_of_sight, by_priority, strict=False)):
            loser = seated[slot]
            if priorities[who][0] <= priorities[loser][0]:
                break
            seated[slot] = who
            left_out[at] = loser
            if who not in self._claims.values():
                self._claims[slot] = who  # it has no slot of its own to go back to
            if who in self._overflow:
                self._overflow[loser] = self._overflow.pop(who)
        return left_out

    def _unseated_in_order(self, everyone: Collection[Who], seated: Mapping[Where, Who]) -> list[Who]:
        has_seat = set(seated.values())
        unseated = (who for who in everyone if who not in has_seat)
        return sorted(unseated, key=lambda who: (who not in self._overflow, self._overflow.get(who, 0)))

    def _choose_pager_slot(self, free: list[Where], empty: list[Where], for_good: bool) -> Where | None:
        if for_good and self.pager in free:
            return self.pager
        return next(reversed(empty or free), None)

    def _update_claims(self, seated: Mapping[Where, Who], free: Collection[Where], for_good: bool) -> None:
        seats = {who: slot for slot, who in seated.items()}
        moved = {who for slot, who in seated.items() if for_good and self.pages[0].get(slot) != who}

        def keeps_claim(slot: Where, who: Who) -> bool:
            if who not in self._wanted_slots:
                return False
            if who not in seats or seats[who] == slot or slot not in self._slots:
                return True
            # It sits elsewhere. Only a slot that a pin or the pager has taken for now stays its own.
            return who not in moved and (slot == self.pager or slot not in free)

        self._claims = {slot: who for slot, who in self._claims.items() if keeps_claim(slot, who)}
        for slot, who in seated.items():
            if who in moved or slot not in self._claims:
                self._claims[slot] = who

    def _place_on_later_pages(self, out_of_sight: list[Who]) -> None:
        self._overflow = {who: self._overflow[who] for who in out_of_sight if who in self._overflow}
        taken = set(self._overflow.values())
        unused = (place for place in itertools.count() if place not in taken)
        self._overflow |= {who: next(unused) for who in out_of_sight if who not in self._overflow}

    def _build_pages(self, first: dict[Where, Who], room: list[Where]) -> None:
        fixed = {slot: who for slot, who in first.items() if slot not in room}
        later: dict[int, dict[Where, Who]] = {}
        for who, place in self._overflow.items():
            page, at = divmod(place, len(room))
            later.setdefault(page, dict(fixed))[room[at]] = who
        self.pages = [first, *(later[page] for page in sorted(later))]
