"""The board joins the parts of this package. `now` is monotonic seconds, and `wall` is Unix seconds."""

import math
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.board.actions import Action, ActionFailed, Focus, Run
from ringdeck.board.answering import Answering, can_show_answer_view, key_slots_of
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
from ringdeck.board.lineup import Lineup, has_new_alert
from ringdeck.board.placement import CommandButton, Placement, SessionContent, UsageContent
from ringdeck.board.presses import DETAIL_FOR, HOLD, LONGEST_HOLD, HeldKey, Overlays
from ringdeck.board.request_keys import lay_out_request
from ringdeck.board.scene import Scene
from ringdeck.config.values import Config
from ringdeck.model.report import Problem, Report
from ringdeck.model.requests import Request

# On a full deck, the notice of a broken config covers a session for only this long.
ALARM_COVERS_FOR = 10.0
_CLOCK_JUMP = 1.0  # of the wall clock against the monotonic one


class Inputs(Struct, frozen=True, kw_only=True):
    """The board's inputs are the newest value of every source, and the surface's devices."""

    config: Config
    metrics_for: TextMetricsFor
    config_error: str | None = None
    report: Report = Report(has_listed=False)
    requests: tuple[Request, ...] = ()
    devices: tuple[Device, ...] = ()


class Board:
    """The board decides what every slot shows, and what each control means.

    At each turn, the loop calls `update`, then `handle` for each control, then `pictures`.
    """

    def __init__(self, inputs: Inputs, now: float, wall: float) -> None:
        self.redraw_at = now
        self._inputs = inputs
        self._now = now
        self._wall = wall
        self._configured_at = now
        self._lineup = Lineup(inputs.config, wall)
        self._placement = Placement()
        self._held_keys: dict[SlotId, HeldKey] = {}
        self._overlays = Overlays()
        self._answering = Answering()
        self._backlight = Backlight(inputs.config, now)
        self._arrange_sessions()

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self._placement.problems

    @property
    def can_answer(self) -> bool:
        return any(map(can_show_answer_view, self._inputs.devices))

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
        replied = None
        if inputs.config is before.config and inputs.devices == before.devices:
            replied = self._lineup.update_readings(inputs.report.sessions)
        if replied is None:
            self._arrange_sessions()
        elif replied:
            self._backlight.keep_awake(now)
        self._answering.close_if_outdated(inputs.devices, self._lineup.shown, inputs.requests, now)

    def _arrange_sessions(self) -> None:
        inputs = self._inputs
        before = self._lineup.shown
        self._lineup.update(inputs.report.sessions, inputs.config, self._wall)
        after = self._lineup.shown
        for key, entry in after.items():
            if (gone := entry.session.replaces) and gone in before and gone not in after:
                self._placement.seats.hand_over(gone, key)
        self._placement.arrange(inputs.devices, self._lineup, inputs.config)
        if has_new_alert(before, after):
            self._backlight.wake(self._now)
        elif before != after:
            self._backlight.keep_awake(self._now)

    def handle(self, control: Control) -> Action | None:
        self._advance_to(control.at)
        self.redraw_at = self._now
        if isinstance(control, ViewSent):
            self._answering.note_sent(control)
            return None
        action = self._apply_control(control)
        self._backlight.wake(self._now)
        self._placement.paging.postpone_return(self._now)
        return action

    def show_failure(self, failure: ActionFailed) -> None:
        self._overlays.show_failure(failure, self._now)
        self.redraw_at = self._now

    def _apply_control(self, control: Control) -> Action | None:
        match control:
            case Pressed() if self._answering.takes_press(control.slot, control.at):
                return self._answering.press(control, self._now)
            case Pressed():
                return self._handle_press(control.slot, control.at)
            case Released():
                return self._handle_release(control.slot, control.at)
            case Tapped():
                action = self._handle_press(control.slot, control.at - (HOLD if control.held else 0))
                self._advance_to(control.at)
                return self._handle_release(control.slot, control.at) or action
            case PageTurned():
                self._placement.paging.turn(control.step)
            case BrightnessTurned():
                self._backlight.turn(control.ticks)
        return None

    def _handle_press(self, slot: SlotId, at: float) -> Run | None:
        content = self._placement.contents(self._inputs.devices, self._lineup).get(slot, Blank())
        if overlay := self._overlays.covering(slot, content):
            content = overlay.content
        match content:
            case SessionContent() | UsageContent():
                # These act on release, since only then is it known to be no hold.
                self._held_keys[slot] = HeldKey(slot, content, at)
            case Pager():
                self._placement.paging.press_pager()
            case CommandButton(action=Run() as action):
                self._overlays.note_press(action, slot, content)
                return action
        return None

    def _handle_release(self, slot: SlotId, at: float) -> Focus | Run | None:
        if (held := self._held_keys.pop(slot, None)) is None:
            return None
        if held.is_hold or isinstance(held.content, UsageContent):
            self._overlays.show_details(slot, held.content, at + DETAIL_FOR)
        if isinstance(held.content, UsageContent) or held.content.key not in self._lineup.shown:
            return None
        entry = self._lineup.shown[held.content.key]
        self._lineup.mark_turn_seen(held.content.key, self._wall)
        self._arrange_sessions()
        if held.is_hold:
            return None
        command = entry.settings.press
        action = Run(command, entry.session) if command else Focus(entry.session)
        self._overlays.note_press(action, slot, held.content)
        return action

    def _advance_to(self, moment: float) -> None:
        """Apply all that time alone brings about by this moment: holds and timeouts."""
        self._answering.close_if_timed_out(moment)
        for held in list(self._held_keys.values()):
            if held.is_hold or moment < held.since + HOLD or held.slot not in self._held_keys:
                continue
            self._held_keys[held.slot] = replace(held, is_hold=True)
            if not self._open_answer_view(held):
                self._overlays.show_details(held.slot, held.content, held.since + LONGEST_HOLD)
        self._overlays.expire(moment, self._lineup.shown)
        if self._answering.view is None:
            self._placement.paging.expire(moment)

    def _open_answer_view(self, held: HeldKey) -> bool:
        """Open the held session's oldest request, and tell whether there was one that can be shown."""
        device = next((device for device in self._inputs.devices if device.id == held.slot.device), None)
        entry = self._lineup.shown.get(held.content.key) if isinstance(held.content, SessionContent) else None
        if not (device and can_show_answer_view(device) and entry and entry.session.host is None):
            return False
        if self._answering.is_open_on(device.id):
            return False  # one view must not turn into another under a finger that rests on the strip
        session = entry.session
        request = next((request for request in self._inputs.requests if request.pid == session.pid), None)
        if request is None:
            return False
        keys = key_slots_of(device)
        metrics = self._inputs.metrics_for(keys[0])
        name = self._lineup.fitted_name(session.key, metrics)
        laid_out = lay_out_request(request, session, name, len(keys), metrics)
        self._answering.open(device, session.key, request, laid_out, self._now)
        for key in laid_out:
            if isinstance(key.action, Focus):
                self._overlays.note_press(key.action, held.slot, held.content)
        self._held_keys = {slot: each for slot, each in self._held_keys.items() if slot.device != device.id}
        return True

    def pictures(self) -> Mapping[str, Picture]:
        """Return each device's picture. They hold until `redraw_at`, which any change brings forward."""
        self._advance_to(self._now)
        inputs = self._inputs
        spans = SpanFormatter(self._wall)
        scene = Scene(inputs.config, inputs.metrics_for, inputs.report, self._lineup, spans)
        slots = [slot for device in inputs.devices for slot in device.slots]
        contents = self._placement.contents(inputs.devices, self._lineup)
        faces = {
            slot.id: scene.face(slot, contents[slot.id], self._overlays.covering(slot.id, contents[slot.id]))
            for slot in slots
        }
        may_cover = self._now < self._configured_at + ALARM_COVERS_FOR
        faces |= scene.place_notices(slots, faces, inputs.config_error is not None, may_cover)
        if view := self._answering.view:
            faces |= {slot: key.face for slot, key in view.keys.items()}
        deadlines = (*self._deadlines(), self._now + spans.changes_in)
        self.redraw_at = min((moment for moment in deadlines if moment > self._now), default=math.inf)
        return {
            device.id: Picture(
                {slot.id: faces[slot.id] for slot in device.slots},
                self._backlight.brightness(self._now, for_reading=self._answering.is_open_on(device.id)),
                self._placement.has_pages,
                view.id if view and self._answering.is_open_on(device.id) else None,
            )
            for device in inputs.devices
        }

    def _deadlines(self) -> Iterator[float]:
        yield self._backlight.dims_at
        yield self._placement.paging.goes_back_at
        yield self._configured_at + ALARM_COVERS_FOR
        yield from (held.since + HOLD for held in self._held_keys.values())
        yield from self._overlays.deadlines()
        if self._answering.view:
            yield self._answering.view.closes_at
