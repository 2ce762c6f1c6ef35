"""How a Claude Code process was started."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.files import read_small
from ringdeck.base.processes import arguments_of, started_at, variables_of
from ringdeck.sources.claude.folders import SAFE_ID
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.settings.files import MODEL_VARIABLES, VARIABLES

_FLAGS = ("--autocompact", "--settings", "--setting-sources", "--model", "--resume", "-r", "--fork-session")


class _JobState(Struct, rename="camel"):
    respawn_flags: tuple[str, ...] = ()
    moved_from_session_id: str | None = None


class Launch(Struct, frozen=True):
    """The flags and variables of a process that bear on its window. Others could hold a prompt."""

    flags: Mapping[str, str]
    variables: Mapping[str, str]
    created_at: float | None
    resumed_id: str | None  # the session that it took up
    copied_id: str | None  # the one that it copied under a new id
    moved_from: str | None  # the one that has moved to the background, and is now this job


def launch_of(claude_dir: Path, entry: Entry, inherited: Mapping[str, str]) -> Launch:
    """Read how an entry's process was started. `inherited` is a hook's copy of its variables."""
    job = _read_job_state(claude_dir, entry)
    # A background job runs in a spare process that was started without its flags.
    flags = _parse_launch_flags(job.respawn_flags if job else arguments_of(entry.pid))
    variables = {**inherited, **variables_of(entry.pid, (*VARIABLES, *MODEL_VARIABLES, "PWD"))}
    resumed_id = flags.get("--resume") or flags.get("-r")
    forked_id = resumed_id if "--fork-session" in flags else None
    moved_from = job.moved_from_session_id if job else None
    copied_id = moved_from or forked_id
    return Launch(
        flags,
        variables,
        started_at(entry.pid),
        resumed_id,
        copied_id if copied_id and re.match(SAFE_ID, copied_id) else None,
        moved_from,
    )


def _read_job_state(claude_dir: Path, entry: Entry) -> _JobState | None:
    if job_id := entry.job_id or entry.id:
        with contextlib.suppress(OSError, ValueError):
            return decode(read_small(claude_dir / "jobs" / job_id / "state.json"), _JobState)
    return None


def _parse_launch_flags(arguments: Sequence[str]) -> dict[str, str]:
    flags = {}
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        if word == "--":
            break
        name, joined, value = word.partition("=")
        if name in _FLAGS:
            argument = value if joined else following
            flags[name] = "" if name == "--fork-session" else argument  # a prompt may follow that one
    return flags
