"""The pure board, on a clock that the test moves."""

from msgspec.structs import replace

from ringdeck.board.board import Board
from ringdeck.board.scene import Inputs
from ringdeck.draw.painter import Painters, RenderCache
from ringdeck.draw.typeface import bundled
from ringdeck.model.actions import Focus, Run
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Device, Pressed, Released, ViewSent, slots_of
from ringdeck.model.report import Report
from ringdeck.seen.marks import Mark, mark_id
from ringdeck.seen.needs import NeedFinder, mark_of_look
from tests.harness.values import config

PAINTERS = Painters(bundled())
WALL = 1_800_000_000  # what the wall clock reads when `now` is 0


def deck(model="mini", name="A", first_position=1, may_answer=True):
    return Device(name, slots_of(MODELS[model], name, first_position), may_answer)


class Desk:
    """Slots are named by their index, counted through all devices."""

    def __init__(self, *sessions, toml="", devices=None, **inputs):
        self.now = 0
        self.wall = WALL
        devices = (deck(),) if devices is None else tuple(devices)
        self.inputs = Inputs(
            config=config(toml),
            metrics_for=PAINTERS,
            devices=devices,
            **{"report": Report(sessions)} | inputs,
        )
        self.marks = {}
        self.notified = []
        self._need_finder = NeedFinder(WALL, self._add_marks)
        self._judged_by = self._woke_for = None
        self.board = Board(self._judged_inputs(), 0, WALL)
        self.after(0)

    def _judged_inputs(self):
        """As the Monitor does it, for sessions that have no terminal."""
        if self._judged_by != (self.inputs.config, self.marks):
            self._judged_by, self._judged = (self.inputs.config, self.marks), {}
        before, report = self._judged, self.inputs.report
        self._judged = {
            id(each): before.get(id(each)) or (each, self._judge(each)) for each in report.sessions
        }
        sessions = tuple(judged for _, judged in self._judged.values())
        return replace(self.inputs, report=replace(report, sessions=sessions))

    def _judge(self, session):
        return self._need_finder.judge(session, self.inputs.config, self.marks, False, self.wall + self.now)

    def _add_marks(self, marks):
        for name, mark in marks.items():
            self.marks = self.marks | {name: mark.joined_with(self.marks.get(name, Mark()))}

    def change(self, **inputs):
        self.inputs = replace(self.inputs, **inputs)
        return self.after(0)

    def show(self, *sessions):
        return self.change(report=Report(sessions))

    def after(self, seconds):
        """As the loop does it, so that a timer that the board forgets shows as an old face."""
        self.now += seconds
        before, self._woke_for = self._woke_for, (self._judged_inputs(), self.wall)
        self.board.update(self._woke_for[0], self.now, self.wall + self.now)
        self.notified += [(each.name, each.why) for each in self.board.take_notifications()]
        if not seconds or self.now >= self.changes_at or self._woke_for != before:
            self.board.advance()
            self.pictures, self.changes_at = self.board.pictures()
        return self.faces

    @property
    def faces(self):
        return [face for picture in self.pictures.values() for face in picture.faces.values()]

    @property
    def names(self):
        return [" ".join(getattr(getattr(face, "face", face), "name", ".")) for face in self.faces]

    @property
    def brightness(self):
        return next(iter(self.pictures.values())).brightness

    def slot(self, index):
        return [slot.id for device in self.inputs.devices for slot in device.slots][index]

    def handle(self, event):
        action = self.board.handle(event)
        if isinstance(action, Focus | Run) and (seen := action.session):
            self._add_marks({mark_id(seen): mark_of_look(seen, self.inputs.config, self.wall + self.now)})
        self.after(0)
        return action

    def down(self, index):
        return self.handle(Pressed(self.slot(index), self.now))

    def up(self, index):
        return self.handle(Released(self.slot(index), self.now))

    def press(self, index, hold=0.125):
        action = self.down(index)
        self.after(hold)
        return self.up(index) or action

    def confirm(self):
        for device, picture in list(self.pictures.items()):
            if picture.view is not None:
                self.handle(ViewSent(device, picture.view, self.now))


def painted(report):
    """A Plus's pictures of a report."""
    desk = Desk(report=report, devices=[deck("plus")])
    return RenderCache().paint(desk.inputs.devices, desk.pictures, PAINTERS)["A"]
