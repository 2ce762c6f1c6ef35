"""Which app started the plugin, and the note of it that `doctor` reads."""

import logging
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import reason
from ringdeck.base.files import read_small, state_folder, write_atomically

log = logging.getLogger(__name__)


class _Application(Struct, frozen=True):
    platform: str


class _Info(Struct, frozen=True, rename="camel"):
    application: _Application
    device_pixel_ratio: float


class Connection(Struct, frozen=True):
    at: float  # in Unix seconds
    to_elgato: bool


def is_plainly_elgato(plugin_id: str, info_json: str) -> bool:
    """OpenDeck claims one of Elgato's versions, but gives a ratio of 0, and the folder's name as the id."""
    try:
        info = decode(info_json.encode(errors="replace"), _Info)
    except ValueError:
        return False
    return (
        info.application.platform in ("mac", "windows")
        and info.device_pixel_ratio > 0
        and not plugin_id.lower().endswith(".sdplugin")
    )


def note_connection(to_elgato: bool) -> None:
    try:
        write_atomically(_note_path(), msgspec.json.encode(Connection(time.time(), to_elgato)))
    except OSError as error:
        log.warning("Cannot write %s: %s.", _note_path(), reason(error))


def last_connection() -> Connection | None:
    try:
        return decode(read_small(_note_path()), Connection)
    except (OSError, ValueError):
        return None


def _note_path() -> Path:
    return state_folder() / "plugin-connection.json"
