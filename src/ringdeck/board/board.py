"""The behaviour of all of a process's slots. `now` is monotonic seconds, and `wall` is Unix seconds."""

import math
from collections.abc import Iterator, Mapping

from msgspec import Struct

from ringdeck.board.actions import Action, ActionFailed, Focus, Run
from ringdeck.board.answering import Answering, can_answer, keys_of
from ringdeck.board.backlight import Backlight
from ringdeck.board.describe import SpanFormatter
from ringdeck.board.devices import (
    BrightnessTurned,
    Control,
    Device,
    PageTurned,
    Pressed,
    Released,
    SlotId,
    Tapped,
    ViewSent,
)
from ringdeck.board.faces import Blank, Pager, Picture, TextMetricsFor
from ringdeck.board.lineup import Lineup, needs_attention, successions
from ringdeck.board.placement import OfButton, OfSession, OfUsage, Placement
from ringdeck.board.presses import DETAIL_FOR, HOLD, LONGEST_HOLD, Gestures, HeldKey, Overlays
from ringdeck.board.request_keys import lay_out
from ringdeck.board.scene import Scene
from ringdeck.config.values import Config
from ringdeck.model.problems import Problem
from ringdeck.model.report import Report
from ringdeck.model.requests import Request

# On a full deck, the notice of a broken config covers a session for only this long.
ALARM_COVERS_FOR = 10.0


class Inputs(Struct, frozen=True, kw_only=True):
    """The newest value of every source, and the surface's devices."""

    config: Config
    metrics_for: TextMetricsFor
    config_error: str | None = None
    report: Report = Report(has_listed=False)
    requests: tuple[Request, ...] = ()
    devices: tuple[Device, ...] = ()


