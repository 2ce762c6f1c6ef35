"""The rules, the seats and the page in sight together decide what each slot stands for."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.board import describe
from ringdeck.board.actions import ButtonKey, Owner, Run
from ringdeck.board.attention import Alert
from ringdeck.board.describe import ALERT_WORDS
from ringdeck.board.devices import Device, Role, Slot, SlotId
from ringdeck.board.faces import Blank, Button, Notice, Pager, Vacant
from ringdeck.board.lineup import Lineup
from ringdeck.board.names import without_placeholders
from ringdeck.board.seats import Seats
from ringdeck.config.values import Config, KeySettings, Rule
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import SessionKey

BACK_TO_FIRST_PAGE = 15.0


class SessionContent(Struct, frozen=True):
    key: SessionKey
    is_next: bool = False
    # The slot is not the session's own, but shows whoever is in most need.
    is_ranked: bool = False


class UsageContent(Struct, frozen=True):
    claude_dir: Path | None = None


class CommandButton(Struct, frozen=True):
    face: Button
    action: Run | None


# The last four are their own faces.
SlotContent = SessionContent | UsageContent | CommandButton | Pager | Vacant | Notice | Blank


class Placement:
    """This decides which session, button or pager is on each slot."""

    def __init__(self) -> None:
        self.seats: Seats[SlotId, Owner] = Seats()
        self.paging = Paging()
        self.problems: tuple[Problem, ...] = ()
        self._buttons: dict[ButtonKey, KeySettings] = {}
        self._vacancies: dict[SlotId, Vacant] = {}

    @property
    def has_pages(self) -> bool:
        return len(self.seats.pages) > 1

    def arrange(self, devices: Sequence[Device], lineup: Lineup, config: Config) -> None:
        seats = _session_slots_of(devices)
        by_position = {slot.position: slot.id for slot in seats if slot.position}
        assert len(by_position) == len(seats), "each seat needs a position of its own"
        rules = [rule for rule in config.rules if rule.settings.position and not rule.settings.hide]
        self._vacancies = {
            by_position[rule.settings.position]: Vacant(_label_for_vacant_key(rule))
            for rule in reversed(rules)
            if rule.settings.position in by_position
        }
        buttons = {ButtonKey(rule.settings.position or 0): rule.settings for rule in rules if rule.is_button}
        # A button has its own key or none, so it never displaces a session.
        self._buttons = {key: settings for key, settings in buttons.items() if key.position in by_position}
        wanted: dict[Owner, SlotId | None] = {key: by_position[key.position] for key in self._buttons}
        for key, entry in lineup.shown.items():
            wanted[key] = by_position.get(entry.settings.position or 0)
        self.seats.assign(wanted, list(by_position.values()), self._vacancies)

        alerts = {key: entry.alert for key, entry in lineup.shown.items()}
        pages = [page.values() for page in self.seats.pages]
        self.paging.update(pages, {key: alert for key, alert in alerts.items() if alert is not None})
        homeless = [key for key in buttons if by_position and key not in self._buttons]
        self.problems = tuple(self._find_problems(homeless, len(by_position)))

    def _find_problems(self, homeless: list[ButtonKey], seat_count: int) -> Iterator[Problem]:
        for button in homeless:
            yield Problem(ProblemKind.BEYOND_THE_KEYS, str(button.position), str(seat_count))
        if self.has_pages and self.seats.pager is None:
            yield Problem(ProblemKind.NO_PAGER)

    def contents(self, devices: Sequence[Device], lineup: Lineup) -> dict[SlotId, SlotContent]:
        """Return what each slot stands for on the page in sight."""
        has_one_seat = len(_session_slots_of(devices)) == 1
        contents: dict[SlotId, SlotContent] = {}
        for device in devices:
            ranked = _ranked_contents(lineup, len(device.slots))
            for slot in device.slots:
                if slot.role is Role.NEXT:
                    contents[slot.id] = _next_key_content(lineup)
                elif slot.role is Role.USAGE:
                    contents[slot.id] = UsageContent()
                elif slot.role is Role.RANKED or (has_one_seat and not self._buttons):
                    contents[slot.id] = next(ranked, Blank())
                elif has_one_seat:
                    contents[slot.id] = self._button_content(ButtonKey(slot.position or 0), lineup)
                else:
                    contents[slot.id] = self._content_for_seat(slot.id, lineup)
        return contents

    def _content_for_seat(self, slot: SlotId, lineup: Lineup) -> SlotContent:
        if slot == self.seats.pager:
            return self.paging.face
        owner = self.seats.pages[self.paging.page].get(slot)
        if isinstance(owner, SessionKey):
            return SessionContent(owner)
        if isinstance(owner, ButtonKey):
            return self._button_content(owner, lineup)
        # A later page may have borrowed a pinned key that is not vacant at all.
        return Blank() if slot in self.seats.pages[0] else self._vacancies.get(slot, Blank())

    def _button_content(self, key: ButtonKey, lineup: Lineup) -> SlotContent:
        settings = self._buttons[key]
        if settings.show == "next":
            return _next_key_content(lineup)
        if settings.show == "usage":
            return UsageContent(settings.claude_dir)
        command = settings.press
        label = settings.label or (command[0] if command else "")
        return CommandButton(Button(label), Run(command, button=key) if command else None)


def _session_slots_of(devices: Sequence[Device]) -> list[Slot]:
    return [slot for device in devices for slot in device.slots if slot.role is Role.SEAT]


def _ranked_contents(lineup: Lineup, count: int) -> Iterator[SessionContent]:
    """Yield the sessions in most need. They are ranked only if a slot asks for one."""
    for key in lineup.most_in_need(count):
        yield SessionContent(key, is_ranked=True)


def _next_key_content(lineup: Lineup) -> SlotContent:
    keys = lineup.most_in_need(1)
    if keys and lineup.shown[keys[0]].alert is not None:
        return SessionContent(keys[0], is_next=True, is_ranked=True)
    return describe.NOBODY_WAITS


def _label_for_vacant_key(rule: Rule) -> str:
    match = rule.match
    folder = match.folders[0].rstrip("/").rpartition("/")[2] if match.folders else None
    names = match.name, folder, match.branch, match.host, match.model, match.entrypoint, match.kind
    return without_placeholders(rule.settings.label) or next(filter(None, names), "")


class Paging:
    def __init__(self) -> None:
        self.page = 0
        self.goes_back_at = math.inf
        self._seen: set[int] = set()
        self._pages: Sequence[Collection[Owner]] = [()]
        self._alerts: Mapping[Owner, Alert] = {}
        self.face = Pager(0)

    def update(self, pages: Sequence[Collection[Owner]], alerts: Mapping[Owner, Alert]) -> None:
        self._pages = pages
        self._alerts = alerts
        self._turn_to(self.page if self.page < len(pages) else 0)

    def turn(self, step: int) -> None:
        self._turn_to(self.page + step)

    def press_pager(self) -> None:
        """Turn to the page with the most urgent alert, else to the next one not seen in this round."""
        calls = self._alerts_out_of_sight()
        self._turn_to(min(calls)[1] if calls else next(iter(self._pages_not_yet_viewed()), 0))

    def postpone_return(self, now: float) -> None:
        """Restart the wait after which the first page comes back."""
        self.goes_back_at = now + BACK_TO_FIRST_PAGE

    def expire(self, now: float) -> None:
        if now >= self.goes_back_at:
            self.goes_back_at = math.inf
            self._turn_to(0)

    def _turn_to(self, page: int) -> None:
        self.page = page % len(self._pages)
        self._seen = self._seen | {self.page} if self.page else set()
        alerts = [alert for alert, _ in self._alerts_out_of_sight()]
        calling = f"{alerts.count(min(alerts))} {ALERT_WORDS[min(alerts)]}" if alerts else None
        self.face = Pager(len(self._pages_of_those_out_of_sight()), calling)

    def _pages_not_yet_viewed(self) -> list[int]:
        return [page for page in range(1, len(self._pages)) if page not in self._seen]

    def _pages_of_those_out_of_sight(self) -> dict[Owner, int]:
        in_sight = set(self._pages[self.page])
        return {
            owner: page
            for page, owners in enumerate(self._pages)
            for owner in owners
            if owner not in in_sight
        }

    def _alerts_out_of_sight(self) -> list[tuple[Alert, int]]:
        """Return the alerts on other pages, each with its page.

        A page counts once in a round, so that a red one cannot hide the others. Only a session that waits
        on the first page is worth starting the round again.
        """
        unseen = self._pages_not_yet_viewed()
        hidden = (
            (self._alerts.get(owner), page) for owner, page in self._pages_of_those_out_of_sight().items()
        )
        return [
            (alert, page)
            for alert, page in hidden
            if alert is not None and (page in unseen or (page == 0 and alert is Alert.WAITING))
        ]
