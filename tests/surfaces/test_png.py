import pytest
from PIL import Image

from ringdeck.base.errors import UserError
from ringdeck.base.workers import Inbox
from ringdeck.model.decks import MODELS
from ringdeck.model.report import ProblemKind
from ringdeck.surfaces import png
from ringdeck.surfaces.surface import Frame
from tests.harness.world import until


@pytest.fixture
def surface(world):
    surface = png.PngSurface(Inbox(), world.home / "out" / "deck.png", MODELS["mini"])
    yield surface
    surface.close()


def show_red(surface, red):
    (device,) = surface.devices
    images = {slot.id: Image.new("RGB", slot.size, (red, 0, 0)) for slot in device.slots}
    surface.show({device.id: Frame(images)})


def red_in(path):
    if not path.exists():
        return None
    with Image.open(path) as image:
        return image.getpixel((30, 30))[0]


def test_quick_changes_share_a_write_and_the_last_picture_stays(surface, monkeypatch):
    monkeypatch.setattr(png, "_WRITE_EVERY", 3600)
    show_red(surface, 1)
    until(lambda: red_in(surface.path) == 1)
    for red in range(2, 200):
        show_red(surface, red)
        assert red_in(surface.path) == 1
    surface.close()
    assert until(lambda: red_in(surface.path) == 199)


def test_a_file_that_cannot_be_written_is_a_problem_until_it_can(world, surface):
    obstacle = world.write(surface.path.parent, "a file where the folder should be")
    with pytest.raises(UserError, match="cannot write"):
        png.save_png(Image.new("RGB", (1, 1)), surface.path)
    show_red(surface, 9)
    assert until(lambda: surface.problems)[0].kind is ProblemKind.UNWRITABLE
    obstacle.unlink()
    assert until(lambda: red_in(surface.path) == 9 and not surface.problems)
