"""The deck's behaviour. Time comes in as an argument, in monotonic seconds."""

import math
from collections.abc import Iterator

from ringdeck.board import describe
from ringdeck.board.actions import Failed, Focus, Run
from ringdeck.board.backlight import Backlight
from ringdeck.board.events import Control, DialTurned
from ringdeck.board.faces import Blank, Face, Notice, Pager, Picture, Vacant
from ringdeck.board.lineup import Lineup, Who, vacancies
from ringdeck.board.names import Lettering
from ringdeck.board.seats import Seats
from ringdeck.config.values import Config
from ringdeck.model.report import Report

HOLD = 0.5
# If the deck is lost under a finger, the release never comes.
LONGEST_HOLD = 10.0
DETAIL_FOR = 4.0
FAILURE_FOR = 2.0
BACK_TO_FIRST_PAGE = 15.0
# On a full deck, the notice of a broken config covers a session for only this long.
ALARM_COVERS_FOR = 10.0


class Board:
    def __init__(self, config: Config, key_count: int, lettering: Lettering, now: float) -> None:
        self._config, self._key_count = config, key_count
        self._lineup = Lineup(lettering)
        self._seats: Seats[Who] = Seats()
        self._backlight = Backlight(config.brightness, config.dim_after, now)
        self._report = Report()
        self._page, self._touched_at = 0, now
        self._seen_pages: set[int] = set()
        self._pager, self._next_page = Pager(0), 0
        self._vacancies: dict[int, Vacant] = {}
        self._held: dict[int, tuple[Who, float]] = {}
        self._details: dict[Who, float] = {}
        self._failures: dict[int, tuple[Notice, float]] = {}
        self._broken_at: float | None = None
        self._picture, self.holds_until = Picture(()), now
        self._arrange(now)

    def configure(self, config: Config, key_count: int, lettering: Lettering, now: float) -> None:
        self._config, self._key_count = config, key_count
        self._lineup.letter_in(lettering)
        self._backlight.configure(config.brightness, config.dim_after, now)
        self._held.clear()
        self._arrange(now)

    def config_is(self, broken: bool, now: float) -> None:
        self._broken_at, self.holds_until = now if broken else None, now
        self._backlight.wake(now)

    def update(self, report: Report, now: float) -> None:
        if report is not self._report:
            self._report = report
            self._arrange(now)

    def _arrange(self, now: float) -> None:
        self.holds_until = now
        before = [occupant.face for occupant in self._lineup.occupants.values()]
        self._lineup.update(self._report.sessions, self._config)
        self._vacancies = vacancies(self._config)
        occupants = self._lineup.occupants
        wishes = {who: one.key.position - 1 if one.key.position else None for who, one in occupants.items()}
        self._seats.assign(wishes, self._key_count, self._vacancies)
        self._details = {who: until for who, until in self._details.items() if who in occupants}
        self._turn_to(self._page if self._page < len(self._seats.pages) else 0)
        if self._lineup.called:
            self._backlight.wake(now)
        elif before != [occupant.face for occupant in occupants.values()]:
            self._backlight.keep_awake(now)

    def handle(self, control: Control, now: float) -> Focus | Run | None:
        was_dimmed = self._backlight.is_dimmed(now)
        self._backlight.wake(now)
        self._touched_at = self.holds_until = now
        if isinstance(control, DialTurned):
            if control.dial == 0 and not was_dimmed:
                self._turn_to(self._page + (1 if control.ticks > 0 else -1))
            elif control.dial == 1 and not was_dimmed:
                self._backlight.turn(control.ticks)
            return None
        self._pressed = control.key
        if not control.down:
            return self._release(control.key, now)
        return None if was_dimmed else self._press(control.key, now)

    def failed(self, failure: Failed, now: float) -> None:
        notice = describe.PRESS_FAILED if isinstance(failure.action, Run) else describe.CANNOT_FOCUS
        self._failures[self._pressed] = notice, now + FAILURE_FOR
        self.holds_until = now

    def _press(self, key: int, now: float) -> Focus | Run | None:
        if key >= self._key_count:
            self._turn_to(self._page + (-1 if key == self._key_count else 1))
        elif key == self._seats.pager:
            self._turn_to(self._next_page)
        elif (who := self._seats.pages[self._page].get(key)) is not None:
            occupant = self._lineup.occupants[who]
            if occupant.session is None:
                return Run(occupant.key.press) if occupant.key.press else None
            self._held[key] = who, now
        return None

    def _release(self, key: int, now: float) -> Focus | Run | None:
        """A session's key acts on release, since only then is it known to be no hold."""
        who, since = self._held.pop(key, (-1, now))
        occupant = self._lineup.occupants.get(who)
        if occupant is None or occupant.session is None:
            return None
        self._lineup.acknowledge(occupant.session)
        self._arrange(now)
        if now - since >= HOLD:
            self._details[who] = now + DETAIL_FOR
            return None
        self._details.pop(who, None)
        return Run(occupant.key.press, occupant.session) if occupant.key.press else Focus(occupant.session)

    def _turn_to(self, page: int) -> None:
        pages = self._seats.pages
        self._page = page % len(pages)
        self._seen_pages = self._seen_pages | {self._page} if self._page else set()
        unseen = [number for number in range(1, len(pages)) if number not in self._seen_pages]
        in_sight = set(pages[self._page].values())
        hidden = {
            who: number for number, keys in enumerate(pages) for who in keys.values() if who not in in_sight
        }
        calls = []
        for who, number in hidden.items():
            alert = describe.alert_of(self._lineup.occupants[who].face)
            # In one round no page calls twice, so a red one cannot hide the others. Only a session
            # that waits on the first page is worth starting the round again.
            if alert and (number in unseen or (number == 0 and alert == "waiting")):
                calls.append((describe.ALERTS.index(alert), number))
        if calls:
            rank, self._next_page = min(calls)
            callers = sum(other == rank for other, _ in calls)
            self._pager = Pager(len(hidden), f"{callers} {describe.ALERTS[rank]}")
        else:
            self._pager, self._next_page = Pager(len(hidden)), next(iter(unseen), 0)

    @property
    def problems(self) -> list[str]:
        if len(self._seats.pages) > 1 and self._seats.pager is None:
            return ["Some sessions have no key, and with every key pinned there is no pager."]
        return []

    def picture(self, now: float) -> Picture:
        """The same object until something happens, or until `holds_until`."""
        if now >= self.holds_until:
            self._picture = self._compose(now)
            self.holds_until = min((moment for moment in self._timers() if moment > now), default=math.inf)
        return self._picture

    def _timers(self) -> Iterator[float]:
        yield self._backlight.dims_at
        yield self._touched_at + BACK_TO_FIRST_PAGE
        yield from self._details.values()
        yield from (until for _, until in self._failures.values())
        yield from (since + after for _, since in self._held.values() for after in (HOLD, LONGEST_HOLD))
        if self._broken_at is not None:
            yield self._broken_at + ALARM_COVERS_FOR

    def _compose(self, now: float) -> Picture:
        if self._page and now >= self._touched_at + BACK_TO_FIRST_PAGE:
            self._turn_to(0)
        keys = [self._face(key, now) for key in range(self._key_count)]
        blank = [key for key, face in enumerate(keys) if isinstance(face, Blank)]
        quiet = describe.NO_SESSIONS if self._report.claude_found else describe.NO_CLAUDE
        if self._lineup.spotlight is None and blank:
            keys[blank.pop(0)] = quiet
        if self._broken_at is not None and (blank or now < self._broken_at + ALARM_COVERS_FOR):
            keys[blank[-1] if blank else -1] = describe.BROKEN_CONFIG
        has_pages = len(self._seats.pages) > 1
        return Picture(tuple(keys), self._lineup.spotlight or quiet, has_pages, self._backlight.level(now))

    def _face(self, key: int, now: float) -> Face:
        if key in self._failures and now < self._failures[key][1]:
            return self._failures[key][0]
        if key == self._seats.pager:
            return self._pager
        who = self._seats.pages[self._page].get(key)
        if who is None:
            # A later page may have borrowed a pinned key that is not vacant at all.
            return Blank() if key in self._seats.pages[0] else self._vacancies.get(key) or Blank()
        occupant = self._lineup.occupants[who]
        since = self._held[key][1] if key in self._held else now
        is_held = since + HOLD <= now < since + LONGEST_HOLD
        if occupant.session and (is_held or now < self._details.get(who, now)):
            return describe.detail_of(occupant.session)
        return occupant.face
