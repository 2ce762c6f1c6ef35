"""The check that each session has loaded the mod, and why not where it has not."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from ringdeck.base.processes import arguments_of
from ringdeck.cli.checks import Finding, who_is
from ringdeck.gauge.models import release
from ringdeck.install.claude import OLDEST_CLAUDE, STOPS_MOD, blocker_among
from ringdeck.install.part import Blocker, Machine
from ringdeck.install.parts.mod import ModPart
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.source import FolderDetails


def check_mod_is_loaded(folders: Mapping[Path, FolderDetails], machine: Machine) -> Iterator[Finding]:
    if "mod" not in machine.present:
        return  # the check of the parts has said why
    for claude_dir, details in folders.items():
        for result in details.results:
            is_without = result.session.pid and not (result.session.stale or result.evidence.mod)
            if is_without and ModPart(claude_dir).is_installed():
                cause, fix = _why_not_loaded(claude_dir, result.inputs.entry)
                yield Finding("warn", f"the mod is not loaded in {who_is(result.session)}: {cause}", fix)


def _why_not_loaded(claude_dir: Path, entry: Entry) -> Blocker:
    if entry.version and release(entry.version) < release(OLDEST_CLAUDE):
        return Blocker(f"it runs Claude Code {entry.version}", f"Restart it on {OLDEST_CLAUDE} or later.")
    if "--safe-mode" in arguments_of(entry.pid):
        return Blocker("it was started with --safe-mode", "Restart it without.")
    blocker = blocker_among(STOPS_MOD, claude_dir, Path(entry.cwd) if entry.cwd else None)
    return blocker or Blocker("it may have started before the mod was there", "Type /reload-plugins in it.")
