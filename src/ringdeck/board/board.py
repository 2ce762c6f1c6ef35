"""The board joins the parts of this package. `now` is monotonic seconds, and `wall` is Unix seconds."""

import math
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.backlight import Backlight
from ringdeck.board.input.presses import DETAIL_FOR, HOLD, LONGEST_HOLD, HeldKey, Overlays
from ringdeck.board.scene import Scene
from ringdeck.board.seating.lineup import Lineup, has_new_need
from ringdeck.board.seating.placement import (
    CommandButton,
    Placement,
    SessionContent,
    SlotContent,
    UsageContent,
)
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.views.acting import MENU_LASTS, Acting, can_show_menu, lay_out_menu
from ringdeck.board.views.request_keys import (
    ANSWER_VIEW_LASTS,
    answer_in_terminal,
    can_show_answer_view,
    lay_out_request,
)
from ringdeck.board.views.view import PRESS_DELAY, HoldTargets, Menu, Move, Offer, View, Views, room_on
from ringdeck.config.values import Config
from ringdeck.model.actions import Action, ActionEnded, Focus, Notify, Run
from ringdeck.model.acts import ActProgress
from ringdeck.model.devices import (
    BrightnessTurned,
    Device,
    DeviceEvent,
    PageTurned,
    Pressed,
    Released,
    SlotId,
    Tapped,
    ViewSent,
)
from ringdeck.model.faces import Blank, Pager, Picture, TextMetricsFor
from ringdeck.model.report import Problem, Report
from ringdeck.model.requests import Request
from ringdeck.model.session import SessionKey, State

# On a full deck, the notice of a broken config covers a session for only this long.
ALARM_COVERS_FOR = 10.0
# No session takes another's key this soon after a press, since the finger may come down again.
_SWAP_DELAY = 1.0
_CLOCK_JUMP = 1.0  # of the wall clock against the monotonic one


class Inputs(Struct, frozen=True, kw_only=True):
    """The board's inputs are the newest value of every source, and the surface's devices."""

    config: Config
    metrics_for: TextMetricsFor
    config_error: str | None = None
    report: Report = Report(has_listed=False)
    requests: tuple[Request, ...] = ()
    mods: frozenset[int] = frozenset()  # the pids whose mod is connected
    devices: tuple[Device, ...] = ()


