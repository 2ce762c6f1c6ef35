"""A canvas is an image whose shapes are smooth and whose text is measured to fit."""

import contextlib
import math
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw

from ringdeck.board.fitting import shorten
from ringdeck.draw.palette import BLACK, Colour
from ringdeck.draw.typeface import BOLD, Typeface

# Keys are laid out on a square of this many units.
KEY_UNITS = 72
# The rim of a physical key hides its outermost pixels.
MARGIN = 3
# Pillow draws shapes without antialiasing, so they are drawn larger and shrunk.
_OVERSAMPLE = 4
_MOST_LINES = 4
_LEADING = 1.15  # of the font size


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

    @contextlib.contextmanager
    def shapes(
        self, x: float, y: float, reach: float
    ) -> Iterator[tuple[ImageDraw.ImageDraw, float, tuple[float, float]]]:
        """Yield a pen for smooth shapes near a point, its pixels per unit, and where it has that point.

        No more is enlarged: a whole key, enlarged for each shape, makes the heap creep.
        """
        u = self.unit
        left, top = math.floor((x - reach) * u), math.floor((y - reach) * u)
        part = self.image.crop((left, top, math.ceil((x + reach) * u), math.ceil((y + reach) * u)))
        large = part.resize((part.width * _OVERSAMPLE, part.height * _OVERSAMPLE), Image.Resampling.NEAREST)
        yield ImageDraw.Draw(large), u * _OVERSAMPLE, (x - left / u, y - top / u)
        self.image.paste(large.reduce(_OVERSAMPLE), (left, top))

    def measure(self, text: str, size: float, weight: int = BOLD) -> float:
        """Return the width of a text."""
        return self.typeface.length(text, round(size * self.unit), weight) / self.unit

    def digit_height(self, size: float) -> float:
        return -self.typeface.font(round(size * self.unit), BOLD).getbbox("0", anchor="ls")[1] / self.unit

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
        at = round(x * self.unit), round(baseline * self.unit)
        font = self.typeface.font(round(size * self.unit), weight)
        ImageDraw.Draw(self.image).text(at, text, ink, font, anchor=f"{align}s")

    def largest_fitting_size(self, lines: Sequence[str], sizes: Sequence[float]) -> float:
        """Return the first of the font sizes at which every line fits, else the last."""
        return next((size for size in sizes if self._all_fit(lines, size)), sizes[-1])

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
