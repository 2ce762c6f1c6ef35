"""Whether the status line route is installed, and runs, and what it has said of the plan."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.programs import own_path
from ringdeck.cli.checks import Finding
from ringdeck.config.values import Config
from ringdeck.install.blockers import Setting, hook_blocker, outranking_status_line
from ringdeck.install.settings import SettingsError
from ringdeck.install.shells import Shell
from ringdeck.install.statusline import (
    GET_GIT_BASH,
    NEEDS_GIT_BASH,
    command_after_install,
    runs_ringdeck,
    unwrapped,
    users_command,
)
from ringdeck.model.report import Allowance, Report, Usage
from ringdeck.sources.claude.folders import claude_dirs

_INSTALL = "Run `ringdeck statusline install`."
_INSTALL_AGAIN = "Run `ringdeck statusline install` again."
_INSTALLED = Finding("ok", "the status line route is installed")
_PROJECTS_ANSWER_WITHIN = 1.5


def check_statusline(report: Report, config: Config) -> Iterator[Finding]:
    own, *others = claude_dirs(config.claude_dirs)
    # A mistyped folder has its own finding, and `install` would refuse it.
    folders = [own, *filter(os.path.isdir, others)]
    running = []
    for claude_dir in folders:
        finding = _check_folder(claude_dir)
        if finding is _INSTALLED:
            running.append(claude_dir)
        where = f" (for {claude_dir})" if len(folders) > 1 else ""
        yield Finding(finding.level, finding.text + where, finding.fix)
    if running:
        yield from _check_projects(report, running[0])
    yield from map(_describe_usage, report.usage)
    if running and not report.usage:
        yield Finding("ok", "no plan usage yet: it comes with a reply, and only with a subscription")


def _check_folder(claude_dir: Path) -> Finding:
    try:
        command = users_command(claude_dir)
    except SettingsError as error:
        return Finding("FAIL", error.cause, "Mend that file.")
    if setting := hook_blocker(claude_dir):
        return Finding("warn", f"the status line route cannot run: {setting.cause}", setting.fix)
    if setting := outranking_status_line(claude_dir):
        if _runs_ringdeck(setting):
            return _INSTALLED
        fix = f"{setting.fix} `ringdeck calibrate` works without the route."
        return Finding("warn", f"the status line route cannot run: {setting.cause}", fix)
    return _check_command(command or "", claude_dir)


def _check_command(command: str, claude_dir: Path) -> Finding:
    wrapping = unwrapped(command)
    wanted = command_after_install(command, claude_dir, wrapping.program if wrapping else Path("ringdeck"))
    if wanted is None:
        return Finding("warn", NEEDS_GIT_BASH, GET_GIT_BASH)
    if wrapping is None:
        if runs_ringdeck(command):
            return _INSTALLED
        return Finding("warn", "the status line route is not installed", _INSTALL)
    if not os.access(wrapping.program, os.X_OK):
        return Finding("warn", f"the status line runs {wrapping.program}, which is gone", _INSTALL_AGAIN)
    if wanted != command:
        text = "the status line route is installed, but by an earlier release or for another shell"
        return Finding("warn", text, _INSTALL_AGAIN)
    return _INSTALLED


def _check_projects(report: Report, claude_dir: Path) -> list[Finding]:
    """Each on a thread that can be left behind, since a session's folder may be on a mount that hangs."""
    projects = [
        session.cwd for session in report.sessions if session.cwd and not (session.host or session.stale)
    ]
    findings: dict[str, Finding | None] = {
        project: Finding("warn", f"the settings in {project} do not answer", "Check that folder's mount.")
        for project in projects
    }

    def check(project: str) -> None:
        findings[project] = _check_project(claude_dir, Path(project))

    threads = [threading.Thread(target=check, args=[project], daemon=True) for project in findings]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + _PROJECTS_ANSWER_WITHIN
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return list(dict.fromkeys(filter(None, findings.values())))


def _check_project(claude_dir: Path, project: Path) -> Finding | None:
    if setting := hook_blocker(claude_dir, project):
        fix = setting.fix
    elif (setting := outranking_status_line(claude_dir, project)) and not _runs_ringdeck(setting):
        wrapper = f"{Shell.SH.quote(own_path())} statusline -- sh -c 'ITS COMMAND'"
        fix = f"{setting.fix} Or change its command to `{wrapper}`."
    else:
        return None
    return Finding("warn", f"the status line route does not run in one project: {setting.cause}", fix)


def _runs_ringdeck(status_line: Setting) -> bool:
    return isinstance(status_line.value, dict) and runs_ringdeck(str(status_line.value.get("command")))


def _describe_usage(usage: Usage) -> Finding:
    minutes = max(0, int(time.time() - usage.seen_at) // 60)
    windows = f"5 hours {_share(usage.five_hour)}, 7 days {_share(usage.seven_day)}"
    return Finding("ok", f"plan usage of {usage.claude_dir}: {windows}, reported {minutes} min ago")


def _share(allowance: Allowance | None) -> str:
    return f"{allowance.pct_used}%" if allowance else "unknown"
