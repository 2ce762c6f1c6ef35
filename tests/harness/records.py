"""Transcript records, trimmed from those that Claude Code 2.1.358 writes."""

import json
import time
import uuid
from datetime import UTC, datetime

OPUS, SONNET, HAIKU = "claude-opus-5-6", "claude-sonnet-4-6", "claude-haiku-4-5"
VERSION = "2.1.358"


def record(kind, at=None, **fields):
    stamp = datetime.fromtimestamp(time.time() if at is None else at, UTC).isoformat().replace("+00:00", "Z")
    common = {"isSidechain": False, "uuid": str(uuid.uuid4()), "version": VERSION, "gitBranch": "main"}
    return {**common, "type": kind, "timestamp": stamp, **fields}


def usage(tokens):
    fresh, written = min(tokens, 10), tokens // 20
    return {
        "input_tokens": fresh,
        "cache_creation_input_tokens": written,
        "cache_read_input_tokens": tokens - fresh - written,
        "output_tokens": 9000,
    }


def reply(tokens, model=OPUS, *, requested=True, text="Done.", counts=None, **fields):
    message = {
        "model": model.removesuffix("[1m]"),
        "role": "assistant",
        "usage": usage(tokens) if counts is None else counts,
        "content": [{"type": "text", "text": text}],
    }
    return record("assistant", message=message, **({"requestedModel": model} if requested else {}) | fields)


def api_error(error="rate_limit", **fields):
    return reply(0, "<synthetic>", requested=False, isApiErrorMessage=True, error=error, **fields)


def prompt(text="hello", **fields):
    return record("user", message={"role": "user", "content": text}, **fields)


def command_output(text, **fields):
    return prompt(f"<local-command-stdout>{text}</local-command-stdout>", **fields)


def compaction(**fields):
    return record("system", subtype="compact_boundary", compactMetadata={"postTokens": 2932}, **fields)


def attachment(model, **fields):
    return record("attachment", attachment={"type": "model", "identity": {"modelId": model}}, **fields)


def command_on(model, **fields):
    """What a skill or a command with its own `model:` writes."""
    return record("attachment", attachment={"type": "command_permissions", "model": model}, **fields)


def fallback(original, model, **fields):
    return record("system", subtype="model_fallback", originalModel=original, fallbackModel=model, **fields)


def tool_call(name, call_id, tokens=50_000, given=None, **fields):
    line = reply(tokens, **fields)
    line["message"]["content"] = [{"type": "tool_use", "id": call_id, "name": name, "input": given or {}}]
    return line


def tool_result(call_id="toolu_1", text="ok", **fields):
    return prompt([{"type": "tool_result", "tool_use_id": call_id, "content": text}], **fields)


def turn_end(**fields):
    return record("system", subtype="turn_duration", **fields)


def lines(*records):
    return b"".join(
        line if isinstance(line, bytes) else json.dumps(line).encode() + b"\n" for line in records
    )
