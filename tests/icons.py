"""This draws the pictures that the app shows of the plugin, on a square of 100 units."""

import io
import math
from collections.abc import Callable

from PIL import Image, ImageDraw

from ringdeck.draw.palette import ARCS, BLACK, DIM, TRACK, WHITE, Colour
from ringdeck.model.faces import Tone
from ringdeck.surfaces.plugin import manifest

_SCALE = 12  # pixels to a unit: Pillow draws without antialiasing, so icons are drawn large and shrunk
_FAINT_WHITE = (*WHITE, 90)
_NIGHT: Colour = (18, 20, 24)
_CLEAR = (*WHITE, 0)

Ink = tuple[int, ...]


class _IconCanvas:
    def __init__(self, ground: Ink, zoom: float = 1) -> None:
        self.image = Image.new("RGBA", (100 * _SCALE, 100 * _SCALE), ground)
        self._pen = ImageDraw.Draw(self.image)
        self._zoom = zoom

    def stroke(self, points: list[tuple[float, float]], width: float, ink: Ink) -> None:
        """Draw a line through the points, with round ends and corners."""
        pixels = [(self._unit_to_pixel(x), self._unit_to_pixel(y)) for x, y in points]
        radius = width * self._zoom * _SCALE / 2
        self._pen.line(pixels, ink, round(2 * radius))
        for pixel in pixels:
            self._pen.circle(pixel, radius, ink)

    def arc(self, percent: int, width: float, ink: Ink) -> None:
        """Draw that share of a circle, clockwise from the top."""
        angles = (step / 400 * math.tau for step in range(4 * percent + 1))
        self.stroke([(50 + 38 * math.sin(angle), 50 - 38 * math.cos(angle)) for angle in angles], width, ink)

    def _unit_to_pixel(self, unit: float) -> float:
        return (50 + (unit - 50) * self._zoom) * _SCALE


def _draw_ring(canvas: _IconCanvas, ink: Ink, track: Ink) -> None:
    canvas.arc(100, 15, track)
    canvas.arc(68, 15, ink)


def _draw_arrow(canvas: _IconCanvas, ink: Ink, track: Ink) -> None:
    canvas.arc(100, 10, track)
    canvas.stroke([(32, 50), (66, 50)], 10, ink)
    canvas.stroke([(52, 34), (68, 50), (52, 66)], 10, ink)


def _draw_bars(canvas: _IconCanvas, ink: Ink, track: Ink) -> None:
    for y, end in ((32.5, 64), (67.5, 38)):
        canvas.stroke([(15, y), (85, y)], 20, track)
        canvas.stroke([(15, y), (end, y)], 20, ink)


_Glyph = Callable[[_IconCanvas, Ink, Ink], None]
_GLYPHS: dict[manifest.PluginAction, _Glyph] = {
    manifest.SESSION: _draw_ring,
    manifest.NEXT: _draw_arrow,
    manifest.USAGE: _draw_bars,
}


def icon_files() -> dict[str, bytes]:
    """Return each icon's PNG by its name in the plugin's folder, at the sizes that Elgato asks for."""
    files = _pngs_at_1x_and_2x(manifest.PLUGIN_ICON, _draw_logo(), 256)
    files |= _pngs_at_1x_and_2x(manifest.CATEGORY_ICON, _draw_white_icon(_draw_ring), 28)
    for action, glyph in _GLYPHS.items():
        files |= _pngs_at_1x_and_2x(action.list_icon, _draw_white_icon(glyph), 20)
        files |= _pngs_at_1x_and_2x(action.resting_image, _draw_resting_key(action), 72)
    return files


def _draw_logo() -> _IconCanvas:
    canvas = _IconCanvas(_NIGHT, zoom=0.78)
    _draw_ring(canvas, ARCS[Tone.CALM], TRACK)
    canvas.stroke([(35, 39), (46, 50), (35, 61)], 6, WHITE)
    canvas.stroke([(54, 61), (66, 61)], 6, WHITE)
    return canvas


def _draw_white_icon(glyph: _Glyph) -> _IconCanvas:
    canvas = _IconCanvas(_CLEAR)
    glyph(canvas, WHITE, _FAINT_WHITE)
    return canvas


def _draw_resting_key(action: manifest.PluginAction) -> _IconCanvas:
    """Draw the empty gauge that a key shows while ringdeck does not run."""
    canvas = _IconCanvas(BLACK, zoom=0.7)
    _GLYPHS[action](canvas, DIM if action is manifest.NEXT else TRACK, TRACK)
    return canvas


def _pngs_at_1x_and_2x(name: str, canvas: _IconCanvas, side: int) -> dict[str, bytes]:
    return {f"{name}.png": _encode_png(canvas, side), f"{name}@2x.png": _encode_png(canvas, 2 * side)}


def _encode_png(canvas: _IconCanvas, side: int) -> bytes:
    file = io.BytesIO()
    canvas.image.resize((side, side), Image.Resampling.BOX).save(file, "PNG")
    return file.getvalue()
