"""Reads a key's picture as an eye would."""

import colorsys
import math
from collections import Counter

from PIL import ImageChops

from ringdeck.draw.painter import Painter
from ringdeck.draw.typeface import bundled
from ringdeck.model.devices import Shape

# Where a ring can be on a key of 72 units, as (middle, radius): below one or two lines of name,
# and above a caption, a host or neither.
RINGS = [
    ((top + bottom) / 2, (bottom - top) / 2 - (0.5 if bottom == 60 else 2))
    for top in (17, 22)
    for bottom in (72, 63, 60)
]


def _circle(key, middle, radius, points=100):
    unit = key.height / 72
    angles = ((point + 0.5) / points * math.tau for point in range(points))
    return [
        key.getpixel(
            (int(key.width / 2 + unit * radius * math.sin(a)), int(unit * (middle - radius * math.cos(a))))
        )
        for a in angles
    ]


def ring_of(key):
    """Its middle and radius: where there is a lit circle with a dark one just inside."""

    def likeness(ring):
        middle, radius = ring
        lit = sum(max(colour) > 35 for colour in _circle(key, middle, 0.885 * radius, 25))
        return lit + sum(max(colour) < 35 for colour in _circle(key, middle, 0.69 * radius, 25))

    return max(RINGS, key=likeness)


def ring_samples(key):
    """The colour in the middle of the ring, at each percent clockwise from the top."""
    middle, radius = ring_of(key)
    return _circle(key, middle, 0.885 * radius)


def hue_of(colour):
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in colour))
    if saturation < 0.35 or value < 0.45:
        return None
    return "red" if hue < 0.05 or hue > 0.95 else "amber" if hue < 0.2 else "green" if hue < 0.5 else "blue"


def arc(key):
    """The colour of the arc, and the percentage at which it ends."""
    hues = [hue_of(colour) for colour in ring_samples(key)]
    coloured = [percent for percent, hue in enumerate(hues, 1) if hue]
    return (Counter(filter(None, hues)).most_common(1)[0][0], coloured[-1]) if coloured else (None, 0)


def has_arc(deck, key, colour, percent):
    if (image := deck.keys.get(key)) is None:
        return False
    seen_colour, seen_percent = arc(image)
    return seen_colour == colour and abs(seen_percent - percent) <= 1


def is_black(image):
    return image is not None and image.convert("L").getextrema()[1] < 8


def alike(one, other, tolerance=48):
    """But for the noise of JPEG."""
    difference = ImageChops.difference(one.convert("L"), other.convert("L"))
    return one.size == other.size and difference.getextrema()[1] <= tolerance


def shows(deck, key, face):
    image = deck.keys.get(key)
    return image is not None and alike(image, Painter(Shape.KEY, image.size, bundled()).paint(face))
