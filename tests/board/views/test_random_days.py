"""Seeded days of hurried presses, among requests and sessions that come and go, on decks that lag."""

import os
import random
from collections import Counter

from msgspec.structs import replace

from ringdeck.model.acts import Act, ActKind, Answer, Progress, Stage
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Pressed, Released, Shape, Tapped, ViewSent
from ringdeck.model.faces import ChoiceFace, Control, Title, ViewText
from ringdeck.model.requests import Form, Plan, Request, ToolCall
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.eye import all_of, label_on, read_lines
from tests.harness.values import config, session
from tests.harness.views import AT_REST, AT_WORK, bash, link, question

DAYS_FOR_EACH_KEY = int(os.environ.get("RANDOM_DAYS", "1"))
TEXTS = ["ls", "rm -rf ~", "git push " * 9 + "x", "make all " * 19 + "y", "echo hi " * 65 + "z"]
RULES = [(), ("ls *",), ("git push " * 12 + "*", "rm *")]
OPTIONS = "Red", ("Blue", "as the sea is " * 6), "Grey"
PROMPTS = ["yes", "no"], ["no", "yes"]
REFUSALS = Control.DENY, Control.KEEP_PLANNING, Control.STOP


class Day:
    """The deck's glass changes only when its surface gets round to sending. Only the glass is judged."""

    def __init__(self, model, held, seed):
        self.random = random.Random(f"{model} {held} {seed}")
        self.device = deck(model)
        self.keys = [slot.id for slot in self.device.slots if slot.id.shape is Shape.KEY]
        self.home = self.device.slots[held].id
        pin = f'key = [{{name = "s1", position = {held % len(self.keys) + 1}}}]'
        self.configs = [config(f"prompts = {prompts}\n{pin}") for prompts in PROMPTS]
        self.sessions = {pid: session(pid) for pid in (1, 2)}
        self.desk = Desk(*self.sessions.values(), devices=[self.device])
        self.desk.change(config=self.configs[0], linked=link(acts=AT_REST) | link(pid=2, acts=AT_WORK))
        self.glass, self.glass_since = self.desk.pictures["A"], 0
        self.seen = []  # the faces of each page that has been on the glass for long enough, in this view
        self.linked_at_hold = {}
        self.commands = []
        self.asked = 0
        self.counts = Counter()

    def live(self, steps):
        doings = {self.hurry: 6, self.look_and_press: 12, self.hold: 2, self.send: 2, self.wait: 2}
        doings |= {self.ask: 0.7, self.disturb: 0.7}
        for doing in self.random.choices(list(doings), list(doings.values()), k=steps):
            doing()

    def relink(self, pid, **fields):
        linked = self.desk.inputs.linked
        self.desk.change(linked=linked | {pid: replace(linked[pid], **fields)})

    def ask(self):
        pick, pid = self.random.choice, self.random.choice([1, 1, 2])
        questions = tuple(
            question(*OPTIONS, text=pick(TEXTS[:4]), takes_several=pick([False, True])) for _ in range(2)
        )
        call = bash(pick(TEXTS), rule=pick(RULES))
        self.asked += 1
        request = Request(
            str(self.asked), pick([call, call, call, Plan("# Go"), Form(questions[: pick([1, 2])])])
        )
        self.relink(pid, requests=(*self.desk.inputs.linked[pid].requests, request))

    def disturb(self):
        desk, pick = self.desk, self.random.choice
        pid = pick([1, 2])
        match pick(["end", "end", "turn", "clear", "config", "replug"]):
            case "end":
                self.relink(pid, requests=desk.inputs.linked[pid].requests[1:])
            case "turn":
                self.relink(pid, acts=pick([AT_REST, AT_WORK]), turn=str(desk.now))
                self.sessions[pid] = replace(self.sessions[pid], state=pick([State.IDLE, State.WORKING]))
            case "clear":
                self.relink(pid, session_id=str(desk.now))
                reading = replace(self.sessions[pid].reading, session_id=str(desk.now))
                self.sessions[pid] = replace(self.sessions[pid], reading=reading)
            case "config":
                desk.change(config=pick(self.configs))
            case "replug":
                desk.change(devices=(replace(self.device, generation=self.random.getrandbits(30)),))
        desk.show(*self.sessions.values())

    def wait(self):
        self.desk.after(self.random.choices([0.125, 0.375, 0.5, 9.5, 29.5], [6, 6, 6, 0.4, 0.2])[0])

    def send(self):
        picture = self.desk.pictures["A"]
        if picture.view != self.glass.view:
            self.note_page_seen()
            self.glass_since = self.desk.now
            if picture.view:
                self.desk.handle(ViewSent("A", picture.view, self.desk.now))
        self.glass = picture

    def note_page_seen(self):
        if self.glass.view and self.desk.now - self.glass_since >= 0.4:
            self.seen.append(list(self.glass.faces.values()))

    def hold(self, slot=None):
        slot = slot or self.random.choice(
            [self.home, *self.keys[-3:], self.random.choice(self.device.slots).id]
        )
        was_open = self.desk.pictures["A"].view
        actions = [self.desk.handle(Pressed(slot, self.desk.now))]
        self.desk.after(0.5)
        if not was_open:
            self.seen, self.glass_since, self.linked_at_hold = [], float("inf"), self.desk.inputs.linked
        actions.append(self.desk.handle(Released(slot, self.desk.now)))
        assert not any(isinstance(action, Answer | Act) for action in actions), "a hold sends nothing"

    def hurry(self):
        self.press(self.random.choice([*self.keys[-4:], self.random.choice(self.device.slots).id]))

    def look_and_press(self):
        self.send()
        self.desk.after(0.5)
        if self.glass.view is None:
            self.hold(self.home)
            return
        weights = {ViewText: 3, ChoiceFace: 3}
        kind = self.random.choices([*weights, None], [*weights.values(), 2])[0]
        slots = [slot for slot, face in self.glass.faces.items() if type(face) is kind]
        lit = [slot for slot, face in self.glass.faces.items() if isinstance(face, Control)]
        self.press(self.random.choice(slots or [each for each in lit if each != lit[0]][-1:] or lit))

    def press(self, slot):
        events = [Tapped] if slot.shape is Shape.PANEL else [Pressed, Released]
        for event in events:
            command = self.desk.handle(event(slot, self.desk.now))
            if isinstance(command, Answer | Act):
                self.judge(command, slot)
                self.desk.handle(Progress(command.id, Stage.LATE))

    def judge(self, command, slot):
        faces = self.glass.faces
        [(title_slot, title)] = [each for each in faces.items() if isinstance(each[1], Title)]
        is_refusal = command.kind is ActKind.STOP if isinstance(command, Act) else not command.allows
        place = self.keys[-2 if is_refusal else -1]
        assert slot == (self.keys[-4] if place == title_slot else place)
        assert isinstance(faces[slot], Control)
        assert (faces[slot] in REFUSALS) == is_refusal
        assert self.desk.now - self.glass_since >= 0.4
        assert self.glass.view not in self.commands, "a view sends once"
        assert title.name == (f"s{command.pid}",)
        self.commands.append(self.glass.view)
        self.counts[faces[slot]] += 1
        self.note_page_seen()
        then, now = self.linked_at_hold[command.pid], self.desk.inputs.linked[command.pid]
        assert command.session_id == then.session_id == now.session_id
        if isinstance(command, Act):
            assert (now.requests, command.turn, command.kind in now.acts) == ((), then.turn, True)
            assert is_refusal or self.marked_last()[-1] == (command.text or "Compact")
        else:
            assert command.request_id == then.requests[0].id == now.requests[0].id
            self.relink(command.pid, requests=now.requests[1:])
            if command.allows:
                self.judge_approval(command, then.requests[0].asks, faces[slot])

    def marked_last(self):
        faces = (face for page in self.seen for face in page if isinstance(face, ChoiceFace))
        return [label_on(face) for face in faces if face.is_marked]

    def text_seen(self, is_of_choice, heading=None):
        """Every numbered share that was seen, in their order."""
        pages = (page for page in self.seen if heading in (None, heading_of(page)))
        faces = (face for page in pages for face in page if isinstance(face, ViewText))
        faces = {replace(face, has_arrow=False) for face in faces if face.is_of_choice == is_of_choice}
        faces = sorted(faces, key=lambda face: int(face.number.partition("/")[0] or 1))
        return read_lines(line for face in faces for line in face.lines)

    def judge_approval(self, answer, asks, control):
        if isinstance(asks, Form):
            for number, (asked, marks) in enumerate(zip(asks.questions, answer.choices, strict=True), 1):
                heading = f"question {number}/2" if asks.questions[1:] else "question"
                assert self.text_seen(False, heading)[0] == asked.text
                assert len(marks) == 1 or (marks and asked.takes_several)
                assert {asked.options[mark].label for mark in marks} <= set(self.marked_last())
            return
        grants_more = control in (Control.ALLOW_ALWAYS, Control.APPROVE_EDITS)
        assert answer.choices == (((0,),) if grants_more else ((),))
        if isinstance(asks, ToolCall):
            assert self.text_seen(False) == all_of(asks)[1:]
            assert not grants_more or self.text_seen(True)[1:] == [f"+{each}" for each in asks.rule]
            self.counts["over several pages"] += any(
                "page" in str(getattr(each, "notes", "")) for each in self.seen[0]
            )


def heading_of(page):
    return next(read_lines(face.lines)[0] for face in page if isinstance(face, Title))


def test_only_a_control_sends_and_only_what_was_shown_whole_on_every_deck_and_from_every_key():
    counts = Counter()
    for model in MODELS:
        for held in range(len(deck(model).slots)):
            for seed in range(DAYS_FOR_EACH_KEY * (8 if model == "mini" else 1)):
                day = Day(model, held, seed)
                day.live(60)
                counts += day.counts
    reached = [counts[kind] for kind in {*Control, "over several pages"} - {Control.BACK, Control.TOO_LONG}]
    assert min(reached) >= 3, f"the days must get this far, or they prove nothing: {counts}"
