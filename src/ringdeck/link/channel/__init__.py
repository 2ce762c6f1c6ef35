"""The socket that scripts connect to. Only the user can open it, and one process listens to it."""

import sys
from typing import Protocol

# Seconds after which a peer that does not answer is given up.
TIMEOUT = 5.0


class Connection(Protocol):
    """The part of a socket that a Windows pipe has too."""

    def settimeout(self, seconds: float, /) -> None: ...
    def recv(self, most_bytes: int, /) -> bytes: ...
    def sendall(self, content: bytes, /) -> None: ...
    def shutdown(self, how: int, /) -> None: ...
    def close(self) -> None: ...


# Each system's module imports the names above.
if sys.platform == "win32":
    from ringdeck.link.channel.named_pipe import Acceptor, address, connect
else:
    from ringdeck.link.channel.unix_socket import Acceptor, address, connect

__all__ = ["TIMEOUT", "Acceptor", "Connection", "address", "connect"]
