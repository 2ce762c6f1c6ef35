"""Whether a permission prompt can reach the deck."""

import os
from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.channel import address, is_anyone_listening
from ringdeck.cli.checks import Finding
from ringdeck.config.values import Config
from ringdeck.install.blockers import hook_blocker
from ringdeck.install.hook import InstalledHook, installed_hook
from ringdeck.install.settings import SettingsError, settings_path
from ringdeck.model.report import Report
from ringdeck.sources.claude.folders import claude_dirs


def check_answers(report: Report, config: Config) -> Iterator[Finding]:
    is_installed_anywhere = False
    for claude_dir in claude_dirs(config.claude_dirs):
        try:
            hook = installed_hook(claude_dir)
        except SettingsError as error:
            yield Finding(
                "warn", f"cannot tell if the answer hook is installed: {error.cause}", "Mend that file."
            )
            continue
        if hook is None:
            yield Finding(
                "ok", f"answering from the deck is off in {claude_dir}; `ringdeck answer install` turns it on"
            )
            continue
        is_installed_anywhere = True
        yield _check_hook(hook, claude_dir)
        yield from _check_projects(report, claude_dir)
    if is_installed_anywhere:
        yield _check_listener()


def _check_hook(hook: InstalledHook, claude_dir: Path) -> Finding:
    where = settings_path(claude_dir)
    if hook.program and not (os.path.isfile(hook.program) and os.access(hook.program, os.X_OK)):
        text = f"the answer hook in {where} runs {hook.program}, which is gone or cannot be run"
        return Finding("FAIL", text, "Run `ringdeck answer install` again.")
    if blocker := hook_blocker(claude_dir):
        return Finding("FAIL", f"the answer hook does not run: {blocker.cause}", blocker.fix)
    return Finding("ok", f"the answer hook is installed in {where}")


def _check_projects(report: Report, claude_dir: Path) -> Iterator[Finding]:
    everywhere = hook_blocker(claude_dir)
    # A stale session's files may hang.
    local = [session for session in report.sessions if not (session.host or session.stale)]
    for project in sorted({session.cwd for session in local if session.cwd}):
        blocker = hook_blocker(claude_dir, Path(project))
        if blocker and blocker != everywhere:
            yield Finding("warn", f"the answer hook does not run in {project}: {blocker.cause}", blocker.fix)


def _check_listener() -> Finding:
    if is_anyone_listening():
        return Finding("ok", f"a ringdeck listens for permission requests at {address()}")
    return Finding(
        "warn",
        "no ringdeck listens for permission requests, so they stay in the terminal",
        "Start `ringdeck run` with a deck, or give the plugin six keys in Elgato's app. "
        "Under OpenDeck it never listens.",
    )
