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
from ringdeck.model.session import NeedReason, SessionKey, State

BACK_TO_FIRST_PAGE = 15.0


class SessionContent(Struct, frozen=True):
    key: SessionKey
    is_next: bool = False
    # The slot is not the session's own, but shows whoever is in most need.
    is_ranked: bool = False


class UsageContent(Struct, frozen=True):
    claude_dir: Path | None = None
    agent: str | None = None  # None takes Claude Code's plan, or else another that is known


class CommandButton(Struct, frozen=True):
    face: Button
    action: Run


# The last five are their own faces.
SlotContent = SessionContent | UsageContent | CommandButton | Button | Pager | Vacant | Notice | Blank


class Placement:
    """Decides which session, button or pager is on each slot."""

    def __init__(self, lineup: Lineup) -> None:
        self.seats: Seats[SlotId, Owner] = Seats()
        self.paging = Paging()
        self.problems: list[Problem] = []
        self.has_pages = False
        self.owes_swaps = False
        self._lineup = lineup
        self._devices: Sequence[Device] = ()
        self._buttons: dict[ButtonKey, KeySettings] = {}
        self._vacancies: dict[SlotId, Vacant] = {}

    @property
    def _in_sight(self) -> Mapping[SlotId, Owner]:
        return self.seats.pages[self.paging.page]

    def arrange(self, devices: Sequence[Device], config: Config, may_swap: bool) -> list[SlotId]:
        """Seat everyone, and return the slots that went from one owner to another.

        Only with `may_swap` does a session that matters more take another's key.
        """
        before, shown = self._in_sight, self._lineup.shown
        self._devices = devices
        self.owes_swaps = not may_swap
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
        for key, entry in shown.items():
            wanted[key] = by_position.get(entry.settings.position or 0)
        priorities: dict[Owner, Priority] | None = None
        if may_swap and len(wanted) > len(by_position) - len(self._vacancies):
            priorities = {key: _priority_of(entry) for key, entry in shown.items()}
        self.seats.assign(wanted, list(by_position.values()), self._vacancies, priorities)
        self.has_pages = len(self.seats.pages) > 1
        self.paging.update([page.values() for page in self.seats.pages], _reasons_by_rank(shown.values()))
        self.problems = [
            Problem(ProblemKind.BEYOND_THE_KEYS, str(key.position), str(len(seats)))
            for key in buttons
            if seats and key not in self._buttons
        ]
        if self.has_pages and self.seats.pager is None:
            self.problems.append(Problem(ProblemKind.NO_PAGER))
        return self._taken_since(before)

    def go_back(self) -> list[SlotId]:
        """Return to the first page, and return the slots that went from one owner to another."""
        before = self._in_sight
        self.paging.goes_back_at = math.inf
        self.paging.turn_to(0)
        return self._taken_since(before)

    def _taken_since(self, before: Mapping[SlotId, Owner]) -> list[SlotId]:
        return [slot for slot, owner in self._in_sight.items() if before.get(slot, owner) != owner]

    def contents(self) -> dict[SlotId, SlotContent]:
        """Return what each slot stands for on the page in sight."""
        has_one_seat = len(_session_slots_of(self._devices)) == 1
        contents: dict[SlotId, SlotContent] = {}
        for device in self._devices:
            ranked = _ranked_contents(self._lineup, len(device.slots))
            for slot in device.slots:
                if slot.role is Role.NEXT:
                    contents[slot.id] = _next_key_content(self._lineup)
                elif slot.role is Role.USAGE:
                    contents[slot.id] = UsageContent()
                elif slot.role is Role.RANKED or (has_one_seat and not self._buttons):
                    contents[slot.id] = next(ranked, Blank())
                elif has_one_seat:
                    contents[slot.id] = self._button_content(ButtonKey(slot.position or 0))
                else:
                    contents[slot.id] = self._content_for_seat(slot.id)
        return contents

    def _content_for_seat(self, slot: SlotId) -> SlotContent:
        if slot == self.seats.pager:
            return self.paging.face
        owner = self._in_sight.get(slot)
        if isinstance(owner, SessionKey):
            return SessionContent(owner)
        if isinstance(owner, ButtonKey):
            return self._button_content(owner)
        # A later page may have borrowed a pinned key that is not vacant at all.
        return Blank() if slot in self.seats.pages[0] else self._vacancies.get(slot, Blank())

    def _button_content(self, key: ButtonKey) -> SlotContent:
        settings = self._buttons[key]
        if settings.show == "next":
            return _next_key_content(self._lineup)
        if settings.show == "usage":
            return UsageContent(settings.claude_dir, settings.agent)
        if settings.press:
            return CommandButton(Button(settings.label or settings.press[0]), Run(settings.press))
        return Button(settings.label or "")


def _reasons_by_rank(entries: Collection[LineupEntry]) -> dict[Owner, NeedReason]:
    """Return why each session that needs you does, the most urgent first."""
    reasons: dict[Owner, NeedReason] = {}
    for entry in sorted(entries, key=lambda entry: entry.rank):
        if entry.session.state is State.WAITING:  # seen or not
            reasons[entry.session.key] = NeedReason.WAITING
        elif entry.session.need:
            reasons[entry.session.key] = entry.session.need.reason
    return reasons


def _priority_of(entry: LineupEntry) -> Priority:
    session = entry.session
    # An unknown state with a time is an open tool call, which may be either work or a request.
    works = session.state is State.WORKING or session.may_be_asking
    standing = Standing.WORKING if works else Standing.IDLE
    return Standing.IN_NEED if entry.urgency is not None else standing, session.since or 0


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
    """The page in sight, and where a press on the pager goes from there."""

    def __init__(self) -> None:
        self.page = 0
        self.goes_back_at = math.inf
        self._seen: set[int] = set()
        self.update([()], {})

    def update(self, pages: Sequence[Collection[Owner]], reasons: Mapping[Owner, NeedReason]) -> None:
        """Take the new pages, and why each session that needs you does, the most urgent first."""
        self._pages = pages
        self._reasons = reasons
        self.turn_to(self.page if self.page < len(pages) else 0)

    def postpone_return(self, now: float) -> None:
        """Restart the wait after which the first page comes back."""
        self.goes_back_at = now + BACK_TO_FIRST_PAGE

    def turn_to(self, page: int) -> None:
        """Show a page. The pager then leads to the one that most needs you, else to the next not yet seen.

        A page counts once in a round, so that a red one cannot hide the others. Only a session that waits
        on the first page is worth starting the round again.
        """
        self.page = page % len(self._pages)
        self._seen = self._seen | {self.page} if self.page else set()
        unseen = [number for number in range(1, len(self._pages)) if number not in self._seen]
        elsewhere = {owner: number for number, owners in enumerate(self._pages) for owner in owners}
        for owner in self._pages[self.page]:
            del elsewhere[owner]
        in_need = [
            owner
            for owner, reason in self._reasons.items()
            if elsewhere.get(owner) in unseen or (elsewhere.get(owner) == 0 and reason is NeedReason.WAITING)
        ]
        reasons = [self._reasons[owner] for owner in in_need]
        count = len(elsewhere)
        self.face = Pager(count, reasons[0], reasons.count(reasons[0])) if reasons else Pager(count)
        self.next_page = elsewhere[in_need[0]] if in_need else next(iter(unseen), 0)
