"""The README's animation. The real board makes its faces, from made-up sessions and presses."""

from msgspec.structs import replace
from PIL import Image, ImageDraw

from ringdeck.draw.canvas import Canvas
from ringdeck.draw.palette import CASE
from ringdeck.draw.sheet import draw_sheet, key_corner_in_sheet
from ringdeck.draw.typeface import REGULAR, bundled
from ringdeck.gauge.resolver import resolve_codex
from ringdeck.model.acts import ActKind, Progress, Stage
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Device, slots_of
from ringdeck.model.faces import Control
from ringdeck.model.reading import Note
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.model.session import CODEX, State, WaitingFor
from tests.harness.desk import PAINTERS, WALL, Desk
from tests.harness.eye import label_on
from tests.harness.values import session
from tests.harness.views import AT_REST, bash, link

DECK = replace(MODELS["plus"], strip_size=None, panels=0)  # its keys, which are large enough to read
CONFIG = '[[key]]\nposition = 1\nshow = "next"\n[[key]]\nposition = 2\nshow = "usage"'
USAGE = Usage("", WALL, Allowance(42, WALL + 8000, WALL), Allowance(31, WALL + 300_000, WALL))
WHITE = (255, 255, 255)
CAPTION_HEIGHT = 34


def working(pid, name, tokens, minutes):
    return session(pid, name, tokens, state=State.WORKING, since=WALL - 60 * minutes)


class Film:
    def __init__(self, *sessions):
        self.sessions = {each.name: each for each in sessions}
        device = Device("A", slots_of(DECK, "A"), may_answer=True)
        self.desk = Desk(toml=CONFIG, devices=[device], linked=link(acts=AT_REST))
        self.frames = []
        self.caption = ""
        self.update(*sessions)

    def update(self, *sessions, **inputs):
        self.sessions |= {each.name: each for each in sessions}
        self.desk.change(report=Report(tuple(self.sessions.values()), usage=(USAGE,)), **inputs)

    def show(self, seconds, caption=None, finger=None):
        """Adds a frame. The key under the finger gets an outline."""
        self.caption = caption or self.caption
        slots = self.desk.inputs.devices[0].slots
        keys = {
            slot.id: PAINTERS(slot).paint(face) for slot, face in zip(slots, self.desk.faces, strict=True)
        }
        sheet = draw_sheet(DECK, keys)
        canvas = Canvas((sheet.width, sheet.height + CAPTION_HEIGHT), 1, bundled())
        canvas.image = Image.new("RGB", canvas.image.size, CASE)
        canvas.image.paste(sheet)
        if finger is not None:
            left, top = key_corner_in_sheet(slots[finger].id, DECK)
            box = left - 6, top - 6, left + DECK.key_size[0] + 5, top + DECK.key_size[1] + 5
            ImageDraw.Draw(canvas.image).rounded_rectangle(box, 10, outline=WHITE, width=4)
        canvas.write_fitted(self.caption, sheet.height + 18, [20], WHITE, weight=REGULAR)
        self.frames.append((canvas.image, round(1000 * seconds)))
        self.desk.after(seconds)

    def hold(self, name, caption):
        key = self.desk.names.index(name, 1)  # its own key, not Next
        self.show(1, caption, finger=key)
        self.desk.press(key, hold=0.5)
        self.desk.confirm()

    def press(self, what):
        """A control, or the choice with that label."""
        key = next(key for key, face in enumerate(self.desk.faces) if what in (face, label_on(face)))
        self.show(0.7, finger=key)
        action = self.desk.press(key)
        self.desk.confirm()
        return action


def fill_and_compact(film):
    for step, tokens in enumerate(range(180_000, 350_000, 24_000)):
        film.update(working(1, "api", tokens, 6))
        film.show(0.4 if step else 1.5, "Each session has a key. Its ring fills as its context does.")
    full = session(1, "api", 348_000, since=WALL, finished_at=WALL + film.desk.now)
    film.update(full)
    film.show(2, "Red means that it will soon compact by itself.")
    film.hold("api", "Hold its key to compact it now.")
    film.show(1.3)
    film.press("Compact")
    film.show(0.5)
    act = film.press(Control.COMPACT)
    assert act.kind is ActKind.COMPACT
    film.desk.board.handle(Progress(act.id, Stage.BEGUN))
    film.update()
    film.show(1.3)
    film.desk.board.handle(Progress(act.id, Stage.ENDED))
    film.update(
        replace(full, reading=replace(full.reading, tokens_used=None, pct_used=None, note=Note.COMPACTED))
    )
    film.show(1.3)
    film.desk.after(3)
    film.update(working(1, "api", 36_000, 0))
    film.show(1)


def ask_and_answer(film):
    billing = film.sessions["billing"]
    asks = {"state": State.WAITING, "waiting_for": WaitingFor.PERMISSION, "asks_for": "git push"}
    linked = link(bash("git push origin fix-vat", rule=("git push *",)), pid=2)
    film.update(replace(billing, since=WALL + film.desk.now, **asks), linked=linked)
    film.show(2.3, "Blue means that a session waits for you.")
    film.hold("billing", "Hold its key to read the request, and answer it.")
    film.show(2.3)
    answer = film.press(Control.ALLOW)
    film.desk.handle(Progress(answer.id, Stage.ALLOWED))
    film.update(billing, linked={})
    film.show(1)
    film.desk.after(3)
    film.show(2.3, "A short press takes you to a session's terminal.")


def frames():
    """Each picture, with the milliseconds for which it shows."""
    codex = replace(
        working(4, "parser", None, 3), agent=CODEX, reading=resolve_codex("parser", "gpt", 96_000, 258_400)
    )
    film = Film(
        working(1, "api", 180_000, 6), working(2, "billing", 120_000, 2), session(3, "docs", 64_000), codex
    )
    fill_and_compact(film)
    ask_and_answer(film)
    return film.frames


def save(path):
    pictures, durations = zip(*frames(), strict=True)
    # One palette for all, or a key that has not changed would flicker.
    width, height = pictures[0].size
    strip = Image.new("RGB", (width, height * len(pictures)))
    for index, picture in enumerate(pictures):
        strip.paste(picture, (0, index * height))
    palette = strip.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *others = [picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures]
    first.save(path, save_all=True, append_images=others, duration=durations, loop=0, optimize=True)
