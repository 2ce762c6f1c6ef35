"""The check that a ringdeck listens to the hook and the mod, and that each session has loaded the mod."""

from collections.abc import Iterator
from pathlib import Path

from ringdeck.base.channel import address, is_anyone_listening
from ringdeck.cli.checks import Finding, check_with_timeout, who_is
from ringdeck.install.claude import mod_blocker
from ringdeck.install.part import Machine
from ringdeck.model.report import Report
from ringdeck.model.session import HEADLESS, Session
from ringdeck.sources.claude.folders import own_claude_dir
from ringdeck.sources.mods.listener import ask_who_is_connected


def check_link(report: Report, machine: Machine) -> Iterator[Finding]:
    if "answer" in machine.present:
        yield _check_hook_has_a_listener()
    if "control" in machine.present:
        yield from _check_mod(report)


def _check_hook_has_a_listener() -> Finding:
    if is_anyone_listening():
        return Finding("ok", f"a ringdeck listens for permission requests at {address()}")
    return Finding(
        "warn",
        "no ringdeck listens for permission requests, so they stay in the terminal",
        "Start `ringdeck run` with a deck, or give the plugin six keys in Elgato's app. "
        "Under OpenDeck it never listens.",
    )


def _check_mod(report: Report) -> Iterator[Finding]:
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
        yield from check_with_timeout(who_is(session), _explain_missing_mod(session))


def _explain_missing_mod(session: Session) -> Iterator[Finding]:
    if blocker := mod_blocker(own_claude_dir(), Path(session.cwd) if session.cwd else None):
        yield Finding("warn", f"the mod does not run in {who_is(session)}: {blocker.cause}", blocker.fix)
    else:
        yield Finding(
            "warn",
            f"the mod is not connected in {who_is(session)}",
            "Type /reload-plugins there, or restart it on a current Claude Code, without --safe-mode. "
            "A mod takes up to 30 s to find a new ringdeck.",
        )
