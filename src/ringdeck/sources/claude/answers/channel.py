"""Where the hook and the listener meet. Only the user can open it, and only one process can listen."""

import sys

if sys.platform == "win32":
    from ringdeck.sources.claude.answers.named_pipe import Server, address, connect
else:
    from ringdeck.sources.claude.answers.unix_socket import Server, address, connect

__all__ = ["Server", "address", "connect", "is_anyone_listening"]


def is_anyone_listening() -> bool:
    try:
        connect().close()
    except OSError:
        return False
    return True
