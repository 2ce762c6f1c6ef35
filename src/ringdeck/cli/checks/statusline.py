"""This checks whether the status line route is installed and runs, and what it has said of the plan."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.programs import own_path
from ringdeck.cli.checks import Finding, check_with_timeout, listed_claude_dirs, local_projects
from ringdeck.config.values import Config
from ringdeck.install import InstallState
from ringdeck.install.claude import hook_blocker, outranking_status_line
from ringdeck.install.settings import SettingsError
from ringdeck.install.shells import Shell
from ringdeck.install.statusline import StatusLinePart, status_line_runs_ringdeck
from ringdeck.model.report import Allowance, Report
from ringdeck.sources.claude.folders import own_claude_dir


def check_statusline(report: Report, config: Config) -> Iterator[Finding]:
    folders = listed_claude_dirs(config)
    running = []
    for claude_dir in folders:
        for finding in check_with_timeout(claude_dir, _check_route_in_folder(claude_dir)):
            if finding.level == "ok":
                running.append(claude_dir)
            where = f" (for {claude_dir})" if len(folders) > 1 else ""
            yield Finding(finding.level, finding.text + where, finding.fix)
    if running:
        for project in local_projects(report):
            yield from check_with_timeout(project, _check_route_in_project(running[0], project))
    for usage in report.usage:
        minutes = max(0, int(time.time() - usage.seen_at) // 60)
        periods = f"5 hours {_percent_used(usage.five_hour)}, 7 days {_percent_used(usage.seven_day)}"
        yield Finding("ok", f"plan usage of {usage.claude_dir}: {periods}, reported {minutes} min ago")
    if running and not report.usage:
        yield Finding("ok", "no plan usage yet: it comes with a reply, and only with a subscription")


def _check_route_in_folder(claude_dir: Path) -> Iterator[Finding]:
    """Check that the status line is installed in one config folder, and can run."""
    if claude_dir != own_claude_dir() and not os.path.isdir(claude_dir):
        return  # a mistyped folder has its own finding, and `install` would refuse it
    part = StatusLinePart(claude_dir)
    try:
        status = part.status()
        blocker = part.blocker()
    except SettingsError as error:
        yield Finding("FAIL", error.cause, "Mend that file.")
        return
    if blocker:
        yield Finding("warn", f"the status line route cannot run: {blocker.cause}", blocker.fix)
    elif status.state is InstallState.ABSENT:
        yield Finding("warn", "the status line route is not installed", "Run `ringdeck statusline install`.")
    elif status.faults:
        yield Finding("warn", status.faults[0], "Run `ringdeck statusline install` again.")
    else:
        yield Finding("ok", "the status line route is installed")


def _check_route_in_project(claude_dir: Path, project: Path) -> Iterator[Finding]:
    """Warn if a project's own settings keep ringdeck's status line from running."""
    projects_line = outranking_status_line(claude_dir, project)
    if blocker := hook_blocker(claude_dir, project):
        cause, fix = blocker
    elif projects_line and not status_line_runs_ringdeck(projects_line.value):
        cause, fix = projects_line.as_blocker()
        fix += f" Or change its command to `{Shell.SH.quote(own_path())} statusline -- sh -c 'ITS COMMAND'`."
    else:
        return
    yield Finding("warn", f"the status line route does not run in one project: {cause}", fix)


def _percent_used(allowance: Allowance | None) -> str:
    return f"{allowance.pct_used}%" if allowance else "unknown"
