"""A rollout, which is Codex's transcript of one thread. Nothing of its text is kept."""

import os
import re
import time
from collections.abc import Callable, Iterable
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
from ringdeck.model.report import Usage
from ringdeck.model.session import ErrorKind, State, WaitingFor
from ringdeck.polling.follower import Follower
from ringdeck.sources.codex.usage import usage_in

# In the files, a tool call that waits for approval looks like one that runs. Most that run end sooner.
_IN_DOUBT_AFTER = 5.0
# One that must be approved may have been for good, and then its command has started by this time.
_ASKING_AFTER = 1.5
_LEAVES_SANDBOX = re.compile(rb"sandbox_permissions\W+require_escalated")  # in JSON or in a script
_NEVER_ASK = ("sleep", "wait_agent", "write_stdin")
_CALLS_KEPT = 100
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
_NULL = Raw(b"null")
_Text = Annotated[str, Meta(max_length=4096, pattern=r"\A[^\x00]*\Z")]


class OpenCall(Struct, frozen=True):
    """A tool call that has no output yet."""

    id: str
    at: float
    waits_for: WaitingFor | None  # None if the call does not tell whether it asks

    @property
    def is_overdue(self) -> bool:
        return time.time() >= self.at + (_ASKING_AFTER if self.waits_for else _IN_DOUBT_AFTER)


class Rollout(Struct, frozen=True, kw_only=True):
    """What a rollout says, as of its last line."""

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
    finished_before: float | None = None  # the `finished_at` from before this turn
    has_compacted: bool = False  # in this turn, as is the next
    has_plan: bool = False
    asks_user: bool = True  # for approvals, which some settings never ask for or leave to a model
    open_calls: tuple[OpenCall, ...] = ()
    stalled_call: OpenCall | None = None  # an overdue one, while no command runs
    usage: Usage | None = None


class _Item(Struct):
    type: str | None = None


class _Payload(Struct):
    type: str | None = None
    session_id: _Text | None = None
    originator: str | None = None
    cwd: _Text | None = None
    model: _Text | None = None
    call_id: str | None = None
    name: object = None
    item: _Item | None = None  # what has been completed
    approval_policy: object = None
    approvals_reviewer: object = None
    arguments: Raw = _NULL
    input: Raw = _NULL
    last_agent_message: Raw = _NULL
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


class _HttpFailure(Struct):
    http_status_code: int | None = None


_Cause = str | dict[str, _HttpFailure] | None


class _Error(Struct):
    codex_error_info: _Cause = None


