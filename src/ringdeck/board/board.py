"""The board: what every slot shows, and what each device event means.

At each turn the loop calls `update`, `handle` for each event, `advance`, and `pictures`, which changes
nothing. `now` is monotonic seconds, and `wall` is Unix seconds.
"""

import itertools
import math
from collections.abc import Iterator

from ringdeck.board.backlight import READABLE, Backlight
from ringdeck.board.input.fingers import LONGEST_HOLD, Fingers, Gesture, Motion
from ringdeck.board.input.overlays import Overlay, Overlays
from ringdeck.board.scene import Inputs, Scene
from ringdeck.board.seating.lineup import Lineup, has_new_need
from ringdeck.board.seating.placement import (
    CommandButton,
    Placement,
    SessionContent,
    SlotContent,
    UsageContent,
)
from ringdeck.board.text.describe import SpanFormatter
from ringdeck.board.views.commands import Commands
from ringdeck.board.views.layout import answer_in_terminal, can_show_menu, can_show_request, room_on
from ringdeck.board.views.steps import Menu, menu_of
from ringdeck.board.views.view import Move, Origin, View
from ringdeck.model.actions import Action, ActionEnded, Focus, Notify, Run
from ringdeck.model.acts import Progress
from ringdeck.model.devices import (
    BrightnessTurned,
    DeviceEvent,
    InputEvent,
    PageTurned,
    Shape,
    SlotId,
    ViewSent,
)
from ringdeck.model.faces import Blank, Pager, Picture
from ringdeck.model.report import Problem
from ringdeck.model.requests import Request
from ringdeck.model.session import SessionKey
from ringdeck.seen.urgency import Urgency

# On a full deck, the notice of a broken config covers a session for only this long.
_ALARM_COVERS_FOR = 10.0
_SLOWEST_REDRAW = 3.0
# A hold may have been a slow tap, and then the next press is meant for what a control has covered.
_HABIT_LASTS = 1.5

Event = DeviceEvent | ActionEnded | Progress


