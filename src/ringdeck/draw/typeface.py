"""The font: which letters it has, and how large they come out."""

import contextlib
import io
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

import fontpkg_roboto_condensed
from PIL import Image, ImageDraw, ImageFont

from ringdeck.base.errors import reason
from ringdeck.base.files import MB, read_small
from ringdeck.base.text import plain
from ringdeck.config.file import ConfigError
from ringdeck.config.values import Config

BOLD = 640
REGULAR = 480
_BUNDLED = Path(fontpkg_roboto_condensed.ROOT, "files", "RobotoCondensed[wght].ttf")
# For the Chinese, Japanese and Korean that it lacks: where Debian, Arch, Fedora, macOS and Windows have one.
_EAST_ASIAN = (
    "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/noto-cjk/NotoSansCJK-Regular.ttc",
    "/usr/share/fonts/google-noto-sans-cjk-fonts/NotoSansCJK-Regular.ttc",
    "/System/Library/Fonts/Supplemental/Arial Unicode.ttf",
    "C:/Windows/Fonts/msyh.ttc",
)
_LARGEST_FONT = 64 * MB
# Pillow copies the whole font for each size, so only this much of them is kept.
_ROOM_FOR_SIZES = 8 * MB
_LONGEST_TEXT = 300
_NO_SUCH_LETTER = "\U0010fffd"

Font = ImageFont.FreeTypeFont


class Typeface:
    """A font. Any but the system's is held in memory: FreeType dies if a mapped file is overwritten."""

    def __init__(self, content: bytes | Path, *, has_weights: bool = False) -> None:
        """Load a font from its bytes or its file, and raise OSError if that is anything else."""
        self._content = content
        self._has_weights = has_weights
        copied = len(content) + 1 if isinstance(content, bytes) else MB
        self.font = lru_cache(maxsize=max(3, _ROOM_FOR_SIZES // copied))(self._load_font)
        self.length = lru_cache(maxsize=4096)(self._measure_length)
        self.render = lru_cache(maxsize=256)(self._render_text)
        self.has = lru_cache(maxsize=4096)(self._has_glyph)
        self._empty_box = self._pixels_of_letter(_NO_SUCH_LETTER)

    def _load_font(self, size: int, weight: int, /) -> Font:
        source = io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content
        font = Font(source, size, layout_engine=ImageFont.Layout.BASIC)
        if self._has_weights:
            font.set_variation_by_axes([weight])
        return font

    def _measure_length(self, text: str, size: int, weight: int, /) -> float:
        return self.font(size, weight).getlength(text)

    def _render_text(self, text: str, size: int, weight: int, align: str, /) -> tuple[Image.Image, int, int]:
        """Return a mask of the text, and its top left corner as seen from its anchor on the baseline."""
        font = self.font(size, weight)
        left, top, right, bottom = map(int, font.getbbox(text, anchor=f"{align}s"))
        mask = Image.new("L", (right - left, bottom - top))
        ImageDraw.Draw(mask).text((-left, -top), text, 255, font, anchor=f"{align}s")
        return mask, left, top

    def _pixels_of_letter(self, letter: str) -> bytes:
        return bytes(self.font(15, BOLD).getmask(letter))

    def _has_glyph(self, letter: str) -> bool:
        shape = self._pixels_of_letter(letter)
        return letter == " " or (any(shape) and shape != self._empty_box)

    def spell(self, text: str) -> str:
        """Return the text as one inert line, with the letters that the font lacks transliterated."""
        text = unicodedata.normalize("NFC", plain(text[:_LONGEST_TEXT]))
        # Marks that compose with nothing would pile up beyond the line.
        letters = (letter for letter in text if not unicodedata.category(letter).startswith("M"))
        return "".join(letter if self.has(letter) else _transliterated(letter) for letter in letters)


def _transliterated(letter: str) -> str:
    from anyascii import anyascii  # most names never need it

    return anyascii(letter).strip(":") or "?"


@cache
def bundled() -> Typeface:
    """Return the typeface that comes with ringdeck."""
    return Typeface(_BUNDLED.read_bytes(), has_weights=True)


@cache
def _east_asian() -> Typeface:
    for path in _EAST_ASIAN:
        with contextlib.suppress(OSError):
            return Typeface(Path(path))
    return bundled()


def view_typeface(text: str) -> Typeface:
    """Return the font for a letter of a view. The user's could be anything, and a view must be legible."""
    return _east_asian() if text and unicodedata.east_asian_width(text[0]) in ("W", "F") else bundled()


def typeface_for(config: Config) -> Typeface:
    if config.font is None:
        return bundled()
    try:
        return _users_typeface(read_small(config.font, _LARGEST_FONT))
    except OSError as error:
        raise ConfigError(config.path, f"font: {config.font} is not a font ({reason(error)})") from error


_users_typeface = lru_cache(maxsize=1)(Typeface)
