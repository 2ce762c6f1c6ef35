"""Claude Code's registry, `<claude_dir>/sessions`, and which of its processes still run."""

import os
import re
import sys
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import psutil
from msgspec import Meta, Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError, raise_if_out_of_files, reason
from ringdeck.base.processes import ProcessIdentity, process_identity
from ringdeck.base.programs import output_of
from ringdeck.base.watched import CachedFile
from ringdeck.model.report import Problem, ProblemKind
from ringdeck.model.session import HEADLESS
from ringdeck.sources.claude.folders import SAFE_ID

_Id = Annotated[str, Meta(pattern=SAFE_ID)]
Folder = Annotated[str, Meta(pattern=r"\A[^\0]*\Z", max_length=10_000)]

# Only these are ever opened: the *.key files beside them are secrets.
_REGISTRY_FILE = re.compile(r"\d+\.json")
# A file is rewritten in place, so a read can be torn. One that stays broken this long is not torn.
_TORN_FOR = 2.0
_TIME_TO_REWRITE = 0.05

# A process registers itself after it starts. One that started much later has only inherited the pid.
_CLOCK_SLACK = 10.0
_FILETIME_AT_1970 = 11_644_473_600  # seconds
_PS = "/bin/ps"


class Entry(Struct, frozen=True, kw_only=True, rename="camel"):
    """A session as its registry file or `claude agents --json` describes it."""

    session_id: _Id
    pid: Annotated[int, Meta(gt=0, lt=2**31)] | None = None
    cwd: Folder | None = None
    kind: str | None = None
    started_at: float | None = None  # milliseconds
    prompted_at: float | None = None
    status: str | None = None
    waiting_for: str | None = None
    name: str | None = None
    name_source: str | None = None
    version: str | None = None
    entrypoint: str | None = None
    proc_start: str | int | None = None
    # A background job's id: the registry calls it jobId, the listing id.
    job_id: _Id | None = None
    id: _Id | None = None
    status_updated_at: float | None = None  # milliseconds
    # Neither is listed: a process that waits for a job, and a terminal whose session has become one.
    spare: bool | None = None
    parked_job_id: str | None = None

    @property
    def process(self) -> int | str:
        """Return what lasts through `/clear`: the pid, or the session id of a job that has none yet."""
        return self.pid or self.session_id

    @property
    def is_background(self) -> bool:
        return self.kind in ("bg", "background")

    @property
    def is_interactive(self) -> bool:
        return not self.is_background and self.entrypoint not in HEADLESS


class Registry:
    """Keeps the entries of a config folder's registry files, also through a torn read."""

    def __init__(self, claude_dir: Path) -> None:
        self.folder = claude_dir / "sessions"
        self._files: dict[str, CachedFile[Entry]] = {}
        self._entries: dict[str, Entry | None] = {}
        self._broken_since: dict[str, float] = {}
        self.problems: list[Problem] = []

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry and entry.pid]

    @property
    def paths(self) -> list[Path]:
        return [self.folder, *(file.path for file in self._files.values())]

    @property
    def has_errors(self) -> bool:
        return bool(self.problems or self._broken_since)

    def refresh(self, now: float) -> None:
        self.problems = []
        known = self._files
        self._files = {
            name: known.get(name) or CachedFile(self.folder / name, partial(decode, shape=Entry))
            for name in self._list_names()
        }
        if any(file.error for name, file in self._files.items() if name not in known):
            time.sleep(_TIME_TO_REWRITE)  # while it is emptied, a file can still have its old time
        entries = {}
        broken_since = {}
        for name, file in self._files.items():
            file.refresh()
            entries[name] = file.value
            if file.error:
                # A command that runs once has only the file's age to go by.
                since = now if name in known else now - _seconds_since_modified(file.path)
                broken_since[name] = self._broken_since.get(name, since)
                if now - broken_since[name] > _TORN_FOR:
                    self.problems.append(Problem(ProblemKind.UNREADABLE, str(file.path), file.error))
                else:
                    entries[name] = self._entries.get(name)
        self._entries = entries
        self._broken_since = broken_since

    def _list_names(self) -> list[str]:
        try:
            return list(filter(_REGISTRY_FILE.fullmatch, os.listdir(self.folder)))
        except FileNotFoundError:
            return []
        except OSError as error:
            raise_if_out_of_files(error)
            if self.entries:
                raise  # that tells nothing of its sessions, which go stale in place
            self.problems.append(Problem(ProblemKind.UNREADABLE, str(self.folder), reason(error)))
            return []


