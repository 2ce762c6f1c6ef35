"""A status file gives any agent a key: it writes `AGENT.PID.json` into one folder, at each change."""

import contextlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.base.errors import reason
from ringdeck.base.files import read_small
from ringdeck.base.git import BranchReader
from ringdeck.base.processes import ProcessIdentity, process_identity, started_at
from ringdeck.base.text import folder_name
from ringdeck.gauge.resolver import resolve_reported
from ringdeck.gauge.sizes import MAX_TOKENS
from ringdeck.model.reading import Note
from ringdeck.model.report import MAX_SESSIONS, Problem, ProblemKind, Report, too_many_sessions
from ringdeck.model.session import Background, ErrorKind, Session, State, WaitingFor
from ringdeck.model.states import settle
from ringdeck.polling.follower import Follower
from ringdeck.polling.poller import Failures

FORMAT = 1
LARGEST_FILE = 64 * 1024
_FILE_NAME = re.compile(r"(?P<agent>[a-z0-9][a-z0-9_-]{0,31})\.(?P<pid>[1-9][0-9]{0,8})\.json", re.I | re.A)
# A process's start is known to the second at best, and so are some file systems' times.
_CLOCK_SLACK = 2.0
_LATEST_TIME = 10**11

_Text = Annotated[str, Meta(max_length=4096, pattern=r"\A[^\x00]*\Z")]
_Count = Annotated[int, Meta(ge=0, le=MAX_TOKENS)]
_Time = Annotated[float, Meta(ge=0)]


class _Format(Struct):
    format: int


class _Status(Struct):
    agent: str
    pid: int
    session_id: _Text | int
    cwd: _Text
    state: _Text
    name: _Text | None = None
    waiting_for: _Text | None = None
    error: _Text | None = None
    background: _Text | None = None
    subagents: _Count | None = None
    since: _Time | None = None
    finished_at: _Time | None = None
    failed_at: _Time | None = None
    retries_at: _Time | None = None
    resets_at: _Time | None = None
    model: _Text | None = None
    tokens_used: _Count | None = None
    tokens_total: _Count | None = None
    pct_used: Annotated[float, Meta(ge=-1e9, le=1e9)] | None = None
    compacts_at: _Count | None = None


def _parse_status(content: bytes, agent: str, pid: int) -> _Status:
    """Decode a status file, or raise a ValueError that says what is wrong with it."""
    content = content.decode(json.detect_encoding(content)).encode()  # PowerShell writes UTF-16
    # Not strictly, so that a shell script may put its numbers in quotes.
    version = decode(content, _Format, strict=False).format
    if version != FORMAT:
        raise ValueError(f"it has format {version}, and this ringdeck reads format {FORMAT}")
    status = decode(content, _Status, strict=False)
    if (status.agent.lower(), status.pid) != (agent, pid):
        raise ValueError("its `agent` and `pid` are not those in its name")
    if status.state.lower() not in list(State):
        raise ValueError(f"`state` must be one of {', '.join(State)}; done is idle, with `finished_at`")
    times = (status.since, status.finished_at, status.failed_at, status.retries_at, status.resets_at)
    if any(time and time > _LATEST_TIME for time in times):
        raise ValueError("its times must be in seconds, not milliseconds")
    if status.pct_used is not None and status.tokens_used is None:
        raise ValueError("`pct_used` needs `tokens_used` beside it")
    return status


def _session_of(status: _Status, branch: str | None) -> Session:
    state = State(status.state.lower())
    reading = resolve_reported(
        str(status.session_id),
        status.model,
        status.tokens_used,
        status.tokens_total,
        status.pct_used,
        status.compacts_at,
    )
    told = Session(
        agent=status.agent.lower(),
        pid=status.pid,
        name=status.name or folder_name(status.cwd) or status.agent,
        cwd=status.cwd,
        branch=branch,
        state=state,
        waiting_for=WaitingFor.__members__.get((status.waiting_for or "").upper()),
        error=ErrorKind.__members__.get((status.error or "").upper()),
        background=Background.__members__.get((status.background or "").upper()),
        subagents=status.subagents,
        since=status.since,
        finished_at=status.finished_at if state is State.IDLE else None,
        failed_at=status.failed_at,
        retries_at=status.retries_at,
        resets_at=status.resets_at,
        reading=reading,
    )
    return settle(told)


class _FileFollower(Follower[Report]):
    """Follows one status file, and deletes it once its process has ended."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path
        name = _FILE_NAME.fullmatch(path.name)
        self._agent = name["agent"].lower() if name else ""
        self._pid = int(name["pid"]) if name else None
        self._identity: ProcessIdentity | None = None
        self._git = BranchReader()

    def paths(self) -> list[Path]:
        return [self._path, *self._git.paths]

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._path.parent]

    def is_due(self, now: float) -> bool:
        return bool(self._pid and self._identity and process_identity(self._pid) != self._identity)

    def moves_only_numbers(self, before: Report, after: Report) -> bool:
        if not (before.sessions and after.sessions):
            return False
        old, new = before.sessions[0], after.sessions[0]
        return old != new and replace(old, reading=new.reading) == new

    def read(self, now: float) -> Report:
        try:
            if self._pid is None:
                raise ValueError(
                    "its name must be AGENT.PID.json, with only letters, digits, - and _ in AGENT"
                )
            if not self._writer_lives(self._pid):
                with contextlib.suppress(OSError):
                    self._path.unlink()
                return Report()
            status = _parse_status(read_small(self._path, LARGEST_FILE), self._agent, self._pid)
        except FileNotFoundError:
            return Report()
        except (OSError, ValueError) as error:
            return Report(problems=(Problem(ProblemKind.IGNORED, self.subject, reason(error)),))
        return Report((_session_of(status, self._git.branch_in(status.cwd)),))

    def _writer_lives(self, pid: int) -> bool:
        """Say whether the pid's process is the one that wrote the file, and no later one."""
        identity = process_identity(pid)
        if identity and identity != self._identity:
            began = started_at(pid)
            if began and began > self._path.stat().st_mtime + _CLOCK_SLACK:
                identity = None
        self._identity = identity
        return identity is not None


class _FolderFollower(Follower[list[str]]):
    """Lists the names of the status files. A draft's name does not end in .json, or starts with a dot."""

    def __init__(self, folder: Path) -> None:
        super().__init__(str(folder))
        self._folder = folder

    def paths(self) -> list[Path]:
        return [self._folder]

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._folder]

    def may_lag(self, now: float) -> bool:
        return True  # each file's own follower hears of its changes

    def read(self, now: float) -> list[str]:
        try:
            names = os.listdir(self._folder)
        except FileNotFoundError:
            return []
        return sorted(name for name in names if name.lower().endswith(".json") and not name.startswith("."))


class StatusFiles:
    """Keeps a follower for each status file. It belongs to the poller's thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listing = _FolderFollower(folder)
        self._files: dict[str, _FileFollower] = {}

    @property
    def followers(self) -> list[Follower[Any]]:
        return [self._listing, *self._files.values()]

    def report(self, failing: Failures) -> Report:
        names = self._listing.value or []
        self._files = {
            name: self._files.get(name) or _FileFollower(self._folder / name) for name in names[:MAX_SESSIONS]
        }
        sessions = []
        problems = too_many_sessions(len(names))
        for follower in self._files.values():
            found = follower.value or Report()
            problems += found.problems
            for session in found.sessions:
                sessions.append(session.gone_stale(Note.NOT_ANSWERING) if follower in failing else session)
        return Report(tuple(sessions), tuple(problems))
