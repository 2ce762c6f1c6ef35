"""Codex's processes, and the threads that each holds, as the files that they have open tell.

A thread's lock is never tried, since Codex would then refuse the thread as having another writer.
"""

import contextlib
import math
import os
import re
import time
import tomllib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import psutil
from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import raise_if_out_of_files
from ringdeck.base.files import read_small
from ringdeck.base.processes import (
    UNREADABLE,
    ProcessIdentity,
    name_of,
    open_files_of,
    process_identity,
    variables_of,
)
from ringdeck.polling.follower import Follower

_LOCK_NAME = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f-]{22})\.lock")
_NOT_TERMINALS = {"app-server", "exec", "e", "exec-server", "login", "mcp-server", "review", "sandbox"}
# A process can take up a thread and leave no trace in the folders, as when it joins one in the daemon.
_SCAN_EVERY = 60.0
_LIMIT = "model_auto_compact_token_limit"
_START_SLACK = 1.0  # Linux can date a process's start this much too early


class CodexProcess(Struct, frozen=True):
    pid: int
    started_at: float
    cwd: str
    command: str | None  # the subcommand, unless it is one that shows a terminal
    rollouts: dict[str, Path | None]  # by the id of each thread that it holds; None before the first prompt
    token_limit: int | None = None  # at which it has been told to compact


class CodexProcesses(Struct, frozen=True):
    hosts: tuple[CodexProcess, ...] = ()  # those that hold threads
    daemon: CodexProcess | None = None  # if it is among the hosts
    terminals: tuple[CodexProcess, ...] = ()  # those that hold none, and so show the daemon's


class _PidFile(Struct):
    pid: int


class ProcessFinder(Follower[CodexProcesses]):
    """Follows the processes of one Codex home. It looks for them only while some thread has a lock file."""

    def __init__(self, home: Path) -> None:
        super().__init__(str(home))
        self._home = home
        self._locks = home / "thread-writer-locks"
        self._day_folders: list[Path] = []
        self._identities: dict[int, ProcessIdentity | None] = {}
        self._scan_at = math.inf

    def paths(self) -> list[Path]:
        return [self._locks, *self._day_folders]

    def folders_to_watch(self) -> Iterable[Path]:
        return [self._locks, *filter(os.path.isdir, self._day_folders)]

    def is_due(self, now: float) -> bool:
        if now >= self._scan_at:
            return True
        return any(process_identity(pid) != identity for pid, identity in self._identities.items())

    def may_lag(self, now: float) -> bool:
        return True  # each rollout's own follower hears of its changes

    def read(self, now: float) -> CodexProcesses:
        has_locks = self._locks.is_dir() and any(map(_LOCK_NAME.fullmatch, os.listdir(self._locks)))
        self._scan_at = now + _SCAN_EVERY if has_locks else math.inf
        found = self._scan() if has_locks else []
        hosts = tuple(process for process in found if process.rollouts)
        daemon_pid = self._daemon_pid()
        daemon = next((host for host in hosts if host.pid == daemon_pid), None)
        terminals = tuple(each for each in found if daemon and not (each.rollouts or each.command))
        self._identities = {each.pid: self._identities[each.pid] for each in hosts + terminals}
        self._day_folders = self._folders_of_next_rollouts(hosts)
        return CodexProcesses(hosts, daemon, terminals)

    def _scan(self) -> list[CodexProcess]:
        """Return the processes that have a file of this home open, oldest first."""
        home = Path(os.path.realpath(self._home))
        self._identities = {}
        found = []
        limit = self._configured_limit()
        for process in codex_processes():
            try:
                self._identities[process.pid] = process_identity(process.pid)
                files = open_files_of(process)
                if any(file.is_relative_to(home) for file in files):  # its rollouts may lie behind a symlink
                    found.append(_describe_process(process, files, limit))
            except UNREADABLE as error:  # it has ended, or is another user's
                raise_if_out_of_files(error)
        return sorted(found, key=lambda process: (process.started_at, process.pid))

    def _configured_limit(self) -> int | None:
        """Return that one setting, and keep nothing else of the file, which may hold credentials."""
        try:
            limit = tomllib.loads(read_small(self._home / "config.toml").decode("utf-8-sig")).get(_LIMIT)
        except (OSError, ValueError, RecursionError):
            return None
        return limit if isinstance(limit, int) and limit > 0 else None

    def _daemon_pid(self) -> int | None:
        try:
            return decode(read_small(self._home / "app-server-daemon/daemon.pid"), _PidFile).pid
        except (OSError, ValueError):
            return None

    def _folders_of_next_rollouts(self, hosts: Iterable[CodexProcess]) -> list[Path]:
        """Return where a rollout may appear: under today after a rewind, else on its thread's first day."""
        moments = set()
        for host in hosts:
            moments.add(time.time())
            moments.update(_creation_time(thread) for thread, path in host.rollouts.items() if path is None)
        days = {time.strftime("%Y/%m/%d", time.localtime(min(moment, time.time()))) for moment in moments}
        return [self._home / "sessions" / day for day in sorted(days)]


def codex_processes() -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        if name_of(pid).removeprefix(".").startswith("codex"):  # Nix names it .codex-wrapped
            with contextlib.suppress(psutil.Error):
                yield psutil.Process(pid)


def runs_command(host: int, thread: str, since: float) -> bool:
    """Say whether a process runs a command that one of its threads has started since then."""
    with contextlib.suppress(*UNREADABLE):
        for child in psutil.Process(host).children(recursive=True):
            is_new = child.create_time() >= since - _START_SLACK
            if is_new and thread in variables_of(child.pid, ["CODEX_THREAD_ID"]).values():
                return True
    return False


def _describe_process(process: psutil.Process, files: list[Path], limit: int | None) -> CodexProcess:
    threads = sorted(lock[1] for file in files if (lock := _LOCK_NAME.fullmatch(file.name)))
    # The names start with a time. After a rewind a second id follows the thread's.
    names = sorted((file for file in files if file.match("rollout-*.jsonl")), key=lambda file: file.name)
    by_thread = {file.stem.partition("_")[0][-36:]: file for file in names}
    words = process.cmdline() or [""]
    if flag := re.search(rf"{_LIMIT} *= *(\d{{1,12}})\b", " ".join(words)):
        limit = int(flag[1])
    rollouts = {thread: by_thread.get(thread) for thread in threads}
    return CodexProcess(
        process.pid, process.create_time(), process.cwd(), _subcommand_in(words), rollouts, limit
    )


def _subcommand_in(words: list[str]) -> str | None:
    """Return a command line's subcommand, unless it is one that shows a terminal."""
    if "sandbox" in os.path.basename(words[0]):  # Codex starts itself under such a name to run a command
        return "sandbox"
    # A word after an option may be its value.
    return next(
        (word for before, word in pairwise(words) if word in _NOT_TERMINALS and before[:1] != "-"), None
    )


def _creation_time(thread_id: str) -> float:
    """Return when a thread began. Its id is a version 7 UUID, which starts with the milliseconds."""
    return int(thread_id[:8] + thread_id[9:13], 16) / 1000
