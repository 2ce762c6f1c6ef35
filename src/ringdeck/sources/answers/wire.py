"""The hook and the listener speak in turns, each sending one JSON value on a line.

The hook sends its call, and then STILL_OPEN after each reply that is no answer. An answer is ALLOW, DENY
or an option's number. So each side soon notices when the other has stalled.
This is the standard library's JSON, since the hook must start quickly and half an emoji must survive.
"""

import json
import time
from typing import NamedTuple

from ringdeck.base.channel import TIMEOUT, Connection

VERSION = 1
MOST_BYTES = 1024 * 1024

STILL_OPEN = "open"
WAIT = "wait"
# Wait too, and expect the result of an identical call, which the deck has answered.
# The word stays, since a process of an earlier release may be at the other end.
IDENTICAL_ANSWERED = "twin"
ALLOW = "allow"
DENY = "deny"

_QUESTION_TOOL = "AskUserQuestion"
_PLAN_TOOL = "ExitPlanMode"


class ToolCall(NamedTuple):
    """A call is one use of a tool that the deck may answer."""

    pid: int
    tool: str
    arguments: dict[str, object]
    question: tuple[str, tuple[str, ...]] | None  # its text and its options

    @property
    def message(self) -> object:
        return {"version": VERSION, "pid": self.pid, "tool": self.tool, "input": self.arguments}


def validate_call(pid: object, tool: object, arguments: object) -> ToolCall:
    """Return the call, or raise ValueError if it is one that is left to the terminal."""
    if type(pid) is not int or not 0 < pid < 2**31:
        raise ValueError("no process")
    if not isinstance(tool, str) or tool in ("", _PLAN_TOOL) or not isinstance(arguments, dict):
        raise ValueError("not a call that the deck can answer")
    return ToolCall(
        pid, tool, arguments, _single_choice_question(arguments) if tool == _QUESTION_TOOL else None
    )


def parse_call(message: object) -> ToolCall:
    match message:
        case {"version": version, "pid": pid, "tool": tool, "input": arguments} if version == VERSION:
            return validate_call(pid, tool, arguments)
    raise ValueError("not a call")


def _single_choice_question(arguments: dict[str, object]) -> tuple[str, tuple[str, ...]]:
    """Return the text and the options of the one question asked, or raise ValueError."""
    match arguments.get("questions"):
        case [{"question": str(text), "options": list(options), **rest}] if not rest.get("multiSelect"):
            labels = tuple(map(_option_label, options))
            # An answer maps the question to a label, in a JavaScript object.
            if labels and all(labels) and len(set(labels)) == len(labels) and text != "__proto__":
                return text, labels
    raise ValueError("not a single question with one choice")


def _option_label(option: object) -> str:
    match option:
        case {"label": str(label)}:
            return label
    raise ValueError("an option has no label")


def to_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def from_json(content: bytes) -> object:
    """Parse JSON, or raise ValueError, also for a name that comes twice and so has no sure value."""
    if len(content) > MOST_BYTES:
        raise ValueError("too large")
    try:
        return json.loads(content, object_pairs_hook=_refuse_repeated_names)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _refuse_repeated_names(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a name comes twice")
    return members


def send(connection: Connection, message: object) -> None:
    connection.settimeout(TIMEOUT)
    connection.sendall(to_json(message).encode(errors="surrogatepass") + b"\n")


def receive(connection: Connection) -> object:
    """Read one message. Raise OSError if the peer has gone or stalls, and ValueError for garbage."""
    deadline = time.monotonic() + TIMEOUT
    line = bytearray()
    while not line.endswith(b"\n") and len(line) <= MOST_BYTES:
        seconds_left = deadline - time.monotonic()
        if seconds_left <= 0:
            raise TimeoutError
        connection.settimeout(seconds_left)
        piece = connection.recv(65536)
        if not piece:
            raise ConnectionResetError
        line += piece
    return from_json(bytes(line))