class Board:
    """At each turn of the loop: `update`, then `handle` each control, then `pictures`."""

    def __init__(self, inputs: Inputs, now: float, wall: float) -> None:
        self.redraw_at = now
        self._inputs = inputs
        self._now = now
        self._wall = wall
        self._configured_at = now
        self._lineup = Lineup(wall)
        self._placement = Placement()
        self._gestures = Gestures()
        self._overlays = Overlays()
        self._answering = Answering()
        self._backlight = Backlight(inputs.config, now)
        self._arrange()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._placement.problems

    @property
    def can_answer(self) -> bool:
        return any(map(can_answer, self._inputs.devices))

    def update(self, inputs: Inputs, now: float, wall: float) -> None:
        before = self._inputs
        self._inputs = inputs
        self._now = now
        self._wall = wall
        if inputs == before:
            return
        if (inputs.config, inputs.config_error) != (before.config, before.config_error):
            self._configured_at = now
            self._backlight.configure(inputs.config, now)
        if inputs.metrics_for != before.metrics_for:
            self._lineup.names.forget_cuts()
        self._arrange()

    def _arrange(self) -> None:
        inputs = self._inputs
        before = self._lineup.occupants
        self._lineup.update(inputs.report.sessions, inputs.config, self._wall)
        after = self._lineup.occupants
        self._placement.seats.hand_over(successions(before, after).items())
        self._placement.arrange(inputs.devices, self._lineup, inputs.config)
        self._answering.follow(inputs.devices, after, inputs.requests, self._now)
        if needs_attention(before, after):
            self._backlight.wake(self._now)
        elif before != after:
            self._backlight.keep_awake(self._now)
        self.redraw_at = self._now

    def handle(self, control: Control) -> Action | None:
        self._advance_to(control.at)
        self.redraw_at = self._now
        if isinstance(control, ViewSent):
            self._answering.confirm(control)
            return None
        action = self._act_on(control)
        self._backlight.wake(self._now)
        self._placement.paging.touch(self._now)
        return action

    def failed(self, failure: ActionFailed) -> None:
        self._overlays.show_failure(failure, self._now)
        self.redraw_at = self._now

    def _act_on(self, control: Control) -> Action | None:
        match control:
            case Pressed() if self._answering.takes(control.slot, control.at):
                return self._answering.press(control, self._now)
            case Pressed():
                return self._press(control.slot, control.at)
            case Released():
                return self._release(control.slot, control.at)
            case Tapped():
                action = self._press(control.slot, control.at - (HOLD if control.held else 0))
                self._advance_to(control.at)
                return self._release(control.slot, control.at) or action
            case PageTurned():
                self._placement.paging.turn(control.step)
            case BrightnessTurned():
                self._backlight.turn(control.ticks)
        return None

    def _press(self, slot: SlotId, at: float) -> Run | None:
        subject = self._placement.subjects(self._inputs.devices, self._lineup).get(slot, Blank())
        if overlay := self._overlays.on(slot, subject):
            subject = overlay.subject
        match subject:
            case OfSession() | OfUsage():
                # These act on release, since only then is it known to be no hold.
                self._gestures.press(HeldKey(slot, subject, at))
            case Pager():
                self._placement.paging.follow_pager()
            case OfButton(action=Run() as action):
                self._overlays.note_press(action, slot, subject)
                return action
        return None

    def _release(self, slot: SlotId, at: float) -> Focus | Run | None:
        if (held := self._gestures.release(slot)) is None:
            return None
        if held.is_hold or isinstance(held.subject, OfUsage):
            self._overlays.show_details(slot, held.subject, at + DETAIL_FOR)
        if isinstance(held.subject, OfUsage) or held.subject.key not in self._lineup.occupants:
            return None
        occupant = self._lineup.occupants[held.subject.key]
        self._lineup.turns.acknowledge(held.subject.key)
        self._arrange()
        if held.is_hold:
            return None
        command = occupant.settings.press
        action = Run(command, occupant.session) if command else Focus(occupant.session)
        self._overlays.note_press(action, slot, held.subject)
        return action

    def _advance_to(self, moment: float) -> None:
        """Whatever time alone brings about."""
        self._answering.expire(moment)
        while held := self._gestures.next_hold(moment):
            if not self._open_view(held):
                self._overlays.show_details(held.slot, held.subject, held.since + LONGEST_HOLD)
        self._overlays.expire(moment, self._lineup.occupants)
        self._placement.paging.expire(moment)

    def _open_view(self, held: HeldKey) -> bool:
        """For the oldest request of the held session, if it has one and the device can show it."""
        device = next((device for device in self._inputs.devices if device.id == held.slot.device), None)
        occupant = (
            self._lineup.occupants.get(held.subject.key) if isinstance(held.subject, OfSession) else None
        )
        if not (device and can_answer(device) and occupant and occupant.session.host is None):
            return False
        if self._answering.is_open_on(device.id):
            return False  # one view must not turn into another under a finger that rests on the strip
        session = occupant.session
        request = next((request for request in self._inputs.requests if request.pid == session.pid), None)
        if request is None:
            return False
        keys = keys_of(device)
        metrics = self._inputs.metrics_for(keys[0])
        name = self._lineup.names.of(session.key, metrics)
        laid_out = lay_out(request, session, name, len(keys), metrics)
        self._answering.open(device, session.key, request, laid_out, self._now)
        self._gestures.forget([slot.id for slot in device.slots])
        return True

    def pictures(self) -> Mapping[str, Picture]:
        """By device. They hold until `redraw_at`, which any news brings forward."""
        self._advance_to(self._now)
        inputs = self._inputs
        spans = SpanFormatter(self._wall)
        scene = Scene(inputs.config, inputs.metrics_for, inputs.report, self._lineup, spans)
        slots = [slot for device in inputs.devices for slot in device.slots]
        subjects = self._placement.subjects(inputs.devices, self._lineup)
        faces = {
            slot.id: scene.face(slot, subjects[slot.id], self._overlays.on(slot.id, subjects[slot.id]))
            for slot in slots
        }
        may_cover = self._now < self._configured_at + ALARM_COVERS_FOR
        faces |= scene.notices(slots, faces, inputs.config_error is not None, may_cover)
        if view := self._answering.view:
            faces |= {slot: key.face for slot, key in view.keys.items()}
        timers = (moment for moment in (*self._timers(), self._now + spans.changes_in) if moment > self._now)
        self.redraw_at = min(timers, default=math.inf)
        return {
            device.id: Picture(
                {slot.id: faces[slot.id] for slot in device.slots},
                self._backlight.level(self._now, for_reading=self._answering.is_open_on(device.id)),
                self._placement.has_pages,
                view.id if view and self._answering.is_open_on(device.id) else None,
            )
            for device in inputs.devices
        }

    def _timers(self) -> Iterator[float]:
        yield self._backlight.dims_at
        yield self._placement.paging.goes_back_at
        yield self._configured_at + ALARM_COVERS_FOR
        yield from self._gestures.timers()
        yield from self._overlays.timers()
        yield from self._answering.timers()
