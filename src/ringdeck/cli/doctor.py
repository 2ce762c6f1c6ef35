"""`ringdeck doctor` runs every check, and prints what is wrong last, each with its fix."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from ringdeck.base.deadline import CallTimeout, call_with_timeout
from ringdeck.base.log import log_path
from ringdeck.base.text import plain
from ringdeck.cli.checks import Finding, check_with_timeout
from ringdeck.cli.checks.agents import check_other_agents, has_only_other_agents
from ringdeck.cli.checks.config import check_config
from ringdeck.cli.checks.decks import check_decks, check_lock
from ringdeck.cli.checks.link import check_link
from ringdeck.cli.checks.mod import check_mod_is_loaded
from ringdeck.cli.checks.parts import check_parts
from ringdeck.cli.checks.presses import check_presses
from ringdeck.cli.checks.sessions import check_claude, check_sessions
from ringdeck.cli.config import describe_config
from ringdeck.cli.table import console
from ringdeck.config.file import ConfigError, ConfigFile
from ringdeck.config.values import Config
from ringdeck.install.part import Machine
from ringdeck.model.report import Report
from ringdeck.model.session import CLAUDE
from ringdeck.sources.monitor import Monitor

_STYLES = {"ok": "green", "warn": "yellow", "FAIL": "bold red"}
# How long one finding may take, in a check that only reads files and in one that starts programs.
_FILES_TIMEOUT = 10.0
_PROGRAM_TIMEOUT = 60.0


def main(options: Namespace) -> int:
    terminal = console()
    findings = []
    for finding in _run_all_checks(options):
        findings.append(finding)
        if options.all and finding.level == "ok":
            _print_findings(terminal, [finding])
    wrong = [finding for level in ("warn", "FAIL") for finding in findings if finding.level == level]
    summary = f"{len(findings) - len(wrong)} checks passed{'' if wrong else ', and nothing is wrong'}."
    _print_findings(terminal, [Finding("ok", summary if options.all else f"{summary} --all lists them.")])
    for fix in dict.fromkeys((finding.level, finding.fix) for finding in wrong):
        _print_findings(terminal, [finding for finding in wrong if (finding.level, finding.fix) == fix])
    return int(any(finding.level == "FAIL" for finding in wrong))


def _print_findings(terminal: Console, findings: Sequence[Finding]) -> None:
    """Print findings that have one fix, and then that fix."""
    for finding in findings:
        line = Text.assemble((f"{finding.level:<5}", _STYLES[finding.level]), plain(finding.text))
        terminal.print(line, soft_wrap=True)
    if fix := findings[0].fix:
        terminal.print(Text(f"     {plain(fix)}"), soft_wrap=True)


def _run_all_checks(options: Namespace) -> Iterator[Finding]:
    file = call_with_timeout("the config", lambda: ConfigFile(options.config))
    try:
        yield Finding("ok", call_with_timeout("the config", lambda: describe_config(file)))
        config = file.load()
    except (ConfigError, CallTimeout) as error:
        yield Finding("FAIL", str(error), "Mend it. The checks below use the defaults.")
        config = Config()
    with Monitor(config) as monitor:
        report = monitor.wait_for_report()
        yield from check_with_timeout("`claude`", _check_claude_if_used(report), _PROGRAM_TIMEOUT, "FAIL")
        yield from check_sessions(monitor, config)
        folders = {path: folder.details for path, folder in monitor.folders.items()}
        others = monitor.other_agents.report(time.monotonic())
    machine = Machine(options, file, config)
    for subject, findings, seconds in (
        ("the other agents", check_other_agents(others, config), _FILES_TIMEOUT),
        ("the config", check_config(report, config), _FILES_TIMEOUT),
        ("the parts", check_parts(report, machine), _PROGRAM_TIMEOUT),
        ("the mod", check_mod_is_loaded(folders, machine), _FILES_TIMEOUT),
        ("the link", check_link(report, machine), _FILES_TIMEOUT),
        ("a press", check_presses(report, config), _PROGRAM_TIMEOUT),
        ("the lock", check_lock(), _FILES_TIMEOUT),
        ("the decks", check_decks(machine), _FILES_TIMEOUT),
    ):
        yield from check_with_timeout(subject, findings, seconds, "FAIL")
    yield Finding("ok", f"the log of `ringdeck run` is {log_path('run')}")


def _check_claude_if_used(report: Report) -> Iterator[Finding]:
    """Check Claude Code, unless this machine does without it and has other agents."""
    has_session = any(session.agent == CLAUDE and not session.host for session in report.sessions)
    if has_session or not has_only_other_agents():
        yield from check_claude()
