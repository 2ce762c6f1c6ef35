"""One HTTP request and its reply on a connection, which is all that a mod can speak."""

import time
from contextlib import closing

import h11

from ringdeck.link import channel

MOST_BYTES = 4 * 1024 * 1024
_PIECE_BYTES = 64 * 1024


def receive_request(connection: channel.Connection) -> tuple[str, bytes]:
    """Return a request's path and body. Raise OSError if the peer goes or stalls, else ValueError."""
    return _receive(connection, h11.Connection(h11.SERVER), channel.TIMEOUT)


def send_reply(connection: channel.Connection, body: bytes) -> None:
    _send(connection, h11.Connection(h11.SERVER), h11.Response(status_code=200, headers=_headers(body)), body)


def post(path: str, body: bytes = b"", seconds: float = channel.TIMEOUT) -> bytes:
    """Send a request to the ringdeck that listens, and return its reply's body."""
    http = h11.Connection(h11.CLIENT)
    with closing(channel.connect()) as connection:
        _send(connection, http, h11.Request(method="POST", target=path, headers=_headers(body)), body)
        return _receive(connection, http, seconds)[1]


def _headers(body: bytes) -> list[tuple[str, str]]:
    return [("host", "ringdeck"), ("content-length", str(len(body))), ("connection", "close")]


def _send(
    connection: channel.Connection, http: h11.Connection, head: h11.Request | h11.Response, body: bytes
) -> None:
    connection.settimeout(channel.TIMEOUT)
    connection.sendall(http.send(head) + http.send(h11.Data(body)) + http.send(h11.EndOfMessage()))


def _receive(connection: channel.Connection, http: h11.Connection, seconds: float) -> tuple[str, bytes]:
    deadline = time.monotonic() + seconds
    path = ""
    body = bytearray()
    while len(body) <= MOST_BYTES:
        try:
            event = http.next_event()
        except h11.RemoteProtocolError as error:
            raise ValueError("not HTTP") from error
        match event:
            case h11.NEED_DATA if (seconds_left := deadline - time.monotonic()) > 0:
                connection.settimeout(seconds_left)
                http.receive_data(connection.recv(_PIECE_BYTES))
            case h11.Request():
                path = event.target.decode()
            case h11.Data():
                body += event.data
            case h11.EndOfMessage():
                return path, bytes(body)
            case h11.NEED_DATA | h11.ConnectionClosed():
                raise ConnectionResetError
    raise ValueError("too large")
