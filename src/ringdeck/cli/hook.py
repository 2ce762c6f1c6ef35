"""Claude Code runs `ringdeck answer hook` beside each permission dialog.

It prints a decision only if the deck gave one. In every other case it exits 0 in silence, and the dialog
stays. Each prompt has its own process, so files that hang cost only that prompt.
"""

import json
import os
import signal
import sys
import threading
import time
from contextlib import closing, suppress

from ringdeck.base import channel
from ringdeck.sources.answers import wire

_DENIED = "The user denied this on their Stream Deck."
_OPEN_TIMEOUT = 2.0
_POLL_INTERVAL = 0.05


def main() -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    progress = threading.Event()
    threading.Thread(target=_exit_when_stuck, args=[progress], daemon=True).start()
    with suppress(Exception):
        if decision := _ask_the_deck(progress):
            output = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision}}
            # Not through sys.stdout, which would complain at exit if Claude Code has gone.
            with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
                stdout.write(json.dumps(output).encode())
    return 0


def _exit_when_stuck(progress: threading.Event) -> None:
    """End the process if the main thread stops setting `progress`."""
    while progress.wait(channel.TIMEOUT):
        progress.clear()
    os._exit(0)


def _ask_the_deck(progress: threading.Event) -> dict[str, object] | None:
    """Read the request on stdin, and return the deck's decision, or None to leave it to the terminal."""
    event = wire.from_json(_read_stdin())
    # Waiting would hang `claude -p`, and hold back a subagent's dialog.
    if os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "cli" or not isinstance(event, dict):
        return None
    if "agent_id" in event or event.get("hook_event_name", "PermissionRequest") != "PermissionRequest":
        return None
    call = wire.validate_call(int(os.environ["CLAUDE_PID"]), event["tool_name"], event["tool_input"])
    with closing(channel.connect()) as connection:
        return _decision_for(call, _await_reply(connection, call, event["transcript_path"], progress))


def _read_stdin() -> bytes:
    content = sys.stdin.buffer.read(wire.MOST_BYTES + 1)
    while sys.stdin.buffer.read(wire.MOST_BYTES):
        pass  # Claude Code is still writing
    return content


def _await_reply(
    connection: channel.Connection, call: wire.ToolCall, transcript: str, progress: threading.Event
) -> object:
    """Offer the call to the listener while its prompt is open, and return the answer, if one comes."""
    # A hook that nobody listens to has ended before these imports.
    from pathlib import Path

    from ringdeck.sources.claude.open_prompt import PermissionPrompt

    prompt = PermissionPrompt(call, Path(transcript))
    deadline = time.monotonic() + _OPEN_TIMEOUT
    while not prompt.has_opened():
        if time.monotonic() > deadline:
            return None
        time.sleep(_POLL_INTERVAL)
    progress.set()
    wire.send(connection, call.message)
    while (reply := wire.receive(connection)) in (wire.WAIT, wire.IDENTICAL_ANSWERED):
        if reply == wire.IDENTICAL_ANSWERED:
            prompt.expect_result_of_identical_call()
        if prompt.has_ended():
            return None
        progress.set()
        wire.send(connection, wire.STILL_OPEN)
    return reply


def _decision_for(call: wire.ToolCall, reply: object) -> dict[str, object] | None:
    """Turn the deck's reply into Claude Code's decision. No listener can add a rule or change the input."""
    if reply == wire.DENY:
        return {"behavior": "deny", "message": _DENIED}
    if call.question is None:
        return {"behavior": "allow"} if reply == wire.ALLOW else None
    text, options = call.question
    if type(reply) is int and 0 <= reply < len(options):
        # Other fields, such as `annotations`, would reach the model as the user's own words.
        answered = {"questions": call.arguments["questions"], "answers": {text: options[reply]}}
        return {"behavior": "allow", "updatedInput": answered}
    return None
