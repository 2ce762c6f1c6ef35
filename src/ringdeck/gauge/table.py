"""This knows the windows of models: those in models.json, and those that `calibrate` has measured."""

import pkgutil
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from ringdeck.gauge.ids import matches_id, release, unmarked
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.reading import WindowSource

Size = Annotated[int, Meta(gt=0, le=MAX_TOKENS)]


class Row(Struct, frozen=True, omit_defaults=True):
    """Holds the windows of one model."""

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
    """Holds the windows of many models, and the aliases for some."""

    format: Literal[1]
    verified_on: str
    aliases: dict[str, str] = {}
    models: tuple[Row, ...]

    def row_for(self, model: str) -> Row | None:
        model = self.aliases.get(unmarked(model), model)
        return next((row for row in self.models if matches_id(model, row.id)), None)


@cache
def built_in() -> Table:
    """Return the table of models that ships with ringdeck."""
    return json.decode(pkgutil.get_data("ringdeck.gauge", "models.json") or b"", type=Table)


def look_up(model: str, calibrated: Table | None) -> tuple[Row, WindowSource] | None:
    """Return a model's row and its source. A calibrated one wins over an older built-in one."""
    table = built_in()
    known = table.row_for(model)
    measured = calibrated.row_for(table.aliases.get(unmarked(model), model)) if calibrated else None
    if measured and (
        known is None
        or (measured.auto_window is not None and release(measured.verified_on) >= release(table.verified_on))
    ):
        return measured, WindowSource.CALIBRATED
    return (known, WindowSource.MODEL_TABLE) if known else None
