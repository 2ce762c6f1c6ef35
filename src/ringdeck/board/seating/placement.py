"""The rules, the seats and the page in sight together decide what each slot stands for."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.board.seating.lineup import Lineup, LineupEntry
from ringdeck.board.seating.seats import Priority, Seats, Standing
from ringdeck.board.text import describe
from ringdeck.board.text.names import without_placeholders
from ringdeck.config.values import Config, KeySettings, Rule
from ringdeck.model.actions import ButtonKey, Owner, Run
from ringdeck.model.devices import Device, Role, Slot, SlotId
from ringdeck.model.faces import Blank, Button, Notice, Pager, Vacant
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import CLAUDE, NeedReason, SessionKey, State
from ringdeck.seen.urgency import Urgency

BACK_TO_FIRST_PAGE = 15.0
_PAGER_REASONS = {
    Urgency.WAITING: NeedReason.WAITING,
    Urgency.FAILED: NeedReason.ERROR,
    Urgency.FINISHED: NeedReason.FINISHED,
    Urgency.STILL_WAITING: NeedReason.WAITING,
    Urgency.NEAR_FULL: NeedReason.FULL,
    Urgency.JUST_PUT_OFF: NeedReason.WAITING,
}


class SessionContent(Struct, frozen=True):
    key: SessionKey
    is_next: bool = False
    # The slot is not the session's own, but shows whoever is in most need.
    is_ranked: bool = False


class UsageContent(Struct, frozen=True):
    claude_dir: Path | None = None
    agent: str = CLAUDE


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

    @property
    def owners_in_sight(self) -> Mapping[SlotId, Owner]:
        return self.seats.pages[self.paging.page]

    def arrange(self, devices: Sequence[Device], lineup: Lineup, config: Config, may_swap: bool) -> None:
        """Seat everyone. Only with `may_swap` does a session that matters more take another's key."""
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
        priorities: dict[Owner, Priority] | None = None
        if may_swap and len(wanted) > len(by_position) - len(self._vacancies):
            priorities = {key: _priority_of(entry) for key, entry in lineup.shown.items()}
        self.seats.assign(wanted, list(by_position.values()), self._vacancies, priorities)

        in_need = (entry for entry in lineup.shown.values() if entry.urgency is not None)
        ranked = sorted(in_need, key=lambda entry: entry.rank)
        reasons: dict[Owner, NeedReason] = {
            entry.session.key: _PAGER_REASONS[entry.urgency] for entry in ranked if entry.urgency is not None
        }
        pages = [page.values() for page in self.seats.pages]
        self.paging.update(pages, reasons)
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
            return UsageContent(settings.claude_dir, settings.agent or CLAUDE)
        command = settings.press
        label = settings.label or (command[0] if command else "")
        return CommandButton(Button(label), Run(command, button=key) if command else None)


def _priority_of(entry: LineupEntry) -> Priority:
    session = entry.session
    # An unknown state with a time is an open tool call, which may be either work or a prompt.
    works = session.state is State.WORKING or session.may_be_asking
    standing = Standing.WORKING if works else Standing.IDLE
    return Standing.CALLING if entry.urgency is not None else standing, session.since or 0


def _session_slots_of(devices: Sequence[Device]) -> list[Slot]:
    return [slot for device in devices for slot in device.slots if slot.role is Role.SEAT]


def _ranked_contents(lineup: Lineup, count: int) -> Iterator[SessionContent]:
    """Yield the sessions in most need. They are ranked only if a slot asks for one."""
    for key in lineup.most_in_need(count):
        yield SessionContent(key, is_ranked=True)


def _next_key_content(lineup: Lineup) -> SlotContent:
    keys = lineup.most_in_need(1)
    if keys and lineup.shown[keys[0]].urgency is not None:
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
        self._reasons: Mapping[Owner, NeedReason] = {}
        self.face = Pager(0)

    def update(self, pages: Sequence[Collection[Owner]], reasons: Mapping[Owner, NeedReason]) -> None:
        """Take the new pages, and why each session that needs you does, the most urgent first."""
        self._pages = pages
        self._reasons = reasons
        self._turn_to(self.page if self.page < len(pages) else 0)

    def turn(self, step: int) -> None:
        self._turn_to(self.page + step)

    def press_pager(self) -> None:
        """Turn to the page that most needs you, else to the next one not seen in this round."""
        calls = self._calls_out_of_sight()
        self._turn_to(calls[0][1] if calls else next(iter(self._pages_not_yet_viewed()), 0))

    def postpone_return(self, now: float) -> None:
        """Restart the wait after which the first page comes back."""
        self.goes_back_at = now + BACK_TO_FIRST_PAGE

    def go_back(self) -> None:
        self.goes_back_at = math.inf
        self._turn_to(0)

    def _turn_to(self, page: int) -> None:
        self.page = page % len(self._pages)
        self._seen = self._seen | {self.page} if self.page else set()
        reasons = [reason for reason, _ in self._calls_out_of_sight()]
        count = len(self._pages_of_those_out_of_sight())
        self.face = Pager(count, reasons[0], reasons.count(reasons[0])) if reasons else Pager(count)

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

    def _calls_out_of_sight(self) -> list[tuple[NeedReason, int]]:
        """Return why sessions on other pages need you, the most urgent first, each with its page.

        A page counts once in a round, so that a red one cannot hide the others. Only a session that waits
        on the first page is worth starting the round again.
        """
        unseen = self._pages_not_yet_viewed()
        pages = self._pages_of_those_out_of_sight()
        hidden = ((reason, pages[owner]) for owner, reason in self._reasons.items() if owner in pages)
        return [
            (reason, page)
            for reason, page in hidden
            if page in unseen or (page == 0 and reason is NeedReason.WAITING)
        ]
