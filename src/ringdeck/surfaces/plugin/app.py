"""The app that started the plugin: the connection to it, and a record for `doctor` of which app it is."""

import contextlib
import json
import logging
import socket
import time
from pathlib import Path

import msgspec
from msgspec import Struct, field
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, state_folder
from ringdeck.state.stored import write_stored

_LOOPBACK = "127.0.0.1"
_OPEN_TIMEOUT = 10.0

log = logging.getLogger(__name__)


def open_connection(port: int, register_event: str, plugin_id: str) -> ClientConnection:
    """Connect to the app, and register the plugin with it. The surface closes the connection."""
    try:
        # With a socket of our own, neither a proxy variable nor a redirect can lead anywhere else.
        loopback = socket.create_connection((_LOOPBACK, port), _OPEN_TIMEOUT)
        loopback.settimeout(None)
        opening = connect(
            f"ws://{_LOOPBACK}:{port}",
            sock=loopback,
            proxy=None,
            compression=None,
            open_timeout=_OPEN_TIMEOUT,
            close_timeout=1,
            ping_interval=None,  # Elgato's own SDK never pings, so the app may never answer
            max_size=None,  # a limit here would close the connection; the surface drops what is too large
        )
        connection = contextlib.ExitStack().enter_context(opening)
        connection.send(json.dumps({"event": register_event, "uuid": plugin_id}))
    except (OSError, ValueError, WebSocketException) as error:
        raise UserError(f"cannot connect to the app on port {port}: {reason(error)}.") from error
    return connection


class _AppDescription(Struct, frozen=True):
    platform: str


class _AppInfo(Struct, frozen=True, rename="camel"):
    application: _AppDescription
    device_pixel_ratio: float


class ConnectionRecord(Struct, frozen=True):
    at: float = field(name="at")  # in Unix seconds
    to_elgato: bool = field(name="to_elgato")


def is_plainly_elgato(plugin_id: str, info_json: str) -> bool:
    """Tell whether the app is surely Elgato's, and not OpenDeck."""
    # OpenDeck claims one of Elgato's versions, but gives a ratio of 0, and the folder's name as the id.
    try:
        info = decode(info_json.encode(errors="replace"), _AppInfo)
    except ValueError:
        return False
    return (
        info.application.platform in ("mac", "windows")
        and info.device_pixel_ratio > 0
        and not plugin_id.lower().endswith(".sdplugin")
    )


def note_connection(to_elgato: bool) -> None:
    try:
        write_stored(_record_path(), msgspec.to_builtins(ConnectionRecord(time.time(), to_elgato)))
    except OSError as error:
        log.warning("Cannot write %s: %s.", _record_path(), reason(error))


def last_connection() -> ConnectionRecord | None:
    try:
        return decode(read_small(_record_path()), ConnectionRecord)
    except (OSError, ValueError):
        return None


def _record_path() -> Path:
    return state_folder() / "plugin-connection.json"
