"""This checks whether a permission prompt can reach the deck."""

from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.channel import address, is_anyone_listening
from ringdeck.cli.checks import Finding, check_with_timeout, listed_claude_dirs, local_projects
from ringdeck.config.values import Config
from ringdeck.install import InstallState
from ringdeck.install.claude import hook_blocker
from ringdeck.install.hook import HookPart
from ringdeck.install.settings import SettingsError
from ringdeck.model.report import Report


def check_answers(report: Report, config: Config) -> Iterator[Finding]:
    """Check the answer hook in each config folder and project, and that a ringdeck listens to it."""
    installed_in: list[Path] = []
    for claude_dir in listed_claude_dirs(config):
        yield from check_with_timeout(claude_dir, _check_hook(claude_dir, installed_in))
        if claude_dir in installed_in:
            for project in local_projects(report):
                yield from check_with_timeout(project, _check_hook_in_project(claude_dir, project))
    if installed_in:
        yield _check_listener()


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
        yield Finding("FAIL", status.faults[0], "Run `ringdeck answer install` again.")
    elif blocker := hook.blocker():
        yield Finding("FAIL", f"the answer hook does not run: {blocker.cause}", blocker.fix)
    else:
        yield Finding("ok", f"the answer hook is installed in {hook.path}")


def _check_hook_in_project(claude_dir: Path, project: Path) -> Iterator[Finding]:
    blocker = hook_blocker(claude_dir, project)
    if blocker and blocker != hook_blocker(claude_dir):
        yield Finding("warn", f"the answer hook does not run in {project}: {blocker.cause}", blocker.fix)


def _check_listener() -> Finding:
    """Check that some ringdeck listens for permission requests."""
    if is_anyone_listening():
        return Finding("ok", f"a ringdeck listens for permission requests at {address()}")
    return Finding(
        "warn",
        "no ringdeck listens for permission requests, so they stay in the terminal",
        "Start `ringdeck run` with a deck, or give the plugin six keys in Elgato's app. "
        "Under OpenDeck it never listens.",
    )
