import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from ringdeck.draw.canvas import Canvas
from ringdeck.draw.painter import Painter
from ringdeck.draw.sheet import demo_sheet
from ringdeck.draw.typeface import bundled
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Shape
from ringdeck.model.faces import Button, Detail, DisplayState, Ring, SessionFace, Tone, Vacant
from tests.harness.pixels import alike, arc, hue_of, ring_of, ring_samples
from tests.harness.views import bash, opened
from tests.harness.world import REPOSITORY

SIZES = sorted({model.key_size for model in MODELS.values()} | {(144, 144)})
PAINTERS = [Painter(Shape.KEY, size, bundled()) for size in SIZES]
SMALLEST = PAINTERS[0]
# Each changes where the ring is.
LAYOUTS = list(itertools.product([("gjpqy_",), ("Åg", "gjpqy_")], ["", "allow? 4m"], [None, "Jgy|ÅÉ"]))


def request_faces(command):
    return opened(bash(command)).faces


def test_the_demo_matches_the_manuals_picture():
    """After a change of the faces: `make pictures`, and look at them."""
    drawn, reference = demo_sheet(MODELS["mk2"], bundled()), Image.open(REPOSITORY / "assets/faces.png")
    assert drawn.size == reference.size
    # Averaged over small tiles, so that another FreeType's hinting passes and a changed sign does not.
    assert ImageChops.difference(drawn.reduce(8), reference.reduce(8)).convert("L").getextrema()[1] < 24


@pytest.mark.parametrize("fill", [3, 25, 50, 76, 100])
def test_the_arc_is_as_long_as_the_percentage(fill):
    for painter, (name, caption, host) in itertools.product(PAINTERS, LAYOUTS):
        face = SessionFace(name, Ring("", fill, Tone.AMBER), DisplayState.IDLE, caption, host)
        colour, length = arc(painter.paint(face))
        assert (colour, length) == ("amber", pytest.approx(fill, abs=1)), face


@pytest.mark.parametrize("state", DisplayState)
def test_a_guess_is_dashed_and_has_no_hue_in_any_state(state):
    samples = ring_samples(SMALLEST.paint(SessionFace(("a",), Ring("200k", 100, Tone.GUESS), state)))
    assert all(len(set(colour)) == 1 for colour in samples)
    assert sum(bright for bright, _ in itertools.groupby(colour[0] > 100 for colour in samples)) == 12


def lit(face, painter=SMALLEST):
    """Only shapes are left: whatever is lit, however brightly."""
    return painter.paint(face).convert("L").point(lambda value: 255 * (value > 100))


def pixels_apart(first, second):
    return ImageStat.Stat(ImageChops.difference(first, second)).sum[0] / 255


def test_the_ring_is_half_the_keys_height_in_every_layout():
    for name, caption, host in LAYOUTS:
        face = SessionFace(name, Ring("", 100, Tone.AMBER), DisplayState.IDLE, caption, host)
        column = [hue_of(SMALLEST.paint(face).getpixel((38, y))) for y in range(72)]
        assert len(column) - column[::-1].index("amber") - column.index("amber") >= 36, face


@pytest.mark.parametrize("state", [DisplayState.WAITING, DisplayState.ERROR, DisplayState.WORKING])
def test_a_call_or_work_shows_across_the_key_and_not_by_hue(state):
    calm = SessionFace(("a",), Ring("8"), state, is_seen=True)
    if state is DisplayState.WORKING:
        calm = SessionFace(("a",), Ring("8"), DisplayState.IDLE)
    first, second = (
        SMALLEST.paint(face).convert("L") for face in (calm, SessionFace(("a",), Ring("8"), state))
    )
    assert sum(ImageChops.difference(first, second).histogram()[60:]) > 72 * 14


def test_no_state_rests_on_hue_alone():
    looks = itertools.product(Tone, DisplayState, [False, True])
    shapes = [
        lit(SessionFace(("a",), Ring("80", 80, tone), state, is_next=is_next))
        for tone, state, is_next in looks
    ]
    assert min(itertools.starmap(pixels_apart, itertools.combinations(shapes, 2))) >= 8