class Board:
    """The board decides what every slot shows, and what each event means.

    At each turn, the loop calls `update`, then `handle` for each event, then `pictures`.
    """

    def __init__(self, inputs: Inputs, now: float, wall: float) -> None:
        self.redraw_at = now
        self._inputs = inputs
        self._now = now
        self._wall = wall
        self._configured_at = now
        self._lineup = Lineup(inputs.config)
        self._placement = Placement()
        self._held_keys: dict[SlotId, HeldKey] = {}
        self._taken_at: dict[SlotId, float] = {}  # when a session last took the slot from another
        self._swaps_from = now
        self._owes_swaps = False
        self._overlays = Overlays()
        self._views = Views()
        self._hold_targets = HoldTargets()
        self._acting = Acting()
        self._backlight = Backlight(inputs.config, now)
        self._arrange_sessions()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._placement.problems

    @property
    def can_answer(self) -> bool:
        return any(map(can_show_answer_view, self._inputs.devices))

    @property
    def can_act(self) -> bool:
        return any(map(can_show_menu, self._inputs.devices))

    def update(self, inputs: Inputs, now: float, wall: float) -> None:
        before = self._inputs
        if abs((wall - self._wall) - (now - self._now)) > _CLOCK_JUMP:
            self.redraw_at = now  # every age on the keys is wrong
        self._inputs = inputs
        self._now = now
        self._wall = wall
        if inputs == before:
            return
        self.redraw_at = now
        if (inputs.config, inputs.config_error) != (before.config, before.config_error):
            self._configured_at = now
            self._backlight.configure(inputs.config, now)
        if inputs.metrics_for != before.metrics_for:
            self._lineup.name_fitters.clear()
        # The release of a key that has gone never comes.
        for device in set(before.devices) - set(inputs.devices):
            self._forget_held_keys(device)
        replied = None
        if inputs.config is before.config and inputs.devices == before.devices:
            replied = self._lineup.update_readings(inputs.report.sessions)
        if replied is None:
            self._arrange_sessions()
        elif replied:
            self._backlight.keep_awake(now)
        self._close_view_if_outdated()

    def _arrange_sessions(self) -> None:
        inputs = self._inputs
        before = self._lineup.shown
        self._lineup.update(inputs.report.sessions, inputs.config)
        after = self._lineup.shown
        for key, entry in after.items():
            if (gone := entry.session.replaces) and gone in before and gone not in after:
                self._placement.seats.hand_over(gone, key)
        self._arrange_seats()
        if has_new_need(before, after):
            self._backlight.wake(self._now)
        elif before != after:
            self._backlight.keep_awake(self._now)

    def _arrange_seats(self) -> None:
        inputs = self._inputs
        before = self._placement.owners_in_sight
        self._owes_swaps = self._is_in_use()
        self._placement.arrange(inputs.devices, self._lineup, inputs.config, may_swap=not self._owes_swaps)
        self._note_taken_slots(before)

    def _note_taken_slots(self, before: Mapping[SlotId, object]) -> None:
        for slot, owner in self._placement.owners_in_sight.items():
            if before.get(slot, owner) != owner:
                self._taken_at[slot] = self._now

    def _is_in_use(self) -> bool:
        """Tell whether a finger is on the deck or has just been, or a key shows what came of that."""
        is_held = any(self._now < held.since + LONGEST_HOLD for held in self._held_keys.values())
        is_covered = self._views.view is not None or any(self._overlays.deadlines())
        return is_held or is_covered or self._now < self._swaps_from

    def take_notifications(self) -> list[Notify]:
        return self._lineup.take_notifications()

    def handle(self, event: DeviceEvent) -> Action | None:
        self._advance_to(event.at)
        self.redraw_at = self._now
        if isinstance(event, ViewSent):
            self._views.note_sent(event)
            return None
        if isinstance(event, Pressed | Released):
            self._views.note_finger(event)
        self._swaps_from = self._now + _SWAP_DELAY
        action = self._apply_event(event)
        self._backlight.wake(self._now)
        self._placement.paging.postpone_return(self._now)
        return action

    def show_outcome(self, ended: ActionEnded) -> None:
        self._overlays.show_outcome(ended, self._now)
        self.redraw_at = self._now

    def show_progress(self, progress: ActProgress) -> None:
        self._acting.note_progress(progress, self._now)
        self.redraw_at = self._now

    def _apply_event(self, event: DeviceEvent) -> Action | None:
        match event:
            case Pressed() | Tapped() if self._views.takes_press(event.slot, event.at):
                return self._handle_press_in_view(event.slot, event.at)
            case Pressed():
                return self._handle_press(event.slot, event.at)
            case Released():
                return self._handle_release(event.slot, event.at)
            case Tapped():
                action = self._handle_press(event.slot, event.at - (HOLD if event.held else 0))
                self._advance_to(event.at)
                return self._handle_release(event.slot, event.at) or action
            case PageTurned():
                self._placement.paging.turn(event.step)
            case BrightnessTurned():
                self._backlight.turn(event.ticks)
        return None

    def _handle_press(self, slot: SlotId, at: float) -> Run | None:
        if at < self._taken_at.get(slot, -math.inf) + PRESS_DELAY:
            return None  # it was meant for the session that had the key before
        content = self._placement.contents(self._inputs.devices, self._lineup).get(slot, Blank())
        if overlay := self._overlays.covering(slot, content):
            content = overlay.content
        match content:
            case SessionContent() | UsageContent():
                # These act on release, since only then is it known to be no hold.
                self._held_keys[slot] = HeldKey(slot, content, at)
            case Pager():
                self._placement.paging.press_pager()
            case CommandButton(action=Run() as action) if not self._views.may_still_show(slot, at):
                self._overlays.note_press(action, slot, content)
                return action
        return None

    def _handle_release(self, slot: SlotId, at: float) -> Focus | Run | None:
        if (held := self._held_keys.pop(slot, None)) is None:
            return None
        if held.is_hold or isinstance(held.content, UsageContent):
            self._overlays.show_details(slot, held.content, at + DETAIL_FOR, held.notice)
        if isinstance(held.content, UsageContent) or held.content.key not in self._lineup.shown:
            return None
        return None if held.is_hold else self._go_to_session(slot, held.content)

    def _go_to_session(self, slot: SlotId, content: SessionContent) -> Focus | Run:
        """Return what a tap on a session does."""
        entry = self._lineup.shown[content.key]
        command = entry.settings.press
        action = Run(command, entry.session) if command else Focus(entry.session)
        self._overlays.note_press(action, slot, content)
        return action

    def _advance_to(self, moment: float) -> None:
        """Apply all that time alone brings about by this moment: holds and timeouts."""
        paging = self._placement.paging
        if self._views.view:
            paging.postpone_return(moment)
        self._views.close_if_timed_out(moment)
        for held in list(self._held_keys.values()):
            if held.is_hold or moment < held.since + HOLD or held.slot not in self._held_keys:
                continue
            self._held_keys[held.slot] = replace(held, is_hold=True)
            self._handle_hold(held)
        self._overlays.expire(moment, self._lineup.shown)
        self._acting.settle(self._lineup.shown, self._inputs.mods, moment)
        if self._views.view is None and moment >= paging.goes_back_at:
            before = self._placement.owners_in_sight
            paging.go_back()
            self._note_taken_slots(before)

    def _handle_hold(self, held: HeldKey) -> None:
        """Open the held session's oldest request or its menu, or else show why not, or its details."""
        device = next((device for device in self._inputs.devices if device.id == held.slot.device), None)
        notice = None
        # One view must not turn into another under a finger that rests on the strip.
        may_open = device is not None and not self._views.is_open_on(device.id)
        self._note_hold_targets(self._placement.contents(self._inputs.devices, self._lineup))
        may_open &= self._hold_targets.was_meant(held.slot, held.since)
        if device and may_open and isinstance(held.content, SessionContent):
            if self._open_view(device, held.slot, held.content):
                return
            entry = self._lineup.shown.get(held.content.key)
            if entry and entry.session.state is State.WAITING:
                notice = answer_in_terminal(entry.session, device)
        self._held_keys[held.slot] = replace(held, is_hold=True, notice=notice)
        self._overlays.show_details(held.slot, held.content, held.since + LONGEST_HOLD, notice)

    def _open_view(self, device: Device, slot: SlotId, content: SessionContent) -> bool:
        subject = self._subject_of_view(content.key)
        is_request = isinstance(subject, Request)
        if subject is None or not (can_show_answer_view(device) if is_request else can_show_menu(device)):
            return False
        session = self._lineup.shown[content.key].session
        room = room_on(device, slot, self._inputs.metrics_for)
        name = self._lineup.fitted_name(content.key, room.metrics_for(room.held))
        if isinstance(subject, Request):
            pages = lay_out_request(subject, session, name, room)
        else:
            pages = [lay_out_menu(subject, session, name, room)]
        lasts = ANSWER_VIEW_LASTS if is_request else MENU_LASTS
        view = View(device=device, held=slot, content=content, subject=subject, pages=pages, lasts=lasts)
        self._views.open(view, self._now)
        self._forget_held_keys(device)
        return True

    def _forget_held_keys(self, device: Device) -> None:
        self._held_keys = {slot: each for slot, each in self._held_keys.items() if slot.device != device.id}

    def _note_hold_targets(self, contents: Mapping[SlotId, SlotContent]) -> None:
        keys = {slot: each.key for slot, each in contents.items() if isinstance(each, SessionContent)}
        targets = {slot: (key, self._subject_of_view(key)) for slot, key in keys.items()}
        self._hold_targets.update(targets, self._now)

    def _subject_of_view(self, key: SessionKey) -> Request | Menu | None:
        """Return what a hold on a session opens now: its oldest request, else its menu."""
        entry = self._lineup.shown.get(key)
        if entry is None or not entry.session.is_local_claude:
            return None
        inputs = self._inputs
        request = next((request for request in inputs.requests if request.pid == entry.session.pid), None)
        return request or self._acting.menu_for(entry.session, inputs.config.prompts, inputs.mods)

    def _close_view_if_outdated(self) -> None:
        view = self._views.view
        if view is None:
            return
        if view.device not in self._inputs.devices or view.subject != self._subject_of_view(view.content.key):
            self._views.close(self._now)

    def _handle_press_in_view(self, slot: SlotId, at: float) -> Action | None:
        view = self._views.view
        meaning = self._views.press(slot, at, self._now)
        if view is None:
            return None
        match meaning:
            case Move.TAP:
                return self._go_to_session(view.held, view.content)
            case Move():
                return None
            case Offer():
                assert isinstance(view.subject, Menu)
                session = self._lineup.shown[view.content.key].session
                return self._acting.start(meaning, view.subject, session, at)
            case Focus():
                self._overlays.note_press(meaning, view.held, view.content)
        return meaning

    def pictures(self) -> Mapping[str, Picture]:
        """Return each device's picture. They hold until `redraw_at`, which any change brings forward."""
        self._advance_to(self._now)
        if self._owes_swaps and not self._is_in_use():
            self._arrange_seats()
        inputs = self._inputs
        spans = SpanFormatter(self._wall)
        scene = Scene(inputs.config, inputs.metrics_for, inputs.report, self._lineup, spans)
        slots = [slot for device in inputs.devices for slot in device.slots]
        contents = self._placement.contents(inputs.devices, self._lineup)
        self._note_hold_targets(contents)
        faces = {
            slot.id: scene.face(slot, contents[slot.id], self._overlays.covering(slot.id, contents[slot.id]))
            for slot in slots
        }
        for slot_id, content in contents.items():
            if isinstance(content, SessionContent):
                faces[slot_id] = self._acting.cover(content.key, faces[slot_id])
        may_cover = self._now < self._configured_at + ALARM_COVERS_FOR
        faces |= scene.place_notices(slots, faces, inputs.config_error is not None, may_cover)
        view_keys = self._views.view.keys if self._views.view else {}
        faces |= {slot: key.face for slot, key in view_keys.items()}
        deadlines = (*self._deadlines(), self._now + spans.changes_in)
        self.redraw_at = min((moment for moment in deadlines if moment > self._now), default=math.inf)
        return {
            device.id: Picture(
                {slot.id: faces[slot.id] for slot in device.slots},
                self._backlight.brightness(self._now, for_reading=self._views.is_open_on(device.id)),
                self._placement.has_pages,
                self._views.page_id if self._views.is_open_on(device.id) else None,
                frozenset(slot for slot in view_keys if slot.device == device.id),
            )
            for device in inputs.devices
        }

    def _deadlines(self) -> Iterator[float]:
        yield self._backlight.dims_at
        yield self._placement.paging.goes_back_at
        yield self._configured_at + ALARM_COVERS_FOR
        yield self._swaps_from
        yield from (held.since + HOLD for held in self._held_keys.values())
        yield from (held.since + LONGEST_HOLD for held in self._held_keys.values())
        yield from self._overlays.deadlines()
        yield from self._acting.deadlines()
        yield self._views.closes_at
