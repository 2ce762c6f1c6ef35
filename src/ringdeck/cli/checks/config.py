"""The check of what a valid config names but is not there, and would fail or never match."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ringdeck.base.programs import find_program
from ringdeck.cli.checks import Finding, check_with_timeout
from ringdeck.config.values import PLACEHOLDERS, Config, KeySettings, Match, Rule, fits_glob
from ringdeck.model.report import ProblemKind, Report
from ringdeck.sources.claude.folders import own_claude_dir


def check_config(report: Report, config: Config) -> Iterator[Finding]:
    """Warn of each folder, program or host that the config names and that is not there."""
    # `doctor` prints the report's problems anyway.
    reported = {problem.subject for problem in report.problems if problem.kind is ProblemKind.MISSING_FOLDER}
    for folder in config.claude_dirs:
        if str(folder) not in reported:
            yield from check_with_timeout(folder, _check_claude_dir(folder))
    yield from check_with_timeout("notify", _check_program_is_found("notify", config.notify))
    for number, rule in enumerate(config.rules, 1):
        where = f"[[key]] {number}"
        yield from check_with_timeout(where, _check_program_is_found(f"{where}: press", rule.settings.press))
        yield from check_with_timeout(where, _check_cwd(where, rule.match, report, config))
        yield from _check_host(where, rule, config)
        yield from _check_show(where, rule.settings, config)
    for number, remote in enumerate(config.remotes, 1):
        where = f"[[remote]] {number}"
        yield from check_with_timeout(where, _check_program_is_found(f"{where}: via", remote.via))


def _check_claude_dir(folder: Path) -> Iterator[Finding]:
    if not os.path.isdir(folder):
        yield Finding("warn", f"{folder} in `claude_dirs` is not a folder", "Correct it, or take it out.")


def _check_program_is_found(where: str, command: Sequence[str] | None) -> Iterator[Finding]:
    if not command or any(f"{{{name}}}" in command[0] for name in PLACEHOLDERS):
        return
    program = command[0]
    if find_program(os.path.expanduser(program)):
        return
    if " " in program and find_program(os.path.expanduser(program.partition(" ")[0])):
        fix = 'There is no shell, so give each argument apart, as in ["code", "."].'
    elif os.path.isfile(os.path.expanduser(program)) and os.path.dirname(program):
        fix = "Make that file executable, or put the program that runs it first."
    else:
        fix = "Correct the name, install the program, or give its full path."
    yield Finding("warn", f'{where} runs "{program}", and there is no such program', fix)


def _check_cwd(where: str, match: Match, report: Report, config: Config) -> Iterator[Finding]:
    """Warn if a rule's `cwd` is no folder here and no session is in it."""
    if not match.folders or not fits_glob("", match.host):
        return
    written = match.folders[0].rstrip("/")
    is_in_use = any(Match(match.folders).matches(session, "") for session in report.sessions)
    if re.search(r"[*?\[]", written) or is_in_use or _is_folder_in_any_case(os.path.expanduser(written)):
        return
    fix = "Correct it, or add `host` if it is on another machine." if config.remotes else "Correct it."
    yield Finding("warn", f'{where}: cwd "{written}" is not a folder', fix)


def _is_folder_in_any_case(folder: str) -> bool:
    """Return whether the folder exists in any letter case, which rules ignore and a disk may not."""
    any_case = re.sub("[A-Za-z]", lambda letter: f"[{letter[0]}{letter[0].swapcase()}]", glob.escape(folder))
    return os.path.isdir(f"{folder}/") or bool(glob.glob(f"{any_case}/"))


def _check_host(where: str, rule: Rule, config: Config) -> Iterator[Finding]:
    """Warn if a rule's `host` is no remote, or if it sets a window for one."""
    host = rule.match.host
    if fits_glob("", host):
        return
    hosts = [remote.host for remote in config.remotes]
    if not any(fits_glob(known, host) for known in hosts):
        choices = f", or name one of these: {', '.join(hosts)}" if hosts else ""
        yield Finding(
            "warn", f'{where}: host "{host}" is no [[remote]]', f"Add a [[remote]] for it{choices}."
        )
    if rule.settings.window:
        yield Finding(
            "warn",
            f"{where}: window never applies to a remote session",
            "Put that rule into the config on the other machine.",
        )


def _check_show(where: str, settings: KeySettings, config: Config) -> Iterator[Finding]:
    """Warn of settings that have no effect beside a rule's `show`."""
    if settings.show and (settings.label or settings.press):
        yield Finding("warn", f"{where}: with show, label and press have no effect", "Take them out.")
    folder = settings.claude_dir
    if folder and folder not in (own_claude_dir(), *config.claude_dirs):
        yield Finding(
            "warn",
            f'{where}: claude_dir "{folder}" is not a folder that ringdeck reads',
            "Add it to `claude_dirs`, and write it the same way in both places.",
        )
