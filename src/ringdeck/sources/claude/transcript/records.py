"""One line of a transcript, decoded into its facts. A field that is not needed is never decoded."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field

from ringdeck.base.decode import decode
from ringdeck.base.jsonl import first_lines
from ringdeck.gauge.evidence import WindowCommand
from ringdeck.gauge.models import SENTINELS
from ringdeck.gauge.sizes import MAX_TOKENS, parse_size
from ringdeck.model.session import ErrorKind
from ringdeck.sources.claude.sessions.registry import Folder
from ringdeck.sources.claude.transcript import facts
from ringdeck.sources.claude.transcript.facts import Fact, Record
from ringdeck.sources.claude.transcript.tools import words_for_call

_Count = Annotated[int, Meta(ge=0, le=MAX_TOKENS)] | None
_Name = Annotated[str, Meta(max_length=1000)] | None
_Seconds = Annotated[float, Meta(ge=0, lt=10**11)] | None
_Milliseconds = Annotated[float, Meta(ge=0, lt=10**14)] | None

WINDOW_SET = "<local-command-stdout>Auto-compact window for "
_WINDOW_SET = re.compile(WINDOW_SET + r"(.+?)(?: \(.*\))? set to ([\w.]+)")
_MODEL_SET = "<local-command-stdout>Set model to "
_LONGEST_COMMAND_OUTPUT = 2_000
# How the user records begin that start no turn. A skill's begins with <command-message>.
_NO_PROMPT = re.compile(r"<command-name>|<local-command-|\[Request interrupted by user|/compact(?:\s|$)")
_TASK_NEWS = "<task-notification>"
# A monitor's event has no status, and its text comes after the summary.
_TASK_ENDED = re.compile(
    _TASK_NEWS + r"\s*<task-id>([\w-]{1,100})</task-id>\s*(?:<(?!summary>)[\w-]+>[^<]*</[\w-]+>\s*)*?<status>"
)
_ERRORS = {
    "rate_limit": ErrorKind.RATE_LIMIT,
    "authentication_failed": ErrorKind.AUTH,
    "server_error": ErrorKind.SERVER,
}
_ORDINARY_ENDS = (None, "end_turn", "stop_sequence")
# An advisor's iteration has a context of its own.
_OWN_ITERATIONS = ("message", "fallback_message", "compaction")


class _TokenCounts(Struct):
    type: str | None = None
    input_tokens: _Count = None
    cache_creation_input_tokens: _Count = None
    cache_read_input_tokens: _Count = None

    def total(self) -> int:
        counts = self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens
        return sum(filter(None, counts))


class _Usage(_TokenCounts):
    iterations: list[_TokenCounts] | None = None


class _ContentBlock(Struct):
    type: str | None = None
    text: str = ""
    name: str | None = None
    id: _Name = None
    tool_use_id: _Name = None
    input: Raw = Raw()


class _Message(Struct):
    model: _Name = None
    usage: _Usage | None = None
    stop_reason: object = None
    content: Raw = Raw()


class _ModelIdentity(Struct, rename="camel"):
    model_id: _Name = None


class _Attachment(Struct):
    type: str | None = None
    identity: _ModelIdentity | None = None
    model: _Name = None


class _ToolResult(Struct, rename="camel"):
    """What the results of tools that go on in the background have. Others may use these names too."""

    status: _Name = None
    agent_id: _Name = None
    task_id: _Name = None
    timeout_ms: float | None = None
    scheduled_for: _Milliseconds = None
    job_id: _Name = field(name="id", default=None)
    next_fire_at: _Milliseconds = None
    recurring: bool = False
    stopped_task: _Name = field(name="task_id", default=None)
    task_type: _Name = field(name="task_type", default=None)


class _QuotaLimits(Struct, rename="camel"):
    resets_at: _Seconds = None


class _TranscriptLine(Struct, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    uuid: _Name = None
    parent_uuid: str | UnsetType | None = UNSET
    timestamp: str | None = None
    version: _Name = None
    git_branch: _Name = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    error: object = None
    requested_model: _Name = None
    in_place_of_model: _Name = None
    original_model: _Name = None
    fallback_model: _Name = None
    pending_background_agent_count: _Count = None
    pending_workflow_count: _Count = None
    turn_origin: object = None
    operation: object = None
    tool_use_id: object = None
    task_id: _Name = None
    tool_use_result: Raw = Raw()
    quota_limits: Raw = Raw()
    ai_title: str | None = None
    continued_in_session_id: _Name = None
    message: _Message = field(default_factory=_Message)
    attachment: _Attachment = field(default_factory=_Attachment)
    content: Raw = Raw()


class TranscriptStart(Struct, rename="camel"):
    cwd: Folder | None = None
    session_id: str | None = None


def start_of(transcript: Path) -> TranscriptStart:
    for line in first_lines(transcript):
        with contextlib.suppress(ValueError):
            if (start := decode(line, TranscriptStart)).cwd:
                return start
    return TranscriptStart()


def record_of(content: bytes) -> Record | None:
    """Decode a transcript's line, or return None if it tells nothing. Raises ValueError for damage."""
    # A crash leaves NUL bytes, and the next record is appended straight after them.
    content = content.rpartition(b"\0")[2]
    if not content or content.isspace():
        return None
    try:
        line = decode(content, _TranscriptLine, strict=False)  # a gateway may send its counts as 10.0 or "10"
    except ValueError:
        if b"{" in content[:8] and b'"assistant"' not in content:
            return None  # a kind of record that uses one of these names for something else
        raise
    at = _unix_time(line.timestamp)
    if line.is_sidechain or not (told := tuple(_facts_in_line(line, at))):
        return None
    branch = None if line.git_branch == "HEAD" else line.git_branch or None
    return Record(told, line.uuid, at, line.version, branch)


