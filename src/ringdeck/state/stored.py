"""The JSON files in the state folder. One of a later format is neither read nor replaced."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ringdeck.base.files import read_small, write_atomically

FORMAT = 1
# What reading JSON of the wrong shape can raise.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def read_stored(path: Path) -> dict[str, Any]:
    """Return a file's fields. One that is absent, damaged or of another format has none."""
    fields = _fields_of(path)
    return fields if fields.get("format") == FORMAT else {}


def write_stored(path: Path, fields: Mapping[str, object]) -> None:
    """Replace a file unless a later release has written it, or raise OSError."""
    found = _fields_of(path).get("format")
    if not (isinstance(found, int) and found > FORMAT):
        write_atomically(path, json.dumps({"format": FORMAT, **fields}).encode())


def _fields_of(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_small(path)))
    except (OSError, *MALFORMED):
        return {}
