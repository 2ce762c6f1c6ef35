"""What a valid config names that is not there, and would fail at the first press or never match."""

import os
import re
from collections.abc import Iterator, Sequence

from ringdeck.base.programs import find_program
from ringdeck.cli.checks import Finding
from ringdeck.config.folders import is_missing
from ringdeck.config.values import PLACEHOLDERS, Config, KeySettings, Match, Rule, fits_glob
from ringdeck.model.problems import ProblemKind
from ringdeck.model.report import Report
from ringdeck.sources.claude.folders import claude_dirs


def check_config(report: Report, config: Config) -> Iterator[Finding]:
    """Only warnings."""
    yield from _check_claude_dirs(report, config)
    for number, rule in enumerate(config.rules, 1):
        where = f"[[key]] {number}"
        yield from _check_program(f"{where}: press", rule.settings.press)
        yield from _check_cwd(where, rule.match, report, config)
        yield from _check_host(where, rule, config)
        yield from _check_show(where, rule.settings, config)
    for number, remote in enumerate(config.remotes, 1):
        yield from _check_program(f"[[remote]] {number}: via", remote.via)


def _check_claude_dirs(report: Report, config: Config) -> Iterator[Finding]:
    # `doctor` prints the report's problems anyway, and must not wait on a folder that hangs.
    reported = {
        problem.subject
        for problem in report.problems
        if problem.kind in (ProblemKind.MISSING_FOLDER, ProblemKind.NOT_ANSWERING)
    }
    for folder in config.claude_dirs:
        if str(folder) not in reported and not os.path.isdir(folder):
            yield Finding("warn", f"{folder} in `claude_dirs` is not a folder", "Correct it, or take it out.")


def _check_program(where: str, command: Sequence[str] | None) -> Iterator[Finding]:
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
    if not match.folders or not fits_glob("", match.host):
        return
    written = match.folders[0].rstrip("/")
    is_in_use = any(Match(match.folders).matches(session, "") for session in report.sessions)
    if re.search(r"[*?\[]", written) or is_in_use or not is_missing(os.path.expanduser(written)):
        return
    fix = "Correct it, or add `host` if it is on another machine." if config.remotes else "Correct it."
    yield Finding("warn", f'{where}: cwd "{written}" is not a folder', fix)


def _check_host(where: str, rule: Rule, config: Config) -> Iterator[Finding]:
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
    if settings.show and (settings.label or settings.press):
        yield Finding("warn", f"{where}: with show, label and press have no effect", "Take them out.")
    folder = settings.claude_dir
    if folder and folder not in claude_dirs(config.claude_dirs):
        yield Finding(
            "warn",
            f'{where}: claude_dir "{folder}" is not a folder that ringdeck reads',
            "Add it to `claude_dirs`, and write it the same way in both places.",
        )
