"""This exchanges one JSON value for another over HTTP, which is all that a mod can speak."""

import json

import h11

from ringdeck.base.channel import TIMEOUT, Connection

_MOST_BYTES = 64 * 1024


def receive_request(connection: Connection) -> tuple[str, object]:
    """Return a request's path and body. Raise OSError if the peer goes or stalls, else ValueError."""
    request, body = _receive(connection, h11.Connection(h11.SERVER))
    assert isinstance(request, h11.Request)
    return request.target.decode(), body


def send_reply(connection: Connection, value: object) -> None:
    body = json.dumps(value).encode()
    _send(connection, h11.Connection(h11.SERVER), h11.Response(status_code=200, headers=_headers(body)), body)


def post(connection: Connection, path: str, value: object = None) -> object:
    """Send a request as a mod does, and return the reply's body."""
    body = json.dumps(value).encode()
    http = h11.Connection(h11.CLIENT)
    headers = [("host", "ringdeck"), *_headers(body)]
    _send(connection, http, h11.Request(method="POST", target=path, headers=headers), body)
    return _receive(connection, http)[1]


def _headers(body: bytes) -> list[tuple[str, str]]:
    return [("content-length", str(len(body))), ("connection", "close")]


def _send(
    connection: Connection, http: h11.Connection, head: h11.Request | h11.Response, body: bytes
) -> None:
    connection.settimeout(TIMEOUT)
    connection.sendall(http.send(head) + http.send(h11.Data(body)) + http.send(h11.EndOfMessage()))


def _receive(connection: Connection, http: h11.Connection) -> tuple[object, object]:
    """Read one message, and return its head and its body."""
    head = None
    body = b""
    while len(body) <= _MOST_BYTES:
        try:
            event = http.next_event()
        except h11.RemoteProtocolError as error:
            raise ValueError("not HTTP") from error
        match event:
            case h11.NEED_DATA:
                http.receive_data(connection.recv(_MOST_BYTES))
            case h11.Request() | h11.Response():
                head = event
            case h11.Data():
                body += event.data
            case h11.EndOfMessage():
                return head, json.loads(body)
            case _:
                raise ConnectionResetError
    raise ValueError("too large")