class RolloutFollower(Follower[Rollout]):
    """Follows one rollout from near its end, so that its size does not matter."""

    def __init__(self, path: Path, runs_command: Callable[[float], bool] = lambda since: False) -> None:
        """`runs_command` says whether the thread runs a command that it has started since a given time."""
        super().__init__(str(path))
        self._path = path
        self._runs_command = runs_command
        self._ran_command = False
        self._cursor = LineCursor()
        self._rollout = Rollout()
        self._last_count = b""
        self._git = BranchReader()

    def paths(self) -> list[Path]:
        return [self._path, *self._git.paths]

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._path.parent]

    def is_due(self, now: float) -> bool:
        return any(call.is_overdue for call in self._rollout.open_calls)

    def moves_only_numbers(self, before: Rollout, after: Rollout) -> bool:
        numbers = {name: getattr(after, name) for name in ("tokens", "active_at", "open_calls", "usage")}
        return before != after and replace(before, **numbers) == after

    def read(self, now: float) -> Rollout:
        with open_regular(self._path) as file:
            size = os.fstat(file.fileno()).st_size
            if self._cursor.can_go_on(file, size):
                self._read_new_lines(file, size)
            else:
                self._read_tail(file, size)
        branch = self._git.branch_in(self._rollout.cwd)
        return replace(self._rollout, branch=branch, stalled_call=self._find_stalled_call())

    def _find_stalled_call(self) -> OpenCall | None:
        """Return the call that waits, or may. Codex records neither a request for approval nor its answer."""
        rollout = self._rollout
        overdue = (call for call in rollout.open_calls if call.is_overdue)
        may_ask = (call for call in overdue if rollout.asks_user or call.waits_for is WaitingFor.QUESTION)
        call = min(may_ask, key=lambda call: call.waits_for is None, default=None)
        has_just_run = self._ran_command  # and its output may not be on record yet
        self._ran_command = call is not None and self._runs_command(call.at)
        return None if has_just_run or self._ran_command else call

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
    match kind, payload.item.type if payload.item else payload.type:
        case "session_meta", _ if rollout.root_id is None:  # a fork may repeat its parent's after its own
            is_from_terminal = payload.originator == "codex-tui"
            root_id = payload.session_id or ""
            return replace(rollout, root_id=root_id, cwd=payload.cwd, is_from_terminal=is_from_terminal)
        case "turn_context", _:
            asks_user = payload.approval_policy != "never" and payload.approvals_reviewer in (None, "user")
            return replace(rollout, cwd=payload.cwd or rollout.cwd, model=payload.model, asks_user=asks_user)
        case "token_usage_record", _:  # its tokens are ahead of the screen
            return replace(_in_turn(rollout, at), model=rollout.model or payload.model)
        case "response_item", item if item in _CALLS and payload.call_id and payload.name not in _NEVER_ASK:
            call = OpenCall(payload.call_id, at, _what_it_waits_for(payload))
            return replace(_in_turn(rollout, at), open_calls=(*rollout.open_calls[-_CALLS_KEPT:], call))
        case "response_item", item if item in _OUTPUTS:
            still_open = tuple(call for call in rollout.open_calls if call.id != payload.call_id)
            return replace(rollout, open_calls=still_open)
        case "compacted", _:
            return replace(rollout, has_compacted=True)
        case "event_msg", "Plan":
            return replace(rollout, has_plan=True)
        case "event_msg", "task_started":
            begun = replace(_in_state(rollout, State.WORKING, at), has_compacted=False, has_plan=False)
            return replace(begun, active_at=at, finished_before=rollout.finished_at)
        case "event_msg", "turn_aborted":
            return _in_state(rollout, State.IDLE, at)
        case "event_msg", "task_complete":
            return _after_turn(rollout, payload, at)
        case "event_msg", "SubAgentActivity" if rollout.finished_at:
            return replace(rollout, since=at, finished_at=at)  # one that outlasted the turn has ended
    return rollout


def _what_it_waits_for(call: _Payload) -> WaitingFor | None:
    if call.name == "request_user_input":
        return WaitingFor.QUESTION
    given = bytes(call.arguments) + bytes(call.input)
    return WaitingFor.PERMISSION if _LEAVES_SANDBOX.search(given) else None


def _after_turn(rollout: Rollout, payload: _Payload, at: float) -> Rollout:
    if payload.error != _NULL:
        return _after_failure(rollout, _cause_in(payload.error), at)
    if rollout.has_plan:
        return _in_state(rollout, State.WAITING, at)  # until the next turn, since a No is not recorded
    has_only_compacted = rollout.has_compacted and payload.last_agent_message == _NULL
    finished_at = rollout.finished_before if has_only_compacted else at
    return replace(_in_state(rollout, State.IDLE, at), finished_at=finished_at)


def _in_state(rollout: Rollout, state: State, at: float) -> Rollout:
    return replace(rollout, state=state, since=at, error=None, finished_at=None, open_calls=())


def _in_turn(rollout: Rollout, at: float) -> Rollout:
    """Note a sign of work. A long turn's start may lie before the part that was read."""
    return replace(rollout, state=rollout.state or State.WORKING, active_at=at)


def _after_count(rollout: Rollout, payload: _Payload, at: float) -> Rollout:
    rollout = replace(rollout, usage=usage_in(bytes(payload.rate_limits), int(at)) or rollout.usage)
    if payload.info == _NULL:
        return rollout
    try:
        count = decode(bytes(payload.info), _Count)
    except ValueError:
        return replace(rollout, tokens=None)  # the last one is no longer true
    return replace(rollout, tokens=count.last_token_usage.total_tokens, window=count.model_context_window)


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
