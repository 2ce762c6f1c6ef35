"""JSON from outside, as typed values. An error never quotes the content."""

import codecs
import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

# JavaScript cuts strings through the middle of an emoji and writes the half, which msgspec refuses.
_ESCAPES = rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."


def decode(content: bytes, shape: type[T], strict: bool = True) -> T:
    """Decode JSON into a typed value, or raise a ValueError that quotes none of the content."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=shape, strict=strict)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        mended = re.sub(_ESCAPES, lambda escape: escape[1] or rb"\ufffd", content)
        if mended == content:
            raise ValueError(str(error)) from None  # the error itself may hold the content
    return decode(mended, shape, strict)
