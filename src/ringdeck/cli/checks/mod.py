"""This checks whether the deck can compact, stop and prompt each session."""

from collections.abc import Iterator
from pathlib import Path

from ringdeck.cli.checks import Finding, check_with_timeout, listed_claude_dirs, who_is
from ringdeck.config.values import Config
from ringdeck.install import InstallState
from ringdeck.install.claude import mod_blocker
from ringdeck.install.mod import NOT_ON_WINDOWS, ModPart
from ringdeck.model.report import Report
from ringdeck.model.session import HEADLESS, Session
from ringdeck.sources.mods.listener import ask_who_is_connected


def check_mod(report: Report, config: Config) -> Iterator[Finding]:
    """Check the mod in each config folder, and that each session has loaded it."""
    runs_in: list[Path] = []
    for claude_dir in listed_claude_dirs(config):
        yield from check_with_timeout(claude_dir, _check_folder(claude_dir, runs_in))
    if not runs_in:
        return
    connected = ask_who_is_connected()
    if connected is None:
        yield Finding(
            "warn",
            "no ringdeck listens for the mod, so no key has a menu",
            "Start `ringdeck run` with a deck, or give the plugin three keys in Elgato's app. "
            "Under or beside OpenDeck it never listens.",
        )
        return
    sessions = [
        session
        for session in report.sessions
        if session.is_local_claude and not session.stale and session.entrypoint not in HEADLESS
    ]
    missing = [session for session in sessions if session.pid not in connected]
    yield Finding("ok", f"the mod is connected in {len(sessions) - len(missing)} of {len(sessions)} sessions")
    for session in missing:
        yield from check_with_timeout(who_is(session), _explain_missing_mod(session, runs_in[0]))


def _check_folder(claude_dir: Path, runs_in: list[Path]) -> Iterator[Finding]:
    """Check the mod in one config folder, and add the folder to `runs_in` if it can run there."""
    mod = ModPart(claude_dir)
    status = mod.status()
    blocker = mod.blocker()
    if blocker is NOT_ON_WINDOWS:
        yield Finding("ok", f"acting from the deck is off: {blocker.cause}")
    elif status.state is InstallState.ABSENT:
        yield Finding(
            "ok", f"acting from the deck is off in {claude_dir}; `ringdeck control install` turns it on"
        )
    elif blocker:
        yield Finding("FAIL", f"the mod does not run: {blocker.cause}", blocker.fix)
    elif status.faults:
        yield Finding("warn", status.faults[0], "Run `ringdeck control install` again.")
    else:
        runs_in.append(claude_dir)
        yield Finding("ok", f"the mod is installed in {mod.path}")


def _explain_missing_mod(session: Session, claude_dir: Path) -> Iterator[Finding]:
    if blocker := mod_blocker(claude_dir, Path(session.cwd) if session.cwd else None):
        yield Finding("warn", f"the mod does not run in {who_is(session)}: {blocker.cause}", blocker.fix)
    else:
        yield Finding(
            "warn",
            f"the mod is not connected in {who_is(session)}",
            "Type /reload-plugins there, or restart it on a current Claude Code, without --safe-mode. "
            "A mod takes up to 30 s to find a new ringdeck.",
        )
