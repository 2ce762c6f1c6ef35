"""Claude's models: their ids, and their windows from models.json or as `calibrate` has measured them."""

import pkgutil
import re
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.reading import WindowSource

MARKER = "[1m]"
SENTINELS = ("<synthetic>", "-", "")

# All that a provider may add after an id: a date, a revision, a Vertex version.
_SUFFIX = r"(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:@.*)?"
_CLAUDE_ID = re.compile(rf"(?:.*[^a-z0-9])?(claude-[a-z0-9.-]+?){_SUFFIX}")
_ONLY_SUFFIX = re.compile(_SUFFIX)

Size = Annotated[int, Meta(gt=0, le=MAX_TOKENS)]


def is_marked(model: str) -> bool:
    """Say whether a model id ends in the `[1m]` marker."""
    return model.lower().endswith(MARKER)


def unmarked(model: str) -> str:
    """Return a model id in lower case, without its `[1m]` marker."""
    return model.strip().lower().removesuffix(MARKER)


def matches_id(model: str, known_id: str) -> bool:
    """Say whether `model` is `known_id` as a whole: `claude-opus-5-9` is not `claude-opus-5`."""
    before, found, after = unmarked(model).rpartition(known_id)
    return bool(found) and not before[-1:].isalnum() and bool(_ONLY_SUFFIX.fullmatch(after))


def claude_id(model: str) -> str | None:
    """Return a Claude model's id without its provider's wrapping, or None for another vendor's model."""
    match = None if hides_its_model(model) else _CLAUDE_ID.fullmatch(unmarked(model))
    return match[1] if match else None


def hides_its_model(model: str) -> bool:
    """Say whether an id is a Bedrock application inference profile, which does not name its model."""
    return ":application-inference-profile/" in model


def same_model(model: str, other: str) -> bool:
    """Say whether two ids name one model, whatever their markers and their providers' wrapping."""
    return (claude_id(model) or unmarked(model)) == (claude_id(other) or unmarked(other))


def display_name(model: str) -> str:
    """Return a model's name as Claude Code writes it: `Opus 5.6` for `claude-opus-5-6`."""
    words = (claude_id(model) or "").split("-")[1:]
    numbers = [word for word in words if word.isdigit()]
    family = " ".join(word.title() for word in words if not word.isdigit())
    return f"{family} {'.'.join(numbers).removesuffix('.0')}".strip() or model


def release(version: str | None) -> tuple[int, ...]:
    """Return the first version in a text, as numbers to compare. An unknown one is older than any other."""
    match = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", version or "")
    return tuple(map(int, match.groups())) if match else ()


class Row(Struct, frozen=True, omit_defaults=True):
    """The windows of one model. Its field names, and those of `Table`, are the keys of calibrated.json."""

    id: Annotated[str, Meta(min_length=1)]
    window: Size
    # The auto-compact window with no switch set. None: it could not be measured.
    auto_window: Size | Literal["whole"] | None
    # Whether it compacts with no switch set.
    compacts: bool
    # Whether people run a [1m] variant of it, so that an unrecorded marker leaves the window in doubt.
    has_1m: bool = False
    # Claude Code does not know the id, and assumes this window.
    assumed: bool = False
    verified_on: str | None = None


class Table(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The windows of many models, and the aliases for some."""

    format: Literal[1]
    verified_on: str
    aliases: dict[str, str] = {}
    models: tuple[Row, ...]

    def row_for(self, model: str) -> Row | None:
        model = self.aliases.get(unmarked(model), model)
        return next((row for row in self.models if matches_id(model, row.id)), None)


@cache
def built_in_table() -> Table:
    return json.decode(pkgutil.get_data("ringdeck.gauge", "models.json") or b"", type=Table)


def look_up(model: str, calibrated: Table | None) -> tuple[Row, WindowSource] | None:
    """Return a model's row and its source. A calibrated one wins over an older built-in one."""
    table = built_in_table()
    known = table.row_for(model)
    measured = calibrated.row_for(table.aliases.get(unmarked(model), model)) if calibrated else None
    if measured and (
        known is None
        or (measured.auto_window is not None and release(measured.verified_on) >= release(table.verified_on))
    ):
        return measured, WindowSource.CALIBRATED
    return (known, WindowSource.MODEL_TABLE) if known else None
