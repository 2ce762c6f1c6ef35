"""The `claude` command, and its list of sessions."""

import json
import os
import re
from functools import lru_cache
from pathlib import Path

from ringdeck.base.decode import decode
from ringdeck.base.errors import Failure, reason
from ringdeck.base.programs import find_program, output_of
from ringdeck.base.watched import Stamp, stamp_of
from ringdeck.gauge.ids import release
from ringdeck.sources.claude.folders import environment_for
from ringdeck.sources.claude.sessions.registry import Entry

AGENTS_SINCE = "2.1.145"
TIMEOUT = 5.0


class NotInstalled(Failure):
    pass


def find_claude(at_least: str = AGENTS_SINCE) -> tuple[str, str]:
    """Its path and version. An older one would take our arguments for a prompt, and the user would pay."""
    program = find_program("claude")
    if program is None:
        raise NotInstalled("`claude` is not on PATH")
    try:
        version = _version(program, stamp_of(os.stat(program)))
    except OSError as error:
        raise Failure(f"cannot start {program}: {reason(error)}") from None
    if release(version) < release(at_least):
        raise Failure(f"Claude Code {version} is too old (this needs {at_least}; run `claude update`)")
    return program, version


@lru_cache(maxsize=1)
def _version(program: str, _stamp: Stamp) -> str:
    output = output_of([program, "--version"], TIMEOUT)
    # A wrapper may print a warning first, with other versions in it.
    match = re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", output)
    match = match or re.search(r"^(\d+\.\d+\.\d+)\s*$", output, re.MULTILINE)
    if match is None:
        raise Failure("`claude --version` printed no version")
    return match[1]


def list_agents(claude_dir: Path) -> tuple[list[Entry], int]:
    """The sessions of one config folder, and how many rows made no sense."""
    program, _ = find_claude()
    rows = _array_in(output_of([program, "agents", "--json"], TIMEOUT, environment_for(claude_dir)))
    entries = []
    unreadable = 0
    for row in rows:
        if isinstance(row, dict) and row.get("pid") is None and _is_finished(row.get("state")):
            continue
        try:
            entries.append(decode(json.dumps(row).encode(), Entry))
        except ValueError:
            unreadable += 1
    return entries, unreadable


def _is_finished(job_state: object) -> bool:
    return job_state in ("done", "completed", "failed", "stopped", "killed", "cancelled")


def _array_in(output: str) -> list[object]:
    """Warnings may stand before and after the JSON."""
    for start in list(re.finditer(r"^\ufeff?(?=\[\s*[{\]])", output, re.MULTILINE))[:20]:
        try:
            return list(json.JSONDecoder().raw_decode(output, start.end())[0])
        except (ValueError, RecursionError):
            continue
    raise Failure("`claude agents --json` printed no list of sessions")
