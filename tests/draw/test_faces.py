import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageChops, ImageStat

from ringdeck.board.faces import Button, Detail, Gauge, Mood, SessionFace, Tone, Vacant
from ringdeck.draw import palette
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import Typeface
from ringdeck.model.decks import MODELS
from ringdeck.surfaces.sheet import demo_sheet
from tests.harness.pixels import alike, arc, ring_samples
from tests.harness.world import REPOSITORY

TYPEFACE = Typeface()
PAINTERS = [KeyPainter(size, TYPEFACE) for size in sorted({model.key_size for model in MODELS.values()})]
SMALLEST = PAINTERS[0]


@pytest.mark.parametrize("model", ["mk2", "plus", "neo"])
def test_the_demo_matches_the_readmes_picture(model):
    """After a change of the faces: `make pictures`, and look at them."""
    drawn, reference = demo_sheet(MODELS[model], TYPEFACE), Image.open(REPOSITORY / f"assets/{model}.png")
    assert drawn.size == reference.size
    # Averaged over small tiles, so that another FreeType's hinting passes and a changed sign does not.
    assert ImageChops.difference(drawn.reduce(8), reference.reduce(8)).convert("L").getextrema()[1] < 24


@pytest.mark.parametrize("fill", [3, 25, 50, 76, 100])
def test_the_arc_is_as_long_as_the_percentage(fill):
    for painter in PAINTERS:
        assert arc(painter.paint(SessionFace("a", Gauge("", fill, Tone.AMBER), Mood.IDLE))) == ("amber", fill)


@pytest.mark.parametrize("mood", Mood)
def test_a_guess_is_dashed_and_has_no_hue_in_any_state(mood):
    samples = ring_samples(SMALLEST.paint(SessionFace("a", Gauge("200k", 100, Tone.GUESS), mood)))
    assert all(len(set(colour)) == 1 for colour in samples)
    assert sum(bright for bright, _ in itertools.groupby(colour[0] > 100 for colour in samples)) == 12


def test_no_state_rests_on_hue_alone():
    faces = [SessionFace("a", Gauge("80%", 80, tone), mood) for tone in Tone for mood in Mood]
    # Only shapes are left: whatever is lit, however brightly.
    shapes = [SMALLEST.paint(face).convert("L").point(lambda v: 255 * (v > 100)) for face in faces]
    for one, other in itertools.combinations(shapes, 2):
        assert ImageStat.Stat(ImageChops.difference(one, other)).sum[0] / 255 >= 8


def luminance(colour):
    linear = [
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in (c / 255 for c in colour)
    ]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def test_text_has_enough_contrast():
    pairs = [*palette.BANNERS.values(), (palette.CASE, palette.SOFT)]
    pairs += [(palette.BLACK, ink) for ink in (palette.SOFT, palette.DIM, *palette.ARCS.values())]
    pairs += [(ground, palette.WHITE) for ground in (palette.CALLING, palette.ALARM, palette.SLATE)]
    for pair in pairs:
        dark, light = sorted(map(luminance, pair))
        assert (light + 0.05) / (dark + 0.05) >= 4.5, pair


@pytest.mark.parametrize("host", [None, "Jgy|ÅÉ"])
@pytest.mark.parametrize("text", ["8%", "88%", "100%", "888k", "8.88M", "stale"])
def test_text_never_touches_the_ring(text, host):
    for painter in PAINTERS:
        unit = painter.size[1] / 72
        bare = painter.paint(SessionFace("", Gauge(""), Mood.IDLE, host and " "))
        lettered = painter.paint(SessionFace("gjpqy_", Gauge(text), Mood.IDLE, host))
        y, radius = (40 * unit, 20.5 * unit) if host else (44.5 * unit, 25.5 * unit)
        ink = ImageChops.difference(bare, lettered).convert("L").load()
        for at in itertools.product(*map(range, painter.size)):
            distance = math.hypot(at[0] + 0.5 - painter.size[0] / 2, at[1] + 0.5 - y)
            assert ink[at] < 32 or not 0.77 * radius - 0.5 <= distance <= radius + 0.5, (painter.size, at)


@given(st.text(max_size=50) | st.text("W@ ", max_size=400))
def test_any_text_stays_inside_its_key(text):
    for face in (
        SessionFace(text, Gauge("–"), Mood.IDLE, text),
        Vacant(text),
        Detail(text, text, text, text),
        Button(text),
    ):
        key = SMALLEST.paint(face)
        ground = Image.new("RGB", (1, 72), key.getpixel((0, 40)))
        assert alike(key.crop((0, 0, 1, 72)), ground)
        assert alike(key.crop((71, 0, 72, 72)), ground)


def test_a_font_that_is_deleted_while_in_use_stops_nothing(world):
    font = world.write(world.home / "mine.ttf", TYPEFACE.font(12).path.read_bytes())
    painter = KeyPainter((72, 72), Typeface(font))
    font.unlink()
    assert alike(painter.paint(Button("Mute")), SMALLEST.paint(Button("Mute")))
