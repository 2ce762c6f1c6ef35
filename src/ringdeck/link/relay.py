"""The child process that takes one message from a script to Windows' named pipe, and prints the reply."""

import sys
from contextlib import suppress

from ringdeck.link import http, wire

if __name__ == "__main__":
    with suppress(OSError, ValueError):
        sys.stdout.buffer.write(http.post(wire.SESSION, sys.stdin.buffer.read(), wire.LONGEST_HOLD))
