"""Seeded days of hurried presses, among requests and sessions that come and go, on decks that lag."""

import random
from collections import Counter

from msgspec.structs import replace

from ringdeck.model.acts import Act, ActKind, ActProgress, ActStage
from ringdeck.model.devices import Pressed, Released, Shape, Tapped, ViewSent
from ringdeck.model.faces import Choice, MenuTitle, RequestTitle
from ringdeck.model.requests import Allow, Choose, Deny, Question, Request
from ringdeck.model.session import State
from tests.harness.desk import Desk, deck
from tests.harness.eye import all_of, read, read_lines
from tests.harness.values import config, session

DECKS = deck("mini", "A"), deck("plus", "B", 7)
TEXTS = ["ls", "rm -rf ~", "git push " * 9, "make all " * 19, "echo hi " * 85]
CONFIGS = [
    config(f'prompts = {prompts}\n[[key]]\nposition = {position}\nshow = "next"')
    for prompts, position in ((["yes", "no"], 6), (["no", "yes"], 14))
]


class Day:
    """A deck's glass changes only when its surface gets round to sending. Only the glass is judged."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.sessions = {pid: session(pid) for pid in (1, 2, 3)}
        self.desk = Desk(*self.sessions.values(), devices=DECKS, mods=frozenset(self.sessions))
        self.desk.change(config=self.random.choice(CONFIGS))
        self.glass = {}  # each device's picture, and since when
        self.seen = {}  # the faces of each page of the view on its glass, by its label
        self.shown_for = {}  # each page's id, with the conversations when it was made
        self.held = {}
        self.asked = {}
        self.acts = []
        self.used = set()
        self.counts = Counter()

    def live(self, steps):
        doings = {self.press: 10, self.hold: 3, self.send: 8, self.wait: 7, self.ask: 1, self.disturb: 1.5}
        doings[self.read_on] = 4
        for doing in self.random.choices(list(doings), list(doings.values()), k=steps):
            doing(self.random.choice(self.desk.inputs.devices))
            for picture in self.desk.pictures.values():
                self.shown_for.setdefault(picture.view, dict(self.sessions))

    def ask(self, _):
        number, text = len(self.asked) + 1, self.random.choice(TEXTS).strip()
        request = Request(id=number, pid=self.random.choice([1, 2]), tool="Bash", fields=(("command", text),))
        if self.random.random() < 0.3:
            request = replace(request, question=Question(text, ("Red", "Blue", "Grey")))
        self.asked[number] = request
        self.desk.change(requests=(*self.desk.inputs.requests, request))

    def disturb(self, device):
        desk, pick = self.desk, self.random.choice
        pid = pick([1, 2, 3])
        old = self.sessions[pid]
        match pick(["end", "end", "state", "clear", "config", "replug", "mod", "progress"]):
            case "end":
                desk.change(requests=desk.inputs.requests[1:])
            case "state":
                self.sessions[pid] = replace(old, state=pick([State.IDLE, State.WORKING, State.WAITING]))
            case "clear":
                self.sessions[pid] = replace(old, reading=replace(old.reading, session_id=str(desk.now)))
            case "config":
                desk.change(config=pick(CONFIGS))
            case "replug":
                self.glass.pop(device.id, None)
                anew = replace(device, generation=device.generation + 1)
                desk.change(devices=tuple(anew if each is device else each for each in desk.inputs.devices))
            case "mod":
                desk.change(mods=desk.inputs.mods ^ {pid})
            case "progress" if self.acts:
                desk.board.handle(ActProgress(pick(self.acts).id, pick(list(ActStage))))
        desk.show(*self.sessions.values())

    def wait(self, _):
        self.desk.after(self.random.choices([0.125, 0.375, 0.5, 9.5, 29.5], [3, 3, 12, 0.4, 0.2])[0])

    def send(self, device):
        picture = self.desk.pictures[device.id]
        if picture.view is None or self.glass.get(device.id, (None,))[0] != picture:
            before, since = self.glass.get(device.id, (None, 0))
            has_keys_changed = before is None or before.view != picture.view
            self.note_page_seen(device)
            self.glass[device.id] = picture, self.desk.now if has_keys_changed else since
            if picture.view and has_keys_changed:
                self.desk.handle(ViewSent(device.id, picture.view, self.desk.now))

    def note_page_seen(self, device):
        picture, since = self.glass.get(device.id, (None, 0))
        if picture and picture.view and self.desk.now - since >= 0.4:
            faces = list(picture.faces.values())
            title = next(face for face in faces if isinstance(face, RequestTitle | MenuTitle))
            self.seen.setdefault(device.id, {})[getattr(title, "page", "")] = faces

    def hold(self, device):
        if self.desk.pictures[device.id].view and self.random.random() < 0.8:
            return
        slot = self.random.choice([*device.slots[:3], *device.slots[-3:]]).id
        self.judge(device, slot, self.desk.handle(Pressed(slot, self.desk.now)))
        views = [picture.view for picture in self.desk.pictures.values()]
        self.desk.after(0.5)
        if self.desk.pictures[device.id].view not in (None, *views):
            self.held[device.id] = slot if slot.shape is Shape.KEY else device.slots[0].id
            self.seen[device.id] = {}
            self.glass[device.id] = self.glass.get(device.id, (None, 0))[0], float("inf")
        self.judge(device, None, self.desk.handle(Released(slot, self.desk.now)))

    def press(self, device, slot=None):
        keys = [slot for slot in device.slots if slot.id.shape is Shape.KEY]
        slot = slot or self.random.choice([*device.slots, *[keys[1]] * 6, *[keys[-1]] * 3]).id
        if slot.shape is Shape.PANEL:
            self.judge(device, slot, self.desk.handle(Tapped(slot, self.desk.now)))
            return
        self.judge(device, slot, self.desk.handle(Pressed(slot, self.desk.now)))
        self.judge(device, None, self.desk.handle(Released(slot, self.desk.now)))

    def read_on(self, device):
        self.send(device)
        self.desk.after(0.5)
        self.press(device, next(slot.id for slot in device.slots if slot.id != self.held.get(device.id)))
        self.send(device)

    def judge(self, device, slot, action):
        if not isinstance(action, Allow | Deny | Choose | Act):
            return
        picture, since = self.glass[device.id]
        face, title = picture.faces[slot], picture.faces[self.held[device.id]]
        assert slot != self.held[device.id]
        assert self.desk.now - since >= 0.4
        assert picture.view not in self.used, "a view answers or acts once"
        self.used.add(picture.view)
        self.counts[type(action)] += 1
        if isinstance(action, Act):
            self.judge_act(action, face, title, self.shown_for[picture.view][action.pid])
            return
        request = self.asked[action.request_id]
        assert request in self.desk.inputs.requests
        assert title.name == (f"s{request.pid}",)
        self.desk.change(requests=tuple(each for each in self.desk.inputs.requests if each != request))
        if isinstance(action, Deny):
            assert face is Choice.DENY
            return
        self.note_page_seen(device)
        pages = [faces for _, faces in sorted(self.seen[device.id].items())]
        assert read(*pages) == all_of(request)
        self.counts["over several pages"] += len(pages) > 1
        if isinstance(action, Allow):
            assert face is Choice.ALLOW
        else:
            assert (read_lines(face.lines), face.is_dim) == ([request.question.options[action.option]], False)

    def judge_act(self, act, face, title, as_shown):
        present = self.sessions[act.pid]
        assert title.name == (f"s{act.pid}",)
        assert act.session_id == as_shown.reading.session_id == present.reading.session_id
        assert present.state is (State.WORKING if act.kind is ActKind.STOP else State.IDLE)
        assert all(request.pid != act.pid for request in self.desk.inputs.requests)
        if act.kind is ActKind.PROMPT:
            assert read_lines(face.lines) == [act.text]
        else:
            assert face.value.lower() == act.kind
        self.acts.append(act)


def test_nothing_is_allowed_unshown_or_sent_unchosen_and_no_view_acts_twice():
    counts = Counter()
    for seed in range(130):
        day = Day(seed)
        day.live(250)
        counts += day.counts
    reached = [counts[kind] for kind in (Allow, Deny, Choose, Act, "over several pages")]
    assert min(reached) >= 10, f"the days must get this far, or they prove nothing: {counts}"