@pytest.mark.parametrize(
    "pair",
    [
        ("a\\nb", "a\nb"),
        ("-l", "-I"),
        ("-l", "-1"),
        ("rn", "m"),
        ("a    b", "a        b"),
        ("a|sh", "alsh"),
        ("git", "g\u0456t"),
        ("a b", "a  b"),
        ("ab", "ab "),
        ("''", '"'),
        ("./x", ". /x"),
        ("a_", "a "),
    ],
)
def test_commands_that_could_pass_for_each_other_do_not(pair):
    assert pixels_apart(*(lit(request_faces(command)[1]) for command in pair)) >= 6


def luminance(colour):
    linear = [
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in (c / 255 for c in colour)
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_all_text_that_is_drawn_has_enough_contrast_with_what_lies_under_it(monkeypatch):
    write, contrasts = Canvas.write, []

    def judged(canvas, x, baseline, text, size, ink, *rest, **more):
        ground = canvas.image
        canvas.image = Image.new("RGB", ground.size)
        write(canvas, x, baseline, text, size, (255, 255, 255), *rest, **more)
        strokes, canvas.image = canvas.image.convert("L").point(lambda value: 255 * (value > 128)), ground
        if strokes.getbbox():
            dark, light = sorted([luminance(ImageStat.Stat(ground, strokes).mean), luminance(ink)])
            contrasts.append(((light + 0.05) / (dark + 0.05), text))
        write(canvas, x, baseline, text, size, ink, *rest, **more)

    monkeypatch.setattr(Canvas, "write", judged)
    for model in ("mk2", "neo"):
        demo_sheet(MODELS[model], bundled())
    for tone, state in itertools.product(Tone, DisplayState):
        SMALLEST.paint(SessionFace(("a",), Ring("80", 80, tone), state, "why", "host"))
    SMALLEST.paint(request_faces("\x1b\n")[1])
    assert len(contrasts) > 500
    assert min(contrasts) >= (4.5, "")


@pytest.mark.parametrize(
    "ring",
    [
        Ring("8", 0, Tone.CALM),
        Ring("88", 0, Tone.CALM),
        Ring("100", 0, Tone.CALM),
        Ring("888k"),
        Ring("stale"),
    ],
)
def test_text_never_touches_the_ring(ring):
    for painter, (name, caption, host) in itertools.product((SMALLEST, PAINTERS[-1]), LAYOUTS):
        unit = painter.size[1] / 72
        blank = Ring("", 0, ring.tone)
        bare = painter.paint(
            SessionFace(("",) * len(name), blank, DisplayState.IDLE, caption and "\u200b", host and " ")
        )
        lettered = painter.paint(SessionFace(name, ring, DisplayState.IDLE, caption, host))
        y, radius = (unit * length for length in ring_of(bare))
        ink = ImageChops.difference(bare, lettered).convert("L").load()
        for at in itertools.product(*map(range, painter.size)):
            if ink[at] >= 64:
                distance = math.hypot(at[0] + 0.5 - painter.size[0] / 2, at[1] + 0.5 - y)
                assert not 0.77 * radius <= distance <= radius, (painter.size, name, caption, host, at)


@given(st.text(max_size=50) | st.text("W@ ", max_size=400))
def test_any_text_stays_inside_its_key(text):
    faces = [
        SessionFace((text,), Ring("–"), DisplayState.IDLE, text, text),
        Vacant(text),
        Detail(text, text, text, text),
        Button(text),
    ]
    for key in map(SMALLEST.paint, faces):
        ground = Image.new("RGB", (1, 72), key.getpixel((0, 40)))
        assert alike(key.crop((0, 0, 1, 72)), ground)
        assert alike(key.crop((71, 0, 72, 72)), ground)


@given(st.text(min_size=30, max_size=60) | st.text("Wi@|_' ", min_size=60, max_size=90))
def test_a_request_stays_clear_of_the_rim(command):
    for face in request_faces(command)[2:4]:
        left, top, right, _ = lit(face).getbbox() or (2, 1, 70, 0)
        assert (left >= 2, top >= 1, right <= 70) == (True, True, True)


def test_each_line_of_the_details_is_drawn():
    lines = ["Opus 5.6", "138k / 400k", "229k left", "main"]
    for at in range(len(lines)):
        assert pixels_apart(lit(Detail(*lines)), lit(Detail(*lines[:at], "", *lines[at + 1 :]))) > 30
