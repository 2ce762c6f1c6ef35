"""The check of each other agent that is on this machine, and of its sessions."""

import os
from collections.abc import Iterator

from ringdeck.base.programs import find_program
from ringdeck.cli.checks import HUNG, Finding, who_is
from ringdeck.cli.checks.sessions import reading_in_words
from ringdeck.config.values import Config
from ringdeck.install.parts.extensions import EXTENSIONS
from ringdeck.model.reading import WindowSource
from ringdeck.model.report import ProblemKind, Report
from ringdeck.model.session import CODEX
from ringdeck.sources.other_agents import codex_home, status_folder

_FIXES = {
    ProblemKind.IGNORED: "Mend the program that writes it, or delete it.",
    ProblemKind.NO_CODEX_DAEMON: "Run `codex app-server daemon restart`, or take `codex_daemon` out.",
    ProblemKind.NOT_ANSWERING: HUNG,
    ProblemKind.TOO_MANY: "End some sessions.",
    ProblemKind.UNREADABLE: "Mend its permissions, or restart that session.",
}


def has_only_other_agents() -> bool:
    """Say whether this machine has some agent, and no `claude`."""
    if find_program("claude"):
        return False
    has_extensible = any(kind.is_agent_here() for kind in EXTENSIONS)
    return has_extensible or has_codex() or os.path.isdir(status_folder())


def check_other_agents(report: Report, config: Config) -> Iterator[Finding]:
    """Check the agents that are found, given the report of their source."""
    if has_codex():
        count = sum(session.agent == CODEX for session in report.sessions)
        yield Finding("ok", f"Codex in {codex_home()}: threads listed: {count}")
        if not config.codex_daemon:
            yield Finding("ok", "Codex's approvals look like running tools, without `codex_daemon = true`")
    if os.path.isdir(status_folder()):
        yield Finding("ok", f"status files are read from {status_folder()}")
    for problem in report.problems:
        has_files = problem.kind is ProblemKind.NO_CODEX_DAEMON
        yield Finding("warn" if has_files else "FAIL", str(problem), _FIXES.get(problem.kind))
    for session in report.sessions:
        reading = config.apply_window(session).reading
        text = f"{who_is(session)}: {session.agent} gives {reading_in_words(reading)}"
        is_guess = reading.window_source is WindowSource.DEFAULT and reading.tokens_used is not None
        yield Finding("warn", text, reading.note) if is_guess else Finding("ok", text)


def has_codex() -> bool:
    return os.path.isdir(codex_home()) or find_program(CODEX) is not None
