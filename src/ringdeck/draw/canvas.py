"""An image whose shapes are smooth and whose text is measured to fit."""

import contextlib
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw

from ringdeck.board.names import shorten
from ringdeck.draw.palette import BLACK, Colour
from ringdeck.draw.typeface import BOLD, Font, Typeface

# Pillow draws shapes without antialiasing, so they are drawn larger and shrunk.
OVERSAMPLE = 4
# The rim of a physical key hides its outermost pixels.
MARGIN = 3


class Canvas:
    """Lengths are in units of `unit` pixels, so one layout serves every key size."""

    def __init__(
        self, size: tuple[int, int], unit: float, typeface: Typeface, ground: Colour = BLACK
    ) -> None:
        self.image = Image.new("RGB", size, ground)
        self.unit, self.typeface = unit, typeface
        self.width, self.height = size[0] / unit, size[1] / unit

    def fill(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        u = self.unit
        self.image.paste(colour, (round(left * u), round(top * u), round(right * u), round(bottom * u)))

    @contextlib.contextmanager
    def shapes(self) -> Iterator[tuple[ImageDraw.ImageDraw, float]]:
        """A pen, and its pixels per unit."""
        size = self.image.width * OVERSAMPLE, self.image.height * OVERSAMPLE
        large = self.image.resize(size, Image.Resampling.NEAREST)
        yield ImageDraw.Draw(large), self.unit * OVERSAMPLE
        self.image = large.reduce(OVERSAMPLE)

    def font(self, size: float, weight: int = BOLD) -> Font:
        return self.typeface.font(round(size * self.unit), weight)

    def measure(self, text: str, font: Font) -> float:
        return font.getlength(text) / self.unit

    def write(self, x: float, baseline: float, text: str, font: Font, ink: Colour, align: str = "m") -> None:
        at = round(x * self.unit), round(baseline * self.unit)
        ImageDraw.Draw(self.image).text(at, text, ink, font, anchor=f"{align}s")

    def line(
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
        """At the first size that fits, else shortened at the last."""
        left, right = between or (MARGIN, self.width - MARGIN)
        text = self.typeface.spell(text)
        fonts = [self.font(size, weight) for size in sizes]
        font = next((font for font in fonts if self.measure(text, font) <= right - left), fonts[-1])
        text = shorten(text, lambda short: self.measure(short, font) <= right - left)
        self.write({"l": left, "m": (left + right) / 2, "r": right}[align], baseline, text, font, ink, align)

    def paragraph(self, text: str, sizes: Sequence[float], ink: Colour) -> None:
        """Centred, on up to three lines, at the first size that breaks no word."""
        words = self.typeface.spell(text).split()
        room = self.width - 2 * MARGIN
        for size in sizes:
            font, lines = self.font(size), words[:1]
            for word in words[1:]:
                if len(lines) == 3 or self.measure(f"{lines[-1]} {word}", font) <= room:
                    lines[-1] += f" {word}"
                else:
                    lines.append(word)
            if all(self.measure(line, font) <= room for line in lines):
                break
        for number, line in enumerate(lines):
            middle = self.height / 2 + (number - (len(lines) - 1) / 2) * 1.15 * size
            self.line(line, middle + 0.33 * size, [size], ink)
