"""The font: which letters it has, and how large they come out."""

import contextlib
import unicodedata
from functools import lru_cache
from pathlib import Path

import fontpkg_roboto_condensed
from PIL import ImageFont

from ringdeck.base.text import plain
from ringdeck.config.file import ConfigError
from ringdeck.config.values import Config

_BUNDLED = Path(fontpkg_roboto_condensed.ROOT, "files", "RobotoCondensed[wght].ttf")
_LONGEST_TEXT = 300
_NO_SUCH_LETTER = "\U0010fffd"
BOLD, REGULAR = 640, 480

Font = ImageFont.FreeTypeFont


class Typeface:
    def __init__(self, path: Path = _BUNDLED) -> None:
        self._path = path
        Font(path)  # raises OSError for anything but a font
        self.font = lru_cache(maxsize=None)(self._font)
        self._has = lru_cache(maxsize=4096)(self._has_glyph)
        self._empty_box = self._shape(_NO_SUCH_LETTER)

    def _font(self, size: int, weight: int = BOLD) -> Font:
        if self._path != _BUNDLED:
            # Each size opens the file again, and it may have been moved since.
            with contextlib.suppress(OSError):
                return Font(self._path, size, layout_engine=ImageFont.Layout.BASIC)
        font = Font(_BUNDLED, size, layout_engine=ImageFont.Layout.BASIC)
        font.set_variation_by_axes([weight])
        return font

    def _shape(self, letter: str) -> bytes:
        return bytes(self.font(16).getmask(letter))

    def _has_glyph(self, letter: str) -> bool:
        return letter == " " or self._shape(letter) != self._empty_box

    def spell(self, text: str) -> str:
        """One inert line, with the letters that the font lacks transliterated."""
        text = unicodedata.normalize("NFC", plain(text[:_LONGEST_TEXT]))
        # Marks that compose with nothing would pile up beyond the line.
        letters = (letter for letter in text if not unicodedata.category(letter).startswith("M"))
        return "".join(letter if self._has(letter) else _transliterated(letter) for letter in letters)


def _transliterated(letter: str) -> str:
    from anyascii import anyascii  # most names never need it

    return anyascii(letter).strip(":") or "?"


def typeface_for(config: Config) -> Typeface:
    try:
        return _typeface(config.font or _BUNDLED)
    except OSError as error:
        raise ConfigError(config.path, f"font: {config.font} is not a font ({error})") from None


_typeface = lru_cache(maxsize=2)(Typeface)
