"""Which page is in sight, and what the pager says of the others."""

import math
from collections.abc import Collection, Mapping, Sequence

from ringdeck.board.actions import Owner
from ringdeck.board.attention import Alert
from ringdeck.board.describe import ALERT_WORDS
from ringdeck.board.faces import Pager

BACK_TO_FIRST_PAGE = 15.0


class Paging:
    def __init__(self) -> None:
        self.page = 0
        self.goes_back_at = math.inf
        self._seen: set[int] = set()
        self._pages: Sequence[Collection[Owner]] = [()]
        self._alerts: Mapping[Owner, Alert] = {}

    def update(self, pages: Sequence[Collection[Owner]], alerts: Mapping[Owner, Alert]) -> None:
        self._pages = pages
        self._alerts = alerts
        if self.page >= len(pages):
            self._turn_to(0)

    def turn(self, step: int) -> None:
        self._turn_to(self.page + step)

    def follow_pager(self) -> None:
        """To the page that calls loudest, else to the next one not seen in this round."""
        calls = self._calls()
        self._turn_to(min(calls)[1] if calls else next(iter(self._unseen()), 0))

    def touch(self, now: float) -> None:
        self.goes_back_at = now + BACK_TO_FIRST_PAGE

    def expire(self, now: float) -> None:
        if now >= self.goes_back_at:
            self.goes_back_at = math.inf
            self._turn_to(0)

    @property
    def face(self) -> Pager:
        alerts = [alert for alert, _ in self._calls()]
        calling = f"{alerts.count(min(alerts))} {ALERT_WORDS[min(alerts)]}" if alerts else None
        return Pager(len(self._out_of_sight()), calling)

    def _turn_to(self, page: int) -> None:
        self.page = page % len(self._pages)
        self._seen = self._seen | {self.page} if self.page else set()

    def _unseen(self) -> list[int]:
        return [page for page in range(1, len(self._pages)) if page not in self._seen]

    def _out_of_sight(self) -> dict[Owner, int]:
        in_sight = set(self._pages[self.page])
        return {
            owner: page
            for page, owners in enumerate(self._pages)
            for owner in owners
            if owner not in in_sight
        }

    def _calls(self) -> list[tuple[Alert, int]]:
        """In one round no page calls twice, so a red one cannot hide the others.

        Only a session that waits on the first page is worth starting the round again.
        """
        unseen = self._unseen()
        hidden = ((self._alerts.get(owner), page) for owner, page in self._out_of_sight().items())
        return [
            (alert, page)
            for alert, page in hidden
            if alert is not None and (page in unseen or (page == 0 and alert is Alert.WAITING))
        ]
