"""What each slot stands for: the rules, the seats and the page in sight, taken together."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.board import describe
from ringdeck.board.actions import ButtonKey, Owner, Run
from ringdeck.board.faces import Blank, Button, Notice, Pager, Vacant
from ringdeck.board.lineup import Lineup
from ringdeck.board.names import without_placeholders
from ringdeck.board.paging import Paging
from ringdeck.board.seats import Seats
from ringdeck.board.slots import Device, Role, Slot, SlotId
from ringdeck.config.values import Config, KeySettings, Rule
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import SessionKey


class OfSession(Struct, frozen=True):
    key: SessionKey
    is_next: bool = False
    # The slot is not the session's own, but shows whoever is in most need.
    is_passing: bool = False


class OfUsage(Struct, frozen=True):
    claude_dir: Path | None = None


class OfButton(Struct, frozen=True):
    face: Button
    action: Run | None


# The last four are their own faces.
Subject = OfSession | OfUsage | OfButton | Pager | Vacant | Notice | Blank


class Placement:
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
        seats = _seats_of(devices)
        by_position = {slot.position: slot.id for slot in seats if slot.position}
        assert len(by_position) == len(seats), "each seat needs a position of its own"
        rules = [rule for rule in config.rules if rule.settings.position and not rule.settings.hide]
        self._vacancies = {
            by_position[rule.settings.position]: Vacant(_label(rule))
            for rule in reversed(rules)
            if rule.settings.position in by_position
        }
        buttons = {ButtonKey(rule.settings.position or 0): rule.settings for rule in rules if rule.is_button}
        # A button has its own key or none, so it never displaces a session.
        self._buttons = {key: settings for key, settings in buttons.items() if key.position in by_position}
        wanted: dict[Owner, SlotId | None] = {key: by_position[key.position] for key in self._buttons}
        for key, occupant in lineup.occupants.items():
            wanted[key] = by_position.get(occupant.settings.position or 0)
        self.seats.assign(wanted, list(by_position.values()), self._vacancies)

        alerts = {key: occupant.alert for key, occupant in lineup.occupants.items()}
        pages = [page.values() for page in self.seats.pages]
        self.paging.update(pages, {key: alert for key, alert in alerts.items() if alert is not None})
        homeless = [key for key in buttons if by_position and key not in self._buttons]
        self.problems = tuple(self._problems(homeless, len(by_position)))

    def _problems(self, homeless: list[ButtonKey], seat_count: int) -> Iterator[Problem]:
        for button in homeless:
            yield Problem(ProblemKind.BEYOND_THE_KEYS, str(button.position), str(seat_count))
        if self.has_pages and self.seats.pager is None:
            yield Problem(ProblemKind.NO_PAGER)

    def subjects(self, devices: Sequence[Device], lineup: Lineup) -> dict[SlotId, Subject]:
        has_one_seat = len(_seats_of(devices)) == 1
        subjects: dict[SlotId, Subject] = {}
        for device in devices:
            ranked = (OfSession(key, is_passing=True) for key in lineup.by_need)
            for slot in device.slots:
                if slot.role is Role.NEXT:
                    subjects[slot.id] = _next(lineup)
                elif slot.role is Role.USAGE:
                    subjects[slot.id] = OfUsage()
                elif slot.role is Role.RANKED or (has_one_seat and not self._buttons):
                    subjects[slot.id] = next(ranked, Blank())
                elif has_one_seat:
                    subjects[slot.id] = self._button(ButtonKey(slot.position or 0), lineup)
                else:
                    subjects[slot.id] = self._seated_on(slot.id, lineup)
        return subjects

    def _seated_on(self, slot: SlotId, lineup: Lineup) -> Subject:
        if slot == self.seats.pager:
            return self.paging.face
        owner = self.seats.pages[self.paging.page].get(slot)
        if isinstance(owner, SessionKey):
            return OfSession(owner)
        if isinstance(owner, ButtonKey):
            return self._button(owner, lineup)
        # A later page may have borrowed a pinned key that is not vacant at all.
        return Blank() if slot in self.seats.pages[0] else self._vacancies.get(slot, Blank())

    def _button(self, key: ButtonKey, lineup: Lineup) -> Subject:
        settings = self._buttons[key]
        if settings.show == "next":
            return _next(lineup)
        if settings.show == "usage":
            return OfUsage(settings.claude_dir)
        command = settings.press
        label = settings.label or (command[0] if command else "")
        return OfButton(Button(label), Run(command, button=key) if command else None)


def _seats_of(devices: Sequence[Device]) -> list[Slot]:
    return [slot for device in devices for slot in device.slots if slot.role is Role.SEAT]


def _next(lineup: Lineup) -> Subject:
    if lineup.by_need and lineup.occupants[lineup.by_need[0]].alert is not None:
        return OfSession(lineup.by_need[0], is_next=True, is_passing=True)
    return describe.NOBODY_WAITS


def _label(rule: Rule) -> str:
    """What a pinned key says while it has no session."""
    match = rule.match
    folder = match.folders[0].rstrip("/").rpartition("/")[2] if match.folders else None
    names = match.name, folder, match.branch, match.host, match.model, match.entrypoint, match.kind
    return without_placeholders(rule.settings.label) or next(filter(None, names), "")
