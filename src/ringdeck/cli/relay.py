"""`ringdeck statusline -- COMMAND`: saves a snapshot, then gets out of the way."""

import subprocess
import sys

_CANNOT_RUN = 127
_KILLED_BY = 128


def relay(command: list[str]) -> int:
    content = sys.stdin.buffer.read()
    try:
        from ringdeck.sources.claude.statusline.payload import Payload

        Payload(content).save()
    except Exception as error:  # noqa: BLE001 (nothing of ringdeck's may break the user's line)
        print(f"ringdeck: no snapshot was saved: {error}", file=sys.stderr)
    try:
        code = subprocess.run(command, input=content).returncode
    except OSError as error:
        print(f"ringdeck: cannot start {command[0]!r}: {error.strerror}", file=sys.stderr)
        return _CANNOT_RUN
    return code if code >= 0 else _KILLED_BY - code
