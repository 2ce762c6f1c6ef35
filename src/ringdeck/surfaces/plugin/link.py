"""The WebSocket to the app."""

import contextlib
import socket

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from ringdeck.base.errors import Failure, reason
from ringdeck.surfaces.plugin.messages import registration

_LOOPBACK = "127.0.0.1"
_OPEN_WITHIN = 10.0


def open_link(port: int, register_event: str, plugin_id: str) -> ClientConnection:
    """Connects and registers. The surface closes it, from a thread that may wait on a stalled app."""
    try:
        # With a socket of our own, neither a proxy variable nor a redirect can lead anywhere else.
        loopback = socket.create_connection((_LOOPBACK, port), _OPEN_WITHIN)
        loopback.settimeout(None)
        opening = connect(
            f"ws://{_LOOPBACK}:{port}",
            sock=loopback,
            proxy=None,
            compression=None,
            open_timeout=_OPEN_WITHIN,
            close_timeout=1,
            ping_interval=None,  # Elgato's own SDK never pings, so the app may never answer
            max_size=None,  # a limit here would close the link; the surface drops what is too large
        )
        link = contextlib.ExitStack().enter_context(opening)
        link.send(registration(register_event, plugin_id))
    except (OSError, ValueError, WebSocketException) as error:
        raise Failure(f"cannot connect to the app on port {port}: {reason(error)}.") from None
    return link
