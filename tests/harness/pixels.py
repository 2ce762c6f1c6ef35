"""Reads a key's picture as an eye would."""

import colorsys
import math
from collections import Counter

from PIL import ImageChops

from ringdeck.draw.keys import KeyPainter
from ringdeck.draw.typeface import Typeface

_TYPEFACE = Typeface()


def ring_samples(key, remote=False):
    """The colour in the middle of the ring, at each percent clockwise from the top."""
    unit = key.height / 72
    y, radius = (40 * unit, 18.2 * unit) if remote else (44.5 * unit, 22.6 * unit)
    angles = ((percent + 0.5) / 100 * math.tau for percent in range(100))
    return [
        key.getpixel((int(key.width / 2 + radius * math.sin(a)), int(y - radius * math.cos(a))))
        for a in angles
    ]


def hue_of(colour):
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in colour))
    if saturation < 0.35 or value < 0.45:
        return None
    return "red" if hue < 0.05 or hue > 0.95 else "amber" if hue < 0.2 else "green" if hue < 0.5 else "blue"


def arc(key, remote=False):
    """The colour of the arc, and the percentage at which it ends."""
    hues = [hue_of(colour) for colour in ring_samples(key, remote)]
    coloured = [percent for percent, hue in enumerate(hues, 1) if hue]
    return (Counter(filter(None, hues)).most_common(1)[0][0], coloured[-1]) if coloured else (None, 0)


def has_arc(deck, key, colour, percent, remote=False):
    if (image := deck.keys.get(key)) is None:
        return False
    seen_colour, seen_percent = arc(image, remote)
    return seen_colour == colour and abs(seen_percent - percent) <= 1


def is_black(image):
    return image is not None and image.convert("L").getextrema()[1] < 8


def alike(one, other, tolerance=48):
    """But for the noise of JPEG."""
    difference = ImageChops.difference(one.convert("L"), other.convert("L"))
    return one.size == other.size and difference.getextrema()[1] <= tolerance


def shows(deck, key, face):
    image = deck.keys.get(key)
    return image is not None and alike(image, KeyPainter(image.size, _TYPEFACE).paint(face))
