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


def api_error(**fields):
    return reply(0, "<synthetic>", requested=False, isApiErrorMessage=True, error="rate_limit", **fields)


def prompt(text="hello", **fields):
    return record("user", message={"role": "user", "content": text}, **fields)


def command_output(text, **fields):
    return prompt(f"<local-command-stdout>{text}</local-command-stdout>", **fields)


def compaction(**fields):
    return record("system", subtype="compact_boundary", compactMetadata={"postTokens": 2932}, **fields)


def attachment(model, **fields):
    return record("attachment", attachment={"type": "model", "identity": {"modelId": model}}, **fields)


def lines(*records):
    return b"".join(one if isinstance(one, bytes) else json.dumps(one).encode() + b"\n" for one in records)
