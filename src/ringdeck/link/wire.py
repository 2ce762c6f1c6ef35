"""What scripts and ringdeck say to each other.

A script keeps one message open, which tells all about its session, and replaces it at each change. So a
ringdeck that has just started learns all. The reply is one command, repeated until a message tells its stage.
The JSON is the standard library's, since half an emoji must survive.
"""

import json
import time
from contextlib import suppress

import msgspec

from ringdeck.link import http
from ringdeck.model.acts import Command, LinkedSession, Stage

SESSION = "/session"
# What another ringdeck may ask.
WHO_IS_LINKED = "/linked"
MAKE_WAY = "/make-way"
RENEW = "/renew"
# Seconds. Claude Code ends a mod's request after ten minutes.
LONGEST_HOLD = 600.0


def parse_message(body: bytes) -> tuple[LinkedSession, dict[str, Stage]]:
    """Return a script's session and how far its newest commands have come, or raise ValueError."""
    message = json.loads(body)
    session = msgspec.convert(message, LinkedSession)
    return session, msgspec.convert(message.get("stages", {}), dict[str, Stage])


def encode_command(command: Command, wire_id: str) -> bytes:
    deadline_ms = 1000 * (time.time() + command.deadline - time.monotonic())
    return json.dumps(msgspec.to_builtins(command) | {"id": wire_id, "deadline_ms": deadline_ms}).encode()


def ask_who_is_linked() -> frozenset[int] | None:
    """Return the processes that are linked to the ringdeck that listens, or None if none does."""
    with suppress(OSError, ValueError):
        return msgspec.json.decode(http.post(WHO_IS_LINKED), type=frozenset[int])
    return None


def renew_messages() -> None:
    """End every open message, so that each script reads its consents and begins again."""
    with suppress(OSError, ValueError):
        http.post(RENEW)
