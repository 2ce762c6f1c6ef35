"""calibrated.json holds the models that `ringdeck calibrate` has measured, in the built-in table's format."""

from functools import partial

import msgspec

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.files import state_folder, write_or_explain
from ringdeck.base.watched import CachedFile
from ringdeck.gauge.models import Row, Table


def calibrated_table() -> CachedFile[Table]:
    """Open the file of measured models, which can be read again when it changes."""
    return CachedFile(state_folder() / "calibrated.json", partial(decode, shape=Table))


def save_calibrated_row(row: Row) -> None:
    file = calibrated_table()
    if file.error:
        raise UserError(f"cannot read {file.path}: {file.error}. Move it away and calibrate again.")
    others = [other for other in file.value.models if other.id != row.id] if file.value else []
    table = Table(format=1, verified_on=row.verified_on or "", models=(*others, row))
    write_or_explain(file.path, msgspec.json.format(msgspec.json.encode(table)) + b"\n")
