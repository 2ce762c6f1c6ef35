"""Draws the manual's pictures into assets/, and the plugin's icons into the package: `make pictures`."""

from PIL import Image, ImageDraw

from ringdeck.board.demo import demo_keys, demo_panels, demo_views
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.painter import Painter, Painters
from ringdeck.draw.sheet import demo_sheet, draw_sheet
from ringdeck.draw.typeface import bundled
from ringdeck.model.decks import MODELS
from ringdeck.model.devices import Shape, slots_of
from ringdeck.model.faces import Blank
from tests import animation
from tests.harness.world import REPOSITORY
from tests.icons import icon_files

MK2, PLUS = MODELS["mk2"], MODELS["plus"]
# Other people's keys, for the picture of the plugin: a ground, and polygons on a square of 24.
OTHERS = {
    "Play": ((24, 110, 150), [[(8, 4), (19, 10), (8, 16)]]),
    "Skip": ((24, 110, 150), [[(6, 5), (15, 10), (6, 15)], [(16, 5), (18, 5), (18, 15), (16, 15)]]),
    "Volume": ((24, 110, 150), [[(6, 8), (10, 8), (16, 4), (16, 16), (10, 12), (6, 12)]]),
    "Camera": ((150, 84, 24), [[(5, 6), (15, 6), (15, 14), (5, 14)], [(15, 10), (20, 6), (20, 14)]]),
    "Lights": ((150, 84, 24), [[(14, 3), (7, 11), (11, 11), (10, 17), (17, 9), (13, 9)]]),
    "Mail": ((96, 64, 150), [[(5, 5), (19, 5), (12, 10)], [(5, 7), (12, 12), (19, 7), (19, 15), (5, 15)]]),
    "Files": ((96, 64, 150), [[(5, 5), (10, 5), (12, 7), (19, 7), (19, 15), (5, 15)]]),
}


def other_key(label):
    ground, polygons = OTHERS[label]
    large = Image.new("RGB", (288, 288), ground)
    for polygon in polygons:
        ImageDraw.Draw(large).polygon([(12 * x, 12 * y) for x, y in polygon], "white")
    canvas = Canvas((72, 72), 1, bundled())
    canvas.image = large.reduce(4)
    canvas.write_fitted(label, 65, [12], (255, 255, 255))
    return canvas.image


def deck_of(model, shown):
    """Each is a face, the caption of one in the demo, or another program's key."""
    faces = demo_keys(Painter(Shape.KEY, model.key_size, bundled())) | {"": Blank()}
    images = {
        slot.id: other_key(each) if each in OTHERS else Painters(bundled())(slot).paint(faces.get(each, each))
        for slot, each in zip(slots_of(model, ""), shown, strict=False)
    }
    return draw_sheet(model, images)


def pictures():
    yield "faces", demo_sheet(MK2, bundled())
    rows = (
        "idle, working, asks to run, two lines, has a plan",
        "finished, compacts soon, at a limit, other machine, window unknown",
    )
    sessions = ", ".join(rows).split(", ")
    yield "mk2", deck_of(MK2, ["next", "plan usage", *sessions, "Codex", "OpenCode", "Pi"])
    yield (
        "plugin",
        deck_of(
            MK2,
            [
                *(*sessions[:3], "Camera", "Lights"),
                *("two lines", "finished", "compacts soon", "Mail", "Files"),
                *("next", "plan usage", "Play", "Skip", "Volume"),
            ],
        ),
    )
    panels = demo_panels(Painter(Shape.PANEL, PLUS.dial_panel_size, bundled()))
    yield "plus", deck_of(PLUS, [*sessions[:4], *sessions[5:9], *panels])
    command, *_, menu = demo_views(MK2, Painters(bundled()))
    yield "answer", deck_of(MK2, command)
    yield "menu", deck_of(MK2, menu)


if __name__ == "__main__":
    for name, picture in pictures():
        picture.save(REPOSITORY / f"assets/{name}.png", optimize=True)
    animation.save(REPOSITORY / "assets/demo.gif")
    for name, content in icon_files().items():
        (REPOSITORY / "src/ringdeck/install" / name).write_bytes(content)
