"""What one line of a transcript means for the gauge. No conversation text leaves this module."""

import re
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Raw, Struct, field
from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.gauge.evidence import History, WindowCommand
from ringdeck.gauge.ids import MARKER, SENTINELS, is_marked, same_model
from ringdeck.gauge.sizes import MAX_TOKENS, parse_size

_Count = Annotated[int, Meta(ge=0, le=MAX_TOKENS)] | None
_Name = Annotated[str, Meta(max_length=1000)] | None

# A line with none of these is not worth decoding.
_SIGNS = (b'"assistant"', b"compact_boundary", b"local-command-stdout", b'"modelId"')
_MODEL_SET = "<local-command-stdout>Set model to "
_WINDOW_SET = re.compile(r"<local-command-stdout>Auto-compact window for (.+?)(?: \(.*\))? set to ([\w.]+)")
_LONGEST_COMMAND_OUTPUT = 2_000


class _Counts(Struct):
    type: str | None = None
    input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None
    cache_read_input_tokens: _Count = None

    def total(self) -> int:
        counts = self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens
        return sum(filter(None, counts))


class _Usage(_Counts):
    iterations: list[_Counts] | None = None


class _Message(Struct):
    model: _Name = None
    usage: _Usage | None = None
    content: Raw = Raw()


class _Identity(Struct, rename="camel"):
    model_id: _Name = None


class _Attachment(Struct):
    type: str | None = None
    identity: _Identity | None = None


class _Record(Struct, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    is_sidechain: bool | None = None
    is_api_error_message: bool | None = None
    timestamp: str | None = None
    version: _Name = None
    git_branch: _Name = None
    requested_model: _Name = None
    message: _Message = field(default_factory=_Message)
    attachment: _Attachment | None = None
    content: Raw = Raw()


class Fact(Struct, frozen=True, kw_only=True):
    at: float | None
    version: str | None
    branch: str | None


class Reply(Fact, frozen=True):
    tokens: int
    model: str
    requested_model: str | None


class Compaction(Fact, frozen=True):
    pass


class ApiError(Fact, frozen=True):
    pass


class ModelSet(Fact, frozen=True):
    pass


class ModelAnnounced(Fact, frozen=True):
    model: str


class WindowSet(Fact, frozen=True):
    command: WindowCommand | None


def fact_of(line: bytes) -> Fact | None:
    """Raises ValueError for a damaged line."""
    # A crash leaves NUL bytes, and the next record is appended straight after them.
    line = line.rpartition(b"\0")[2]
    if not any(sign in line for sign in _SIGNS):
        if line.strip() and b"{" not in line[:8]:
            raise ValueError("not a JSON object")
        return None
    record = decode(line, _Record, strict=False)  # a gateway may send its counts as 10.0 or "10"
    if record.is_sidechain:
        return None
    at, version = _moment(record.timestamp), record.version
    branch = None if record.git_branch == "HEAD" else record.git_branch or None
    usage, model = record.message.usage, record.message.model

    if record.type == "assistant":
        if record.is_api_error_message:
            return ApiError(at=at, version=version, branch=branch)
        if usage is None or model is None or model in SENTINELS:
            return None
        # With iterations the top level is their sum. An advisor's iteration has a context of its own.
        rounds = [one for one in usage.iterations or () if one.type in ("message", "compaction")]
        last = rounds[-1] if rounds else usage
        if last.type == "compaction":
            return Compaction(at=at, version=version, branch=branch)
        if not (tokens := last.total()):
            return None  # some gateways send zeros
        requested = None if record.requested_model in SENTINELS else record.requested_model
        return Reply(
            at=at, version=version, branch=branch, tokens=tokens, model=model, requested_model=requested
        )
    if record.type == "system" and record.subtype == "compact_boundary":
        return Compaction(at=at, version=version, branch=branch)
    if record.type == "attachment" and record.attachment and record.attachment.type == "model":
        announced = record.attachment.identity and record.attachment.identity.model_id
        return ModelAnnounced(at=at, version=version, branch=branch, model=announced) if announced else None
    output = _command_output(record)
    if output.startswith(_MODEL_SET):
        return ModelSet(at=at, version=version, branch=branch)
    if output.startswith("<local-command-stdout>Auto-compact window"):
        return WindowSet(at=at, version=version, branch=branch, command=_window_command(output, at))
    return None


def _moment(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def _command_output(record: _Record) -> str:
    content = {"user": record.message.content, "system": record.content}.get(record.type or "", Raw())
    if len(content) > _LONGEST_COMMAND_OUTPUT or not bytes(content).startswith(b'"'):
        return ""
    return re.sub(r"\x1b\[[0-9;]*m|`", "", decode(bytes(content), str))


def _window_command(output: str, at: float | None) -> WindowCommand | None:
    match = _WINDOW_SET.match(output)
    if match is None or "override is active" in output:
        return None
    if match[2] == "auto":
        return WindowCommand(match[1], "auto", at or 0)
    window = parse_size(match[2])
    return WindowCommand(match[1], window, at or 0) if window else None


def advance(history: History, fact: Fact) -> History:
    if _is_repeated(history, fact):
        return history
    history = replace(history, version=fact.version or history.version, branch=fact.branch)
    match fact:
        case Reply():
            model, marker_recorded = _running_model(fact, history.announced_model)
            return replace(
                history,
                tokens=fact.tokens,
                model=model,
                marker_recorded=marker_recorded,
                replied_at=fact.at,
                model_set_at=None,
                failed=False,
            )
        case Compaction():
            return replace(history, tokens=None, compacted_at=fact.at or 0, failed=False)
        case ModelSet():
            return replace(history, model_set_at=fact.at or 0, announced_model=None)
        case ModelAnnounced():
            return replace(history, announced_model=fact.model)
        case WindowSet():
            return replace(history, window_command=fact.command or history.window_command)
        case _:
            return replace(history, failed=True)


def _is_repeated(history: History, fact: Fact) -> bool:
    """After a compaction, old records can be appended again, with their old timestamps."""
    if history.compacted_at is None or fact.at is None:
        return False
    if isinstance(fact, ModelAnnounced):
        return False  # the compaction's own is stamped just before the boundary that it follows
    if isinstance(fact, Compaction) and fact.at == history.compacted_at:
        return fact.at < (history.replied_at or 0)
    return fact.at < history.compacted_at


def _running_model(reply: Reply, announced: str | None) -> tuple[str, bool]:
    """The id that Claude Code sizes its window by, and whether its marker (or lack of one) is on record."""
    if reply.requested_model:
        return reply.requested_model, True
    if is_marked(reply.model):
        return reply.model, True
    if announced and same_model(announced, reply.model):
        return reply.model + (MARKER if is_marked(announced) else ""), True
    return reply.model, False