def _facts_in_line(line: _TranscriptLine, at: float | None) -> Iterator[Fact]:
    if line.parent_uuid is None and (line.type in ("user", "attachment") or line.subtype == "local_command"):
        yield facts.Beginning()
    match line.type, line.subtype or line.attachment.type:
        case "assistant", _:
            yield from _assistant_facts(line)
        case "user", _:
            yield from _user_facts(line, at)
        case "system", "compact_boundary":
            yield facts.Compaction()
        case "system", "turn_duration":
            subagents = line.pending_background_agent_count or 0
            yield facts.TurnEnded(bool(subagents or line.pending_workflow_count), subagents)
        case "system", "scheduled_task_fire":
            yield facts.WakeupFired(line.task_id or "")
        case "system", "model_fallback":
            yield facts.TemporaryModel(line.fallback_model, line.original_model)
        case "system", _:
            if line.subtype == "local_command" and line.parent_uuid:
                yield facts.TypedAfter(line.parent_uuid)
            for block in _content_blocks(line.content):
                yield from _command_facts(block.text, at)
        case "attachment", "command_permissions" if line.attachment.model:
            yield facts.TemporaryModel(line.attachment.model)
        case "attachment", "model" if line.attachment.identity and line.attachment.identity.model_id:
            yield facts.ModelAnnounced(line.attachment.identity.model_id)
        case "call-started", _ if isinstance(line.tool_use_id, str):
            yield facts.ToolAllowed(line.tool_use_id)
        case "queue-operation", _ if line.operation == "enqueue":
            for block in _content_blocks(line.content):
                if ended := _TASK_ENDED.match(block.text):
                    yield facts.TaskEnded(ended[1])
        case "ai-title", _ if line.ai_title:
            yield facts.Title(line.ai_title)
        case "continued-in", _ if line.continued_in_session_id:
            yield facts.Continued(line.continued_in_session_id)