class Board:
    def __init__(self, inputs: Inputs, now: float, wall: float) -> None:
        self._inputs = inputs
        self._now = now
        self._wall = wall
        self._alarm_covers_until = now + _ALARM_COVERS_FOR
        self._lineup = Lineup(inputs.config)
        self._placement = Placement(self._lineup)
        self._paging = self._placement.paging
        self._fingers = Fingers()
        self._overlays = Overlays()
        self._view: View | None = None
        self._page_ids = itertools.count(1)
        self._commands = Commands()
        self._backlight = Backlight(inputs.config, now)
        self._arrange_sessions()

    @property
    def problems(self) -> list[Problem]:
        return self._placement.problems

    def take_notifications(self) -> list[Notify]:
        return self._lineup.take_notifications()

    def update(self, inputs: Inputs, now: float, wall: float) -> None:
        before = self._inputs
        self._inputs = inputs
        self._now = now
        self._wall = wall
        if inputs == before:
            return
        if (inputs.config, inputs.config_error) != (before.config, before.config_error):
            self._alarm_covers_until = now + _ALARM_COVERS_FOR
            self._backlight.configure(inputs.config, now)
        if inputs.metrics_for != before.metrics_for:
            self._lineup.name_fitters.clear()
        usable = () if inputs.is_locked else inputs.devices
        for device in set(before.devices).difference(usable):
            # The release of a key that has gone, or is locked, never comes.
            self._fingers.ignore((slot.id for slot in device.slots), now, seconds=0)
        replied = None
        if inputs.config is before.config and inputs.devices == before.devices:
            replied = self._lineup.update_readings(inputs.report.sessions)
        if replied is None:
            self._arrange_sessions()
        elif replied:
            self._backlight.keep_awake(now)
        if view := self._view:
            is_current = view.subject == self._subject_of(view.origin.content.key)
            if not is_current or view.origin.device not in usable:
                self._close_view()

    def handle(self, event: Event) -> Action | None:
        match event:
            case ActionEnded():
                self._overlays.show_outcome(event, self._now)
            case Progress():
                self._commands.note_progress(event, self._now)
            case ViewSent():
                if self._view:
                    self._view.note_sent(event)
            case _ if not self._inputs.is_locked:
                return self._handle_input(event)
        return None

    def advance(self) -> None:
        """Apply what time alone has brought about. It follows the events, which happened before now."""
        self._advance_to(self._now)
        if self._placement.owes_swaps and not self._is_in_use():
            self._arrange_seats()
        self._note_targets()

    def pictures(self) -> tuple[dict[str, Picture], float]:
        """Return each device's picture, and the moment at which time alone may next change one."""
        inputs, view = self._inputs, self._view
        spans = SpanFormatter(self._wall)
        scene = Scene(inputs, self._lineup, self._overlays.shown, self._commands, spans)
        faces = scene.faces(self._contents(), may_cover=self._now < self._alarm_covers_until)
        has_pages = self._placement.has_pages
        is_needed = any(entry.urgency is Urgency.WAITING for entry in self._lineup.shown.values())
        brightness = self._backlight.brightness(self._now, is_needed)
        pictures = {
            device.id: Picture({slot.id: faces[slot.id] for slot in device.slots}, brightness, has_pages)
            for device in inputs.devices
        }
        if view:
            pictures[view.origin.device.id] = Picture(
                view.faces, max(READABLE, brightness), has_pages, view.page_id
            )
        deadlines = (*self._deadlines(), self._now + spans.changes_in)
        return pictures, min((moment for moment in deadlines if moment > self._now), default=math.inf)

    def _deadlines(self) -> Iterator[float]:
        yield self._backlight.dims_at
        yield self._paging.goes_back_at
        yield self._alarm_covers_until
        yield from self._fingers.deadlines()
        yield from (overlay.until for overlay in self._overlays.shown.values())
        yield from self._commands.deadlines()
        if self._view:
            yield self._view.closes_at

    def _arrange_sessions(self) -> None:
        before = self._lineup.shown
        self._lineup.update(self._inputs.report.sessions, self._inputs.config)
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
        taken = self._placement.arrange(self._inputs.devices, self._inputs.config, not self._is_in_use())
        self._fingers.ignore(taken, self._now)

    def _is_in_use(self) -> bool:
        """Tell whether a finger is on the deck or has just been, or a key shows what came of that."""
        return bool(self._view or self._overlays.shown) or self._now < self._fingers.gone_at

    def _advance_to(self, moment: float) -> None:
        if self._view:
            self._paging.postpone_return(moment)
            if moment >= self._view.closes_at:
                self._close_view()
        for hold in self._fingers.holds_by(moment):
            self._handle_gesture(hold)
        self._commands.settle(self._lineup.shown, self._inputs.linked, moment)
        if moment >= self._paging.goes_back_at:
            self._fingers.ignore(self._placement.go_back(), self._now)
        if self._overlays.shown:
            self._overlays.expire(moment, self._placement.contents(), self._lineup.shown)

    def _handle_input(self, event: InputEvent) -> Action | None:
        self._advance_to(event.at)
        self._backlight.wake(self._now)
        self._paging.postpone_return(self._now)
        self._fingers.note_touch(self._now)
        action = None
        if isinstance(event, PageTurned):
            self._paging.turn_to(self._paging.page + event.step)
        elif isinstance(event, BrightnessTurned):
            self._backlight.turn(event.ticks)
        elif content := self._contents().get(event.slot):
            for gesture in self._fingers.follow(event, content):
                action = self._handle_gesture(gesture) or action
        return action

    def _handle_gesture(self, gesture: Gesture) -> Action | None:
        slot, content = gesture.slot, gesture.content
        if self._view and slot in self._view.faces:
            return self._handle_in_view(self._view, gesture)
        match gesture.motion, content:
            case Motion.DOWN, Pager():
                self._paging.turn_to(self._paging.next_page)
            case Motion.DOWN, CommandButton(action=action):
                self._overlays.note_press(action, slot, content)
                return action
            case Motion.TAP, SessionContent() as tapped if tapped.key in self._lineup.shown:
                return self._go_to_session(slot, tapped)
            case Motion.HOLD, SessionContent() as held if held.key in self._lineup.shown:
                self._hold_session(gesture, held)
            case Motion.HOLD, UsageContent():
                self._overlays.shown[slot] = Overlay(content, gesture.since + LONGEST_HOLD)
            case (Motion.TAP | Motion.LIFT, UsageContent()) | (Motion.LIFT, SessionContent()):
                self._overlays.linger(slot, content, self._now)
        return None

    def _go_to_session(self, slot: SlotId, content: SessionContent) -> Focus | Run:
        entry = self._lineup.shown[content.key]
        command = entry.settings.press
        action = Run(command, entry.session) if command else Focus(entry.session)
        self._overlays.note_press(action, slot, content)
        return action

    def _hold_session(self, hold: Gesture, content: SessionContent) -> None:
        """Open the session's oldest request or its menu, or else show why not, or its details."""
        device = next(device for device in self._inputs.devices if device.id == hold.slot.device)
        session = self._lineup.shown[content.key].session
        subject = self._subject_of(content.key)
        self._note_targets()
        was_meant = self._fingers.was_meant(hold)
        can_show = can_show_request if isinstance(subject, Request) else can_show_menu
        if was_meant and subject and can_show(device):
            room = room_on(device, hold.slot, self._inputs.metrics_for)
            name = self._lineup.fitted_name(content.key, room.metrics_for(room.title))
            origin = Origin(device, hold.slot, content, session, name)
            self._close_view()
            self._view = View(origin, subject, room, self._page_ids, self._now)
            self._fingers.ignore(self._view.faces, self._now, seconds=0)
            contents = self._contents()
            covering = (key.id for key in (room.second_last, room.last) if contents[key.id] != Blank())
            self._fingers.ignore(covering, self._now, _HABIT_LASTS)
        else:
            link = self._inputs.link_of(session)
            notice = answer_in_terminal(session, link, device) if was_meant else None
            self._overlays.shown[hold.slot] = Overlay(content, hold.since + LONGEST_HOLD, notice)

    def _contents(self) -> dict[SlotId, SlotContent]:
        """Return what each slot stands for. Under an overlay, that is what the overlay is about."""
        covered = {slot: overlay.content for slot, overlay in self._overlays.shown.items()}
        return self._placement.contents() | covered

    def _note_targets(self) -> None:
        targets = {}
        for slot, content in self._contents().items():
            if isinstance(content, SessionContent):
                targets[slot] = content.key, self._subject_of(content.key)
        self._fingers.note_targets(targets, self._now)

    def _subject_of(self, key: SessionKey) -> Request | Menu | None:
        """Return what a hold on a session opens now: its oldest request, else its menu."""
        entry = self._lineup.shown.get(key)
        if entry is None or (link := self._inputs.link_of(entry.session)) is None:
            return None
        if link.requests:
            return link.requests[0]
        if self._commands.is_running(key):
            return None
        return menu_of(entry.session, link, self._inputs.config.prompts)

    def _handle_in_view(self, view: View, gesture: Gesture) -> Action | None:
        match gesture.motion, gesture.content:
            case Motion.DOWN, _ if self._fingers.count_on(view.faces) > 1:
                self._fingers.ignore(view.faces, self._now, seconds=0)  # one finger may lie on two keys
            case Motion.TAP, _:
                return self._tap_in_view(view, gesture)
            case Motion.HOLD, SessionContent(key=key) if gesture.slot.shape is Shape.PANEL:
                if key != view.origin.content.key:
                    self._close_view()  # or the next press would decide for a session that was not meant
            case Motion.LIFT, _:
                self._fingers.ignore([gesture.slot], self._now)  # a bounce would be a tap
        return None

    def _tap_in_view(self, view: View, tap: Gesture) -> Action | None:
        ending = view.press(tap.slot, tap.since, self._now)
        if ending is None:
            return None
        self._close_view()
        if isinstance(tap.content, CommandButton):
            # A slow deck may go on showing the view's key, and so have it pressed again.
            self._fingers.ignore([tap.slot], self._now, _SLOWEST_REDRAW)
        origin = view.origin
        if ending in (Move.APPROVE, Move.REFUSE):
            session = self._lineup.shown[origin.content.key].session
            return self._commands.start(view, ending is Move.APPROVE, session, tap.since)
        return self._go_to_session(origin.slot, origin.content) if ending is Move.TO_TERMINAL else None

    def _close_view(self) -> None:
        if self._view:
            self._fingers.ignore(self._view.faces, self._now)
        self._view = None
