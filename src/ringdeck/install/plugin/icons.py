"""The pictures that the app shows of the plugin. Shapes are laid out on a square of 100 units."""

import io
import math
from collections.abc import Callable

from PIL import Image, ImageDraw

from ringdeck.board.faces import Tone
from ringdeck.draw.palette import ARCS, BLACK, DIM, TRACK, WHITE, Colour
from ringdeck.surfaces.plugin import manifest

_SCALE = 12  # pixels to a unit: Pillow draws without antialiasing, so icons are drawn large and shrunk
_FAINT_WHITE = (*WHITE, 90)
_NIGHT: Colour = (18, 20, 24)
_CLEAR = (*WHITE, 0)

Ink = tuple[int, ...]


class _Sketch:
    def __init__(self, ground: Ink, zoom: float = 1) -> None:
        self.image = Image.new("RGBA", (100 * _SCALE, 100 * _SCALE), ground)
        self._pen = ImageDraw.Draw(self.image)
        self._zoom = zoom

    def stroke(self, points: list[tuple[float, float]], width: float, ink: Ink) -> None:
        """With round ends and corners."""
        pixels = [(self._pixel(x), self._pixel(y)) for x, y in points]
        radius = width * self._zoom * _SCALE / 2
        self._pen.line(pixels, ink, round(2 * radius))
        for pixel in pixels:
            self._pen.circle(pixel, radius, ink)

    def arc(self, percent: int, width: float, ink: Ink) -> None:
        angles = (step / 400 * math.tau for step in range(4 * percent + 1))
        self.stroke([(50 + 38 * math.sin(angle), 50 - 38 * math.cos(angle)) for angle in angles], width, ink)

    def _pixel(self, unit: float) -> float:
        return (50 + (unit - 50) * self._zoom) * _SCALE


def _ring(sketch: _Sketch, ink: Ink, track: Ink) -> None:
    sketch.arc(100, 15, track)
    sketch.arc(68, 15, ink)


def _arrow(sketch: _Sketch, ink: Ink, track: Ink) -> None:
    sketch.arc(100, 10, track)
    sketch.stroke([(32, 50), (66, 50)], 10, ink)
    sketch.stroke([(52, 34), (68, 50), (52, 66)], 10, ink)


def _bars(sketch: _Sketch, ink: Ink, track: Ink) -> None:
    for y, end in ((32.5, 64), (67.5, 38)):
        sketch.stroke([(15, y), (85, y)], 20, track)
        sketch.stroke([(15, y), (end, y)], 20, ink)


_Glyph = Callable[[_Sketch, Ink, Ink], None]
_GLYPHS: dict[manifest.PluginAction, _Glyph] = {
    manifest.SESSION: _ring,
    manifest.NEXT: _arrow,
    manifest.USAGE: _bars,
}


def icon_files() -> dict[str, bytes]:
    """By name in the plugin's folder, at the sizes that Elgato asks for."""
    files = _at_both_sizes(manifest.PLUGIN_ICON, _logo(), 256)
    files |= _at_both_sizes(manifest.CATEGORY_ICON, _white(_ring), 28)
    for action, glyph in _GLYPHS.items():
        files |= _at_both_sizes(action.list_icon, _white(glyph), 20)
        files |= _at_both_sizes(action.resting_image, _resting(action), 72)
    return files


def _logo() -> _Sketch:
    sketch = _Sketch(_NIGHT, zoom=0.78)
    _ring(sketch, ARCS[Tone.CALM], TRACK)
    sketch.stroke([(35, 39), (46, 50), (35, 61)], 6, WHITE)
    sketch.stroke([(54, 61), (66, 61)], 6, WHITE)
    return sketch


def _white(glyph: _Glyph) -> _Sketch:
    sketch = _Sketch(_CLEAR)
    glyph(sketch, WHITE, _FAINT_WHITE)
    return sketch


def _resting(action: manifest.PluginAction) -> _Sketch:
    """It shows when ringdeck does not run, so a gauge is drawn with nothing in it."""
    sketch = _Sketch(BLACK, zoom=0.7)
    _GLYPHS[action](sketch, DIM if action is manifest.NEXT else TRACK, TRACK)
    return sketch


def _at_both_sizes(name: str, sketch: _Sketch, side: int) -> dict[str, bytes]:
    return {f"{name}.png": _png(sketch, side), f"{name}@2x.png": _png(sketch, 2 * side)}


def _png(sketch: _Sketch, side: int) -> bytes:
    file = io.BytesIO()
    sketch.image.resize((side, side), Image.Resampling.BOX).save(file, "PNG")
    return file.getvalue()
