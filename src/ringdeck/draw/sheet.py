"""A sheet has a deck's pictures side by side in one image, at their real size."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from PIL import Image

from ringdeck.board.demo import demo_keys, demo_panels, demo_views
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.painter import Painter, Painters
from ringdeck.draw.palette import BLACK, CASE, SOFT
from ringdeck.draw.typeface import REGULAR, Typeface
from ringdeck.model.decks import DeckModel
from ringdeck.model.devices import Shape, SlotId, slots_of
from ringdeck.model.faces import Blank, Face

GAP = 14

_CAPTION = 14
_WIDEST = 1000


def draw_sheet(model: DeckModel, images: Mapping[SlotId, Image.Image], below_keys: int = 0) -> Image.Image:
    """Put a deck's images side by side in one image. `below_keys` leaves room for captions."""
    strip_height = model.strip_size[1] + GAP if model.strip_size else 0
    whole = Image.new("RGB", (_sheet_width(model), _bottom_of_keys(model, below_keys) + strip_height), CASE)
    for slot, image in images.items():
        whole.paste(image, key_corner_in_sheet(slot, model, below_keys))
    return whole


def key_corner_in_sheet(slot: SlotId, model: DeckModel, below_keys: int = 0) -> tuple[int, int]:
    if slot.shape is Shape.PANEL:
        panel_width = model.dial_panel_size[0]
        left = (_sheet_width(model) - model.panels * panel_width) // 2
        return left + slot.column * panel_width, _bottom_of_keys(model, below_keys)
    key_width, key_height = model.key_size
    step = (_sheet_width(model) - 2 * GAP - key_width) // max(1, model.columns - 1)
    return GAP + slot.column * step, GAP + slot.row * (key_height + GAP + below_keys)


def _sheet_width(model: DeckModel) -> int:
    keys = model.columns * (model.key_size[0] + GAP) + GAP
    return max(keys, model.panels * model.dial_panel_size[0] + 2 * GAP)


def _bottom_of_keys(model: DeckModel, below_keys: int) -> int:
    return GAP + model.rows * (model.key_size[1] + GAP + below_keys)


def demo_sheet(model: DeckModel, typeface: Typeface) -> Image.Image:
    """Draw every face, with captions, on as many decks as that takes."""
    metrics = Painter(Shape.KEY, model.key_size, typeface)
    keys = list(demo_keys(metrics).items())
    decks = [keys[first : first + model.key_count] for first in range(0, len(keys), model.key_count)]
    decks += [[("", face) for face in view] for view in demo_views(model, Painters(typeface))]
    panels = itertools.cycle(
        demo_panels(Painter(Shape.PANEL, model.dial_panel_size, typeface)) if model.panels else ()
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
        left, top = key_corner_in_sheet(slot.id, model, _CAPTION)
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