def _assistant_facts(line: _TranscriptLine) -> Iterator[Fact]:
    if line.is_api_error_message:
        yield facts.ApiError(_ERRORS.get(str(line.error), ErrorKind.OTHER), _reset_time(line.quota_limits))
        return
    for block in _content_blocks(line.message.content):
        if block.type == "tool_use" and block.id:
            tool = block.name or ""
            yield facts.ToolCalled(block.id, tool[:100], words_for_call(tool, block.input))
    usage = line.message.usage
    model = line.message.model
    if usage is None or model is None or model in SENTINELS:
        return
    # With iterations the top level is their sum.
    rounds = [counts for counts in usage.iterations or () if counts.type in _OWN_ITERATIONS]
    last = rounds[-1] if rounds else usage
    if last.type == "compaction":
        yield facts.Compaction()
    elif tokens := last.total():  # some gateways send zeros
        requested = None if line.requested_model in SENTINELS else line.requested_model
        is_last = line.message.stop_reason in _ORDINARY_ENDS
        yield facts.Reply(tokens, model, requested, line.in_place_of_model, is_last)


def _user_facts(line: _TranscriptLine, at: float | None) -> Iterator[Fact]:
    blocks = _content_blocks(line.message.content)
    results = [block for block in blocks if block.type == "tool_result"]
    text = blocks[0].text if blocks else ""
    if results:
        yield from (facts.ToolAnswered(block.tool_use_id or "") for block in results)
        yield from _task_facts(line.tool_use_result, at or 0)
        return
    if line.turn_origin == "scheduled" or text.startswith(_TASK_NEWS):
        yield facts.SelfStarted()
    is_local = bool(_NO_PROMPT.match(text))
    is_prompt = not (is_local or line.is_meta or line.is_compact_summary)
    if line.parent_uuid and (is_local or is_prompt):
        yield facts.TypedAfter(line.parent_uuid)
    if is_local:
        yield from _command_facts(text, at)
    elif is_prompt:
        yield facts.Prompt()


def _task_facts(tool_result: Raw, at: float) -> Iterator[Fact]:
    try:
        result = decode(bytes(tool_result), _ToolResult)
    except ValueError:
        return
    if result.status == "async_launched" and result.agent_id:
        yield facts.SubagentStarted(result.agent_id)
    elif result.task_id and result.timeout_ms is not None:
        yield facts.MonitorStarted(result.task_id)
    elif result.scheduled_for:
        yield facts.WakeupSet(result.scheduled_for / 1000, at)
    elif result.scheduled_for == 0:
        yield facts.TaskEnded(facts.TIMER)
    elif result.job_id and result.next_fire_at:
        yield facts.WakeupSet(result.next_fire_at / 1000, at, result.job_id, result.recurring)
    elif result.job_id:  # a deleted cron job's result has only this
        yield facts.TaskEnded(result.job_id)
    elif result.stopped_task and result.task_type:
        yield facts.TaskEnded(result.stopped_task)


def _reset_time(quota_limits: Raw) -> float | None:
    try:
        return decode(bytes(quota_limits), _QuotaLimits).resets_at or None
    except ValueError:
        return None


def _content_blocks(content: Raw) -> list[_ContentBlock]:
    text = bytes(content)
    try:
        if text.startswith(b'"'):
            return [_ContentBlock(text=decode(text, str))]
        return decode(text, list[_ContentBlock])
    except ValueError:
        return []


def _command_facts(output: str, at: float | None) -> Iterator[Fact]:
    if len(output) > _LONGEST_COMMAND_OUTPUT:
        return
    output = re.sub(r"\x1b\[[0-9;]*m|`", "", output)
    if output.startswith(_MODEL_SET):
        yield facts.ModelSet()
    elif (said := _WINDOW_SET.match(output)) and "override is active" not in output:
        if said[2] == "auto":
            yield facts.WindowSet(WindowCommand(said[1], "auto", at or 0))
        elif window := parse_size(said[2]):
            yield facts.WindowSet(WindowCommand(said[1], window, at or 0))


def _unix_time(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None
