"""A canvas is an image whose shapes are smooth and whose text is measured to fit."""

import math
from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct
from PIL import Image, ImageDraw

from ringdeck.board.text.fitting import shorten
from ringdeck.draw.palette import BLACK, Colour
from ringdeck.draw.typeface import BOLD, REGULAR, Typeface

# Keys are laid out on a square of this many units.
KEY_UNITS = 72
# The rim of a physical key hides its outermost pixels.
MARGIN = 3
# Pillow draws shapes without antialiasing, so their masks are drawn larger and shrunk.
_OVERSAMPLE = 4
_MOST_LINES = 4
_LEADING = 1.15  # of the font size


class Disc(Struct, frozen=True):
    """A filled circle, or a slice of one that runs clockwise from the top."""

    x: float
    y: float
    radius: float
    percent: int = 100


class Stroke(Struct, frozen=True):
    """A stroke is a line through points, or with no `width` the polygon that they enclose."""

    points: tuple[tuple[float, float], ...]
    width: float = 0


class Canvas:
    """A canvas draws in units of `unit` pixels, so that one layout serves every size of key."""

    def __init__(
        self, size: tuple[int, int], unit: float, typeface: Typeface, ground: Colour = BLACK
    ) -> None:
        self.image = Image.new("RGB", size, ground)
        self.unit = unit
        self.typeface = typeface
        self.width, self.height = size[0] / unit, size[1] / unit

    def fill(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        """Fill a rectangle."""
        u = self.unit
        self.image.paste(colour, (round(left * u), round(top * u), round(right * u), round(bottom * u)))

    def stamp(self, shape: Disc | Stroke, ink: Colour) -> None:
        """Draw a shape with smooth edges."""
        mask, corner = _smooth_mask(shape, self.unit)
        self.image.paste(ink, corner, mask)

    def measure(self, text: str, size: float, weight: int = BOLD) -> float:
        """Return the width of a text."""
        return self.typeface.length(text, round(size * self.unit), weight) / self.unit

    def digit_height(self, size: float) -> float:
        _, _, top = self.typeface.render("0", round(size * self.unit), BOLD, "l")
        return -top / self.unit

    def write(
        self,
        x: float,
        baseline: float,
        text: str,
        size: float,
        ink: Colour,
        align: str = "m",
        weight: int = BOLD,
    ) -> None:
        """Draw a text as it is, with no regard to whether it fits."""
        mask, left, top = self.typeface.render(text, round(size * self.unit), weight, align)
        self.image.paste(ink, (round(x * self.unit) + left, round(baseline * self.unit) + top), mask)

    def write_upwards(self, baseline: float, middle: float, text: str, size: float, ink: Colour) -> None:
        """Draw a text that is read from the bottom up. Its baseline is that far from the left edge."""
        mask, left, top = self.typeface.render(text, round(size * self.unit), REGULAR, "m")
        corner = round(baseline * self.unit) + top, round(middle * self.unit) - left - mask.width
        self.image.paste(ink, corner, mask.transpose(Image.Transpose.ROTATE_90))

    def halves(self, text: str, size: float) -> list[str]:
        """Return a text as it is if it fits a line, else with its last word apart."""
        return [text] if self.measure(text, size, REGULAR) <= self.width - 2 * MARGIN else text.rsplit(" ", 1)

    def write_fitted(
        self,
        text: str,
        baseline: float,
        sizes: Sequence[float],
        ink: Colour,
        *,
        weight: int = BOLD,
        between: tuple[float, float] | None = None,
        align: str = "m",
    ) -> None:
        """Draw one line at the first size that fits, else shortened at the last."""
        left, right = between or (MARGIN, self.width - MARGIN)
        text = self.typeface.spell(text)
        size = next((size for size in sizes if self.measure(text, size, weight) <= right - left), sizes[-1])
        text = shorten(text, lambda short: self.measure(short, size, weight) <= right - left)
        x = {"l": left, "m": (left + right) / 2, "r": right}[align]
        self.write(x, baseline, text, size, ink, align, weight)

    def write_paragraph(self, text: str, sizes: Sequence[float], ink: Colour) -> None:
        """Draw wrapped, centred text at the first size that breaks no word."""
        words = self.typeface.spell(text).split()
        fitting = (size for size in sizes if self._all_fit(self._wrap_words(words, size), size))
        size = next(fitting, sizes[-1])
        lines = self._wrap_words(words, size)
        for number, line in enumerate(lines):
            middle = self.height / 2 + (number - (len(lines) - 1) / 2) * _LEADING * size
            self.write_fitted(line, middle + 0.33 * size, [size], ink)

    def write_with_reason(self, text: str, reason: str, ink: Colour) -> None:
        """Draw up to two lines of text in the upper half, and two of smaller letters below."""
        for words, middle, size, weight in ((text, 25, 15, BOLD), (reason, 56, 12, REGULAR)):
            lines = self._wrap_words(words.split(), size)
            lines[1:] = [" ".join(lines[1:])] if lines[1:] else []
            for number, line in enumerate(lines):
                baseline = middle + (number - (len(lines) - 1) / 2) * (size + 1)
                self.write_fitted(line, baseline, (size, size - 1, size - 2), ink, weight=weight)

    def _wrap_words(self, words: list[str], size: float) -> list[str]:
        most_lines = min(_MOST_LINES, (self.height - 2 * MARGIN) // (_LEADING * size))
        lines = words[:1]
        for word in words[1:]:
            if len(lines) == most_lines or self._all_fit([f"{lines[-1]} {word}"], size):
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return lines

    def _all_fit(self, lines: Sequence[str], size: float) -> bool:
        return all(self.measure(line, size) <= self.width - 2 * MARGIN for line in lines)


@lru_cache(maxsize=128)
def _smooth_mask(shape: Disc | Stroke, unit: float) -> tuple[Image.Image, tuple[int, int]]:
    """Return an antialiased mask of a shape, and the pixel of its top left corner."""
    points, reach = (
        ([(shape.x, shape.y)], shape.radius) if isinstance(shape, Disc) else (shape.points, shape.width)
    )
    xs, ys = zip(*points, strict=True)
    left, top = (math.floor((min(each) - reach) * unit) for each in (xs, ys))
    right, bottom = (math.ceil((max(each) + reach) * unit) + 1 for each in (xs, ys))
    large = Image.new("L", ((right - left) * _OVERSAMPLE, (bottom - top) * _OVERSAMPLE))
    pen = ImageDraw.Draw(large)
    placed = [((x * unit - left) * _OVERSAMPLE, (y * unit - top) * _OVERSAMPLE) for x, y in points]
    reach *= unit * _OVERSAMPLE
    if isinstance(shape, Disc):
        x, y = placed[0]
        pen.pieslice(
            (x - reach, y - reach, x + reach - 1, y + reach - 1), -90, -90 + 3.6 * shape.percent, 255
        )
    elif shape.width:
        pen.line(placed, 255, round(reach), joint="curve")
    else:
        pen.polygon(placed, 255)
    return large.reduce(_OVERSAMPLE), (left, top)
