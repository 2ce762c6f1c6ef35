"""This draws `preview --demo`: as many decks as it takes to show every face."""

import itertools
import math
from collections.abc import Iterator, Sequence

from PIL import Image

from ringdeck.board.demo import demo_keys, demo_panels, demo_views
from ringdeck.board.devices import Shape, slots_of
from ringdeck.board.faces import Blank, Face
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.painter import Painter, Painters
from ringdeck.draw.palette import BLACK, SOFT
from ringdeck.draw.sheet import GAP, corner_of, draw_sheet
from ringdeck.draw.typeface import REGULAR, Typeface
from ringdeck.model.decks import DeckModel

_CAPTION = 14
_WIDEST = 1000


def demo_sheet(model: DeckModel, typeface: Typeface) -> Image.Image:
    """Draw every face, with captions, on as many decks as that takes."""
    metrics = Painter(Shape.KEY, model.key_size, typeface)
    keys = list(demo_keys(metrics).items())
    decks = [keys[first : first + model.key_count] for first in range(0, len(keys), model.key_count)]
    decks += [[("", face) for face in view] for view in demo_views(model.key_count, metrics)]
    panels = itertools.cycle(
        demo_panels(Painter(Shape.PANEL, model.panel_size, typeface)) if model.panels else ()
    )
    return _tile_images([_draw_captioned_deck(model, typeface, captioned, panels) for captioned in decks])


def _draw_captioned_deck(
    model: DeckModel, typeface: Typeface, captioned: Sequence[tuple[str, Face]], panels: Iterator[Face]
) -> Image.Image:
    slots = slots_of(model, "demo")
    keys = [face for _, face in captioned] + [Blank()] * (model.key_count - len(captioned))
    faces = zip(slots, itertools.chain(keys, panels), strict=False)
    image = draw_sheet(
        model, {slot.id: Painters(typeface)(slot).paint(face) for slot, face in faces}, _CAPTION
    )
    canvas = Canvas(image.size, 1, typeface)
    canvas.image = image
    width, height = model.key_size
    for slot, (caption, _) in zip(slots, captioned, strict=False):
        left, top = corner_of(slot.id, model, _CAPTION)
        room = left - GAP / 2, left + width + GAP / 2
        canvas.write_fitted(caption, top + height + _CAPTION, (12,), SOFT, weight=REGULAR, between=room)
    return image


def _tile_images(decks: list[Image.Image]) -> Image.Image:
    width, height = decks[0].width + GAP, decks[0].height + GAP
    across = max(1, _WIDEST // width)
    image = Image.new("RGB", (across * width - GAP, math.ceil(len(decks) / across) * height - GAP), BLACK)
    for number, deck in enumerate(decks):
        image.paste(deck, (number % across * width, number // across * height))
    return image
