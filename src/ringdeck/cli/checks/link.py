"""The check that a ringdeck listens while a consent is given, and that each session is linked to it."""

from collections.abc import Iterator

from ringdeck.cli.checks import Finding, who_is
from ringdeck.install.part import Machine
from ringdeck.link.wire import ask_who_is_linked
from ringdeck.model.report import Report
from ringdeck.model.session import CLAUDE, HEADLESS


def check_link(report: Report, machine: Machine) -> Iterator[Finding]:
    if machine.present.isdisjoint(("answer", "control")):
        return
    linked = ask_who_is_linked()
    if linked is None:
        yield Finding(
            "warn",
            "no ringdeck listens, so requests stay in the terminal and no key has a menu",
            "Start `ringdeck run` with a deck, or give the plugin six keys in Elgato's app. "
            "Under or beside OpenDeck it never listens.",
        )
        return
    yield Finding("ok", f"a ringdeck listens, and sessions linked to it: {len(linked)}")
    for session in report.sessions:
        is_local_claude = session.agent == CLAUDE and session.host is None
        can_link = is_local_claude and not session.stale and session.entrypoint not in HEADLESS
        if can_link and session.pid not in linked:
            fix = "Restart it, if it began before your consent. A session takes 30 s to find a new ringdeck."
            yield Finding("warn", f"{who_is(session)} is not linked to ringdeck", fix)