def _seconds_since_modified(path: Path) -> float:
    try:
        return max(0, time.time() - path.stat().st_mtime)
    except OSError:
        return 0


class LivenessChecker:
    """Remembers the process behind each registry entry, so that checking on it again is cheap."""

    def __init__(self) -> None:
        self._identities: dict[tuple[int, object], ProcessIdentity] = {}

    def has_any_ended(self) -> bool:
        """Say whether a process that was alive has ended. One that is killed leaves its registry file."""
        return any(process_identity(pid) != identity for (pid, _), identity in self._identities.items())

    def drop_ended(self, on_file: list[Entry], listed: list[Entry]) -> tuple[list[Entry], list[Entry]]:
        """Return both lists without the entries whose process has ended. A job may have none yet."""
        identities: dict[tuple[int, object], ProcessIdentity] = {}

        def is_alive(entry: Entry, is_listed: bool) -> bool:
            if entry.pid is None:
                return True
            key = (entry.pid, (entry.proc_start, entry.started_at, is_listed))
            identity = self._identities.get(key)
            if identity is None or identity != process_identity(entry.pid):
                identity = registered_identity(entry, listed=is_listed)
            if identity:
                identities[key] = identity
            return identity is not None

        running = [entry for entry in on_file if is_alive(entry, is_listed=False)]
        unregistered = [row for row in listed if is_alive(row, is_listed=True)]
        self._identities = identities
        return running, unregistered


def registered_identity(entry: Entry, *, listed: bool = False) -> ProcessIdentity | None:
    """Return the identity of the process that wrote an entry, or None if its pid is now free or another's."""
    if entry.pid is None or (identity := process_identity(entry.pid)) is None:
        return None
    try:
        is_same = _start_matches(entry.pid, identity, str(entry.proc_start))
        if is_same is None:
            is_same = listed or _started_before_registering(entry.pid, entry.started_at)
    except (psutil.Error, OSError) as error:
        raise_if_out_of_files(error)
        return None
    return identity if is_same else None


def _start_matches(pid: int, identity: ProcessIdentity, proc_start: str) -> bool | None:
    """Say whether a process started at the registry's `procStart`, or None if that has an unknown form."""
    if sys.platform == "linux" and proc_start.isdigit():
        return proc_start == identity
    if sys.platform == "win32" and re.fullmatch(r"1\d{17}", proc_start):
        return abs(int(proc_start) / 1e7 - _FILETIME_AT_1970 - psutil.Process(pid).create_time()) < 0.01
    if sys.platform == "darwin" and re.fullmatch(r"\w{3} \w{3} +\d+ [\d:]{8} \d{4}\s*", proc_start):
        return _start_matches_on_macos(pid, proc_start.split())
    return None


def _start_matches_on_macos(pid: int, lstart: list[str]) -> bool | None:
    if time.asctime(time.gmtime(psutil.Process(pid).create_time())).split() == lstart:
        return True
    # psutil's time shifts when the clock is set. That of `ps`, which Claude Code asked, does not.
    try:
        answer = output_of([_PS, "-o", "lstart=", "-p", str(pid)], 2, {"LC_ALL": "C", "TZ": "UTC"})
    except UserError:
        return None
    return answer.split() == lstart


def _started_before_registering(pid: int, registered_at: float | None) -> bool:
    return not registered_at or psutil.Process(pid).create_time() < registered_at / 1000 + _CLOCK_SLACK
