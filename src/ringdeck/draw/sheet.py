"""A sheet has a deck's pictures side by side in one image, at their real size."""

from collections.abc import Mapping

from PIL import Image

from ringdeck.board.devices import Shape, SlotId
from ringdeck.draw.palette import CASE
from ringdeck.model.decks import DeckModel

GAP = 14


def draw_sheet(model: DeckModel, images: Mapping[SlotId, Image.Image], below_keys: int = 0) -> Image.Image:
    """Put a deck's images side by side in one image. `below_keys` leaves room for captions."""
    strip_height = model.strip_size[1] + GAP if model.strip_size else 0
    whole = Image.new("RGB", (_sheet_width(model), _bottom_of_keys(model, below_keys) + strip_height), CASE)
    for slot, image in images.items():
        whole.paste(image, corner_of(slot, model, below_keys))
    return whole


def corner_of(slot: SlotId, model: DeckModel, below_keys: int = 0) -> tuple[int, int]:
    """Return where a slot's top left corner lies on the sheet."""
    if slot.shape is Shape.PANEL:
        panel_width = model.panel_size[0]
        left = (_sheet_width(model) - model.panels * panel_width) // 2
        return left + slot.column * panel_width, _bottom_of_keys(model, below_keys)
    key_width, key_height = model.key_size
    step = (_sheet_width(model) - 2 * GAP - key_width) // max(1, model.columns - 1)
    return GAP + slot.column * step, GAP + slot.row * (key_height + GAP + below_keys)


def _sheet_width(model: DeckModel) -> int:
    keys = model.columns * (model.key_size[0] + GAP) + GAP
    return max(keys, model.panels * model.panel_size[0] + 2 * GAP)


def _bottom_of_keys(model: DeckModel, below_keys: int) -> int:
    return GAP + model.rows * (model.key_size[1] + GAP + below_keys)
