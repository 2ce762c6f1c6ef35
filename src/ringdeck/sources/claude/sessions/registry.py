"""This reads the registry: the files in `<claude_dir>/sessions`, one for each Claude Code process."""

import math
import os
import re
import time
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import raise_if_out_of_files, reason
from ringdeck.base.watched import CachedFile
from ringdeck.model.problems import Problem, ProblemKind
from ringdeck.model.session import HEADLESS
from ringdeck.sources.claude.folders import SAFE_ID

_Id = Annotated[str, Meta(pattern=SAFE_ID)]
Folder = Annotated[str, Meta(pattern=r"\A[^\0]*\Z", max_length=10_000)]

# Only these are ever opened: the *.key files beside them are secrets.
_REGISTRY_FILE = re.compile(r"\d+\.json")
# A file is rewritten in place, so a read can be torn. One that stays broken this long is not torn.
_TORN_FOR = 2.0
_TIME_TO_REWRITE = 0.05


class Entry(Struct, frozen=True, kw_only=True, rename="camel"):
    """Describes a session as its registry file or `claude agents --json` does."""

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
        self._entries: dict[str, Entry] = {}
        self._broken_since: dict[str, float] = {}
        self._given_up: set[str] = set()
        self._error: str | None = None

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.pid]

    @property
    def paths(self) -> list[Path]:
        return [self.folder, *(file.path for file in self._files.values())]

    @property
    def has_errors(self) -> bool:
        return bool(self._error or self._broken_since)

    @property
    def problems(self) -> list[Problem]:
        broken = (self._files[name] for name in self._broken_since if name in self._given_up)
        problems = [Problem(ProblemKind.UNREADABLE, str(file.path), file.error or "") for file in broken]
        return [Problem(ProblemKind.UNREADABLE, str(self.folder), self._error)] if self._error else problems

    def refresh(self, now: float) -> None:
        self._list_files(now)
        for name, file in self._files.items():
            if file.refresh():
                self._take_entry(name, file, now)
        self._given_up = {name for name, since in self._broken_since.items() if now - since > _TORN_FOR}
        for name in self._given_up:
            self._entries.pop(name, None)

    def _list_files(self, now: float) -> None:
        names: set[str] = set()
        self._error = None
        try:
            names = set(filter(_REGISTRY_FILE.fullmatch, os.listdir(self.folder)))
        except FileNotFoundError:
            pass
        except OSError as error:
            raise_if_out_of_files(error)
            if self._entries:
                raise  # that tells nothing of its sessions, which go stale in place
            self._error = reason(error)
        for name in self._files.keys() - names:
            del self._files[name]
            self._broken_since.pop(name, None)
            self._entries.pop(name, None)
        for name in names - self._files.keys():
            file = self._files[name] = CachedFile(self.folder / name, partial(decode, shape=Entry))
            if file.error and _is_long_broken(file):
                self._broken_since[name] = -math.inf  # a command that runs once should tell of it
            self._take_entry(name, file, now)

    def _take_entry(self, name: str, file: CachedFile[Entry], now: float) -> None:
        if file.value:
            self._entries[name] = file.value
        if file.error:
            self._broken_since.setdefault(name, now)
        else:
            self._broken_since.pop(name, None)


def _is_long_broken(file: CachedFile[Entry]) -> bool:
    """Say whether a file is old and stays broken. While it is emptied, it can still have its old time."""
    time.sleep(_TIME_TO_REWRITE)
    file.refresh()
    try:
        return bool(file.error) and time.time() - file.path.stat().st_mtime > _TORN_FOR
    except OSError:
        return False
