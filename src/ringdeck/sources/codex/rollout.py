"""This reads a rollout, which is Codex's transcript of one thread. Times are Unix seconds."""

import os
import time
from collections.abc import Iterable
from datetime import datetime
from io import BufferedReader
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Raw, Struct
from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.base.files import MB, open_regular
from ringdeck.base.git import BranchReader
from ringdeck.base.jsonl import LOOK_BACK, LineCursor
from ringdeck.gauge.models import Size
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.report import Allowance, Usage
from ringdeck.model.session import CODEX, ErrorKind, State
from ringdeck.polling.follower import Follower

# In the files, a tool call that waits for approval looks like one that runs. Most that run end sooner.
CALL_IN_DOUBT_AFTER = 5.0
# A first read takes this much from the end, and more only while that tells too little.
_TAILS = (MB // 4, 2 * MB, 16 * MB, LOOK_BACK)
_CALLS = ("function_call", "custom_tool_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_ERRORS = {
    "usage_limit_exceeded": ErrorKind.RATE_LIMIT,
    "rate_limit_exceeded": ErrorKind.RATE_LIMIT,
    "unauthorized": ErrorKind.AUTH,
    "internal_server_error": ErrorKind.SERVER,
    "server_overloaded": ErrorKind.SERVER,
}
_HTTP_ERRORS = {401: ErrorKind.AUTH, 403: ErrorKind.AUTH, 429: ErrorKind.RATE_LIMIT}
_FIVE_HOURS = 300  # minutes
_SEVEN_DAYS = 10_080
_NULL = Raw(b"null")
_Text = Annotated[str, Meta(max_length=4096, pattern=r"\A[^\x00]*\Z")]


class Rollout(Struct, frozen=True, kw_only=True):
    """Holds what a rollout says, as of its last line."""

    root_id: str | None = None  # the thread itself, unless it is a subagent's; None until the first line
    is_from_terminal: bool = False
    cwd: str | None = None
    branch: str | None = None
    model: str | None = None
    tokens: int | None = None
    window: int | None = None
    state: State | None = None
    error: ErrorKind | None = None
    since: float | None = None
    finished_at: float | None = None
    active_at: float = 0.0  # the last sign of a turn under way
    open_calls: tuple[tuple[str, float], ...] = ()  # the id and time of each tool call with no output yet
    usage: Usage | None = None


class _Payload(Struct):
    type: str | None = None
    session_id: _Text | None = None
    originator: str | None = None
    cwd: _Text | None = None
    model: _Text | None = None
    call_id: str | None = None
    # These are decoded apart, so that a new form of one does not hide its event.
    info: Raw = _NULL
    rate_limits: Raw = _NULL
    error: Raw = _NULL


class _Record(Struct):
    timestamp: datetime
    type: str
    payload: _Payload


class _Tokens(Struct):
    total_tokens: Annotated[int, Meta(ge=0, le=MAX_TOKENS)]


class _Count(Struct):
    last_token_usage: _Tokens
    model_context_window: Size | None = None


class _Limit(Struct):
    used_percent: Annotated[float, Meta(ge=0, le=1e6)]
    window_minutes: int | None = None
    resets_at: Annotated[int, Meta(ge=0, le=10**11)] | None = None


class _Limits(Struct):
    limit_id: str | None = None
    primary: _Limit | None = None
    secondary: _Limit | None = None


class _HttpFailure(Struct):
    http_status_code: int | None = None


_Cause = str | dict[str, _HttpFailure] | None


class _Error(Struct):
    codex_error_info: _Cause = None


class RolloutFollower(Follower[Rollout]):
    """Follows one rollout from near its end, so that its size does not matter."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        self._cursor = LineCursor()
        self._rollout = Rollout()
        self._last_count = b""
        self._git = BranchReader()

    def paths(self) -> list[Path]:
        return [self._path, *self._git.paths]

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._path.parent]

    def moves_only_numbers(self, before: Rollout, after: Rollout) -> bool:
        begun = set(after.open_calls).difference(before.open_calls)
        ended = set(before.open_calls).difference(after.open_calls)
        if before == after or begun or any(at + CALL_IN_DOUBT_AFTER <= time.time() for _, at in ended):
            return False
        numbers = {name: getattr(after, name) for name in ("tokens", "active_at", "open_calls", "usage")}
        return replace(before, **numbers) == after

    def read(self, now: float) -> Rollout:
        with open_regular(self._path) as file:
            size = os.fstat(file.fileno()).st_size
            if self._cursor.can_go_on(file, size):
                self._read_new_lines(file, size)
            else:
                self._read_tail(file, size)
        return replace(self._rollout, branch=self._git.branch_in(self._rollout.cwd))

    def _read_tail(self, file: BufferedReader, size: int) -> None:
        for length in _TAILS:
            self._rollout = Rollout()
            self._last_count = b""
            file.seek(0)
            self._take_line(file.readline(MB))
            self._cursor = LineCursor(max(0, size - length))  # the line that it cuts is no JSON
            self._read_new_lines(file, size)
            if length >= size or (self._rollout.state and self._last_count):
                return

    def _read_new_lines(self, file: BufferedReader, size: int) -> None:
        for _, line in self._cursor.new_lines(file, size):
            self._take_line(line)

    def _take_line(self, line: bytes) -> None:
        try:
            record = decode(line, _Record)
            at = max(0, record.timestamp.timestamp())
        except (ValueError, OverflowError, OSError):
            return
        payload = record.payload
        if (record.type, payload.type) != ("event_msg", "token_count"):
            self._rollout = _after_record(self._rollout, record.type, payload, at)
            return
        # Codex repeats its last count when a request fails, and the limits in that are no news.
        count = bytes(payload.info) + bytes(payload.rate_limits)
        if count != self._last_count:
            self._last_count = count
            self._rollout = _after_count(self._rollout, payload, at)


def _after_record(rollout: Rollout, kind: str, payload: _Payload, at: float) -> Rollout:
    match kind, payload.type:
        case "session_meta", _ if rollout.root_id is None:  # a fork may repeat its parent's after its own
            is_from_terminal = payload.originator == "codex-tui"
            root_id = payload.session_id or ""
            return replace(rollout, root_id=root_id, cwd=payload.cwd, is_from_terminal=is_from_terminal)
        case "turn_context", _:
            return replace(rollout, cwd=payload.cwd or rollout.cwd, model=payload.model)
        case "token_usage_record", _:  # its tokens are ahead of the screen
            return replace(_in_turn(rollout, at), model=rollout.model or payload.model)
        case "response_item", item if item in _CALLS and payload.call_id:
            return replace(_in_turn(rollout, at), open_calls=(*rollout.open_calls, (payload.call_id, at)))
        case "response_item", item if item in _OUTPUTS:
            still_open = tuple(call for call in rollout.open_calls if call[0] != payload.call_id)
            return replace(rollout, open_calls=still_open)
        case "event_msg", "task_started":
            return replace(_in_state(rollout, State.WORKING, at), active_at=at)
        case "event_msg", "turn_aborted":
            return _in_state(rollout, State.IDLE, at)
        case "event_msg", "task_complete" if payload.error == _NULL:
            return replace(_in_state(rollout, State.IDLE, at), finished_at=at)
        case "event_msg", "task_complete":
            return _after_failure(rollout, _cause_in(payload.error), at)
    return rollout


def _in_state(rollout: Rollout, state: State, at: float) -> Rollout:
    return replace(rollout, state=state, since=at, error=None, finished_at=None, open_calls=())


def _in_turn(rollout: Rollout, at: float) -> Rollout:
    """Note a sign of work. A long turn's start may lie before the part that was read."""
    return replace(rollout, state=rollout.state or State.WORKING, active_at=at)


def _after_count(rollout: Rollout, payload: _Payload, at: float) -> Rollout:
    rollout = replace(rollout, usage=_usage_in(payload.rate_limits, int(at)) or rollout.usage)
    if payload.info == _NULL:
        return rollout
    try:
        count = decode(bytes(payload.info), _Count)
    except ValueError:
        return replace(rollout, tokens=None)  # the last one is no longer true
    return replace(rollout, tokens=count.last_token_usage.total_tokens, window=count.model_context_window)


def _usage_in(rate_limits: Raw, seen_at: int) -> Usage | None:
    try:
        limits = decode(bytes(rate_limits), _Limits)
    except ValueError:
        return None
    periods = {
        limit.window_minutes: Allowance(min(100, int(limit.used_percent + 0.5)), limit.resets_at, seen_at)
        for limit in (limits.primary, limits.secondary)
        if limit and limit.resets_at
    }
    if not periods or limits.limit_id not in (None, CODEX):  # some models have limits of their own
        return None
    return Usage("", seen_at, periods.get(_FIVE_HOURS), periods.get(_SEVEN_DAYS), CODEX)


def _after_failure(rollout: Rollout, cause: _Cause, at: float) -> Rollout:
    # Codex's count for such a request is the window less all that the thread has ever used, or else 0.
    tokens = 0 if cause == "context_window_exceeded" else rollout.tokens
    return replace(_in_state(rollout, State.ERROR, at), error=_error_kind(cause), tokens=tokens)


def _cause_in(error: Raw) -> _Cause:
    try:
        return decode(bytes(error), _Error).codex_error_info
    except ValueError:
        return None


def _error_kind(cause: _Cause) -> ErrorKind:
    if not isinstance(cause, dict):
        return _ERRORS.get(cause or "", ErrorKind.OTHER)
    status = max((failure.http_status_code or 0 for failure in cause.values()), default=0)
    return ErrorKind.SERVER if status >= 500 else _HTTP_ERRORS.get(status, ErrorKind.OTHER)
