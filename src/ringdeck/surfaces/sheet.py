"""The deck as a PNG, from the same faces."""

import io
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import write_atomically
from ringdeck.board.demo import demo_faces, demo_strips
from ringdeck.board.faces import Blank, Picture
from ringdeck.draw.canvas import Canvas
from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.palette import BLACK, CASE, SOFT
from ringdeck.draw.strip import paint_strip
from ringdeck.draw.typeface import REGULAR, Typeface
from ringdeck.model.decks import DeckModel

_GAP = 14
_CAPTION = 14
_WIDEST_DEMO = 1000


def sheet(
    picture: Picture, model: DeckModel, typeface: Typeface, captions: Sequence[str] = ()
) -> Image.Image:
    """At the deck's real size in pixels."""
    (key_width, key_height), (strip_width, strip_height) = model.key_size, model.strip_size or (0, -_GAP)
    width = max(model.columns * (key_width + _GAP) + _GAP, strip_width + 2 * _GAP)
    step_x = (width - 2 * _GAP - key_width) // (model.columns - 1)
    step_y = key_height + _GAP + (_CAPTION if captions else 0)
    keys_end = _GAP + model.rows * step_y
    canvas = Canvas((width, keys_end + strip_height + _GAP), 1, typeface, CASE)
    painter = KeyPainter(model.key_size, typeface)
    for key, face in enumerate(picture.keys):
        left, top = _GAP + key % model.columns * step_x, _GAP + key // model.columns * step_y
        canvas.image.paste(painter.paint(face), (left, top))
        if key < len(captions):
            room = left - _GAP / 2, left + key_width + _GAP / 2
            canvas.line(captions[key], top + key_height + _CAPTION, (12,), SOFT, weight=REGULAR, between=room)
    if model.strip_size:
        strip = paint_strip(picture.strip, model.strip_size, typeface)
        canvas.image.paste(strip, ((width - strip_width) // 2, keys_end))
    return canvas.image


def demo_sheet(model: DeckModel, typeface: Typeface) -> Image.Image:
    """As many decks as it takes to show every face."""
    captions, faces = zip(*demo_faces(KeyPainter(model.key_size, typeface)), strict=True)
    strips, count = demo_strips(), model.key_count
    decks = []
    for number, first in enumerate(range(0, len(faces), count)):
        keys = (*faces[first : first + count], *[Blank()] * count)[:count]
        picture = Picture(keys, strips[number % len(strips)])
        decks.append(sheet(picture, model, typeface, captions[first : first + count]))
    width, height = decks[0].width + _GAP, decks[0].height + _GAP
    across = 2 if len(decks) > 1 and 2 * width <= _WIDEST_DEMO else 1
    image = Image.new("RGB", (across * width - _GAP, math.ceil(len(decks) / across) * height - _GAP), BLACK)
    for number, deck in enumerate(decks):
        image.paste(deck, (number % across * width, number // across * height))
    return image


def save(image: Image.Image, path: Path) -> None:
    encoded = io.BytesIO()
    image.save(encoded, "PNG")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(encoded.getvalue())  # a rename would replace a pipe or /dev/null itself
        else:
            write_atomically(path, encoded.getvalue(), 0o644)
    except OSError as error:
        raise Failure(f"cannot write {path}: {reason(error)}.") from None
