"""This checks each part that ringdeck installs: the status line, the hook, the plugin and the service."""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.channel import address, is_anyone_listening
from ringdeck.base.errors import UserError
from ringdeck.base.log import log_path
from ringdeck.base.programs import own_path
from ringdeck.cli.checks import Finding, check_with_timeout, listed_claude_dirs, local_projects
from ringdeck.config.values import Config
from ringdeck.install import InstallState
from ringdeck.install.claude import hook_blocker, outranking_status_line
from ringdeck.install.hook import HookPart
from ringdeck.install.plugin import PluginPart, installed_plugin_folders, known_apps
from ringdeck.install.service import service_part
from ringdeck.install.settings import SettingsError
from ringdeck.install.shells import Shell
from ringdeck.install.statusline import StatusLinePart, status_line_runs_ringdeck
from ringdeck.model.report import Allowance, Report
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.surfaces.plugin.host import last_connection


def check_statusline(report: Report, config: Config) -> Iterator[Finding]:
    folders = listed_claude_dirs(config)
    running = []
    for claude_dir in folders:
        for finding in check_with_timeout(claude_dir, _check_status_line_in_folder(claude_dir)):
            if finding.level == "ok":
                running.append(claude_dir)
            where = f" (for {claude_dir})" if len(folders) > 1 else ""
            yield Finding(finding.level, finding.text + where, finding.fix)
    if running:
        for project in local_projects(report):
            yield from check_with_timeout(project, _check_status_line_in_project(running[0], project))
    for usage in report.usage:
        minutes = max(0, int(time.time() - usage.seen_at) // 60)
        periods = f"5 hours {_percent_used(usage.five_hour)}, 7 days {_percent_used(usage.seven_day)}"
        yield Finding("ok", f"plan usage of {usage.claude_dir}: {periods}, reported {minutes} min ago")
    if running and not report.usage:
        yield Finding("ok", "no plan usage yet: it comes with a reply, and only with a subscription")


def _check_status_line_in_folder(claude_dir: Path) -> Iterator[Finding]:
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
        yield Finding("warn", f"the status line cannot run: {blocker.cause}", blocker.fix)
    elif status.state is InstallState.ABSENT:
        yield Finding(
            "warn",
            "the status line is not installed, so a few numbers can be outdated",
            "Run `ringdeck statusline install`.",
        )
    elif status.faults:
        yield Finding("warn", status.faults[0], "Run `ringdeck statusline install` again.")
    else:
        yield Finding("ok", "the status line is installed")


def _check_status_line_in_project(claude_dir: Path, project: Path) -> Iterator[Finding]:
    projects_line = outranking_status_line(claude_dir, project)
    if blocker := hook_blocker(claude_dir, project):
        cause, fix = blocker
    elif projects_line and not status_line_runs_ringdeck(projects_line.value):
        cause, fix = projects_line.as_blocker()
        fix += f" Or change its command to `{Shell.SH.quote(own_path())} statusline -- sh -c 'ITS COMMAND'`."
    else:
        return
    yield Finding("warn", f"the status line does not run in one project: {cause}", fix)


def _percent_used(allowance: Allowance | None) -> str:
    return f"{allowance.pct_used}%" if allowance else "unknown"


def check_answers(report: Report, config: Config) -> Iterator[Finding]:
    """Check the answer hook in each config folder and project, and that a ringdeck listens to it."""
    installed_in: list[Path] = []
    for claude_dir in listed_claude_dirs(config):
        yield from check_with_timeout(claude_dir, _check_hook(claude_dir, installed_in))
        if claude_dir in installed_in:
            for project in local_projects(report):
                yield from check_with_timeout(project, _check_hook_in_project(claude_dir, project))
    if installed_in:
        yield _check_hook_has_a_listener()


def _check_hook(claude_dir: Path, installed_in: list[Path]) -> Iterator[Finding]:
    """Check the hook in one config folder, and add the folder to `installed_in` if it has one."""
    hook = HookPart(claude_dir)
    try:
        status = hook.status()
    except SettingsError as error:
        yield Finding(
            "warn", f"cannot tell if the answer hook is installed: {error.cause}", "Mend that file."
        )
        return
    if status.state is InstallState.ABSENT:
        yield Finding(
            "ok", f"answering from the deck is off in {claude_dir}; `ringdeck answer install` turns it on"
        )
        return
    installed_in.append(claude_dir)
    if status.faults:
        is_broken = status.state is InstallState.BROKEN
        yield Finding(
            "FAIL" if is_broken else "warn", status.faults[0], "Run `ringdeck answer install` again."
        )
    elif blocker := hook.blocker():
        yield Finding("FAIL", f"the answer hook does not run: {blocker.cause}", blocker.fix)
    else:
        yield Finding("ok", f"the answer hook is installed in {hook.path}")


def _check_hook_in_project(claude_dir: Path, project: Path) -> Iterator[Finding]:
    blocker = hook_blocker(claude_dir, project)
    if blocker and blocker != hook_blocker(claude_dir):
        yield Finding("warn", f"the answer hook does not run in {project}: {blocker.cause}", blocker.fix)


def _check_hook_has_a_listener() -> Finding:
    if is_anyone_listening():
        return Finding("ok", f"a ringdeck listens for permission requests at {address()}")
    return Finding(
        "warn",
        "no ringdeck listens for permission requests, so they stay in the terminal",
        "Start `ringdeck run` with a deck, or give the plugin six keys in Elgato's app. "
        "Under OpenDeck it never listens.",
    )


def check_plugin() -> Iterator[Finding]:
    folders = installed_plugin_folders()
    if not folders:
        yield Finding("ok", "the plugin is not installed; only Elgato's app and OpenDeck need it")
        return
    for folder in folders:
        yield from _check_plugin_folder(folder)
    yield from _check_last_app_connection()
    yield Finding("ok", f"the plugin's log is {log_path('plugin')}")


def _check_plugin_folder(folder: Path) -> Iterator[Finding]:
    plugin = PluginPart(folder.parent)
    into = ""
    if folder.parent not in known_apps():
        quoted = f'"{folder.parent}"' if sys.platform == "win32" else shlex.quote(str(folder.parent))
        into = f" --into {quoted}"
    reinstall = f"Run `ringdeck plugin install{into}`, then quit the app and start it again."
    status = plugin.status()
    is_broken = status.state is InstallState.BROKEN
    if not is_broken:
        yield Finding("ok", f"the plugin is installed in {folder}, and its launcher starts")
    for fault in status.faults:
        yield Finding("FAIL" if is_broken else "warn", fault, reinstall)


def _check_last_app_connection() -> Iterator[Finding]:
    connection = last_connection()
    if connection is None:
        yield Finding("warn", "no app has started the plugin yet", "Quit the app and start it again.")
        return
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(connection.at))
    if connection.to_elgato:
        yield Finding("ok", f"the plugin last connected to Elgato's app at {when}")
        return
    yield Finding("ok", f"the plugin last connected to OpenDeck, or an app like it, at {when}")
    yield Finding(
        "ok",
        "answering from the deck is off there: OpenDeck takes key presses from the network, "
        "and saves key images to disk",
    )


def check_service(config_path: str | None) -> Iterator[Finding]:
    try:
        service = service_part(config_path)
        status = service.status()
    except (UserError, OSError) as error:
        yield Finding("warn", f"cannot tell if the service is installed: {error}")
        return
    if status.state is not InstallState.ABSENT:
        # Another PATH is enough to make it differ, so that is no warning.
        yield Finding("ok", "; ".join([f"the service is installed in {service.path}", *status.faults]))
    elif not service.blocker():
        yield Finding("ok", "the service is not installed; `ringdeck service install` starts `run` at login")
