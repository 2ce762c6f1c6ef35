"""The check that a press on each session's key will get somewhere."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ringdeck.base.errors import UserError
from ringdeck.base.programs import resolved
from ringdeck.cli.checks import Finding, who_is
from ringdeck.config.values import Config
from ringdeck.desktop.actions import predict_focus, press_command_line
from ringdeck.model.actions import Run
from ringdeck.model.focus import FocusOutcome, Reach
from ringdeck.model.report import Report
from ringdeck.model.session import Session

# A remote session takes a connection of its own, and sshd turns away more than ten at a time.
_AT_ONCE = 4


def check_presses(report: Report, config: Config) -> Iterator[Finding]:
    """Say for each session what a press on its key would do, without doing it."""
    with_a_key = [session for session in report.sessions if not config.settings_for(session).hide]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(lambda session: _check_what_a_press_does(session, config), with_a_key)


def _check_what_a_press_does(session: Session, config: Config) -> Finding:
    if command := config.settings_for(session).press:
        return _check_press_command(who_is(session), Run(command, session))
    return _describe_outcome(who_is(session), predict_focus(session, config))


def _check_press_command(who: str, action: Run) -> Finding:
    try:
        resolved(press_command_line(action))
    except UserError as failure:
        return Finding("warn", f"{who}: a press fails: {failure}", "Change the rule's `press`.")
    return Finding("ok", f"{who}: a press runs {action.command[0]}")


def _describe_outcome(who: str, outcome: FocusOutcome) -> Finding:
    way = ", then ".join(outcome.through)
    obstacle = outcome.obstacle
    if obstacle is None:
        return Finding("ok", f"{who}: a press focuses it through {way}")
    if outcome.reach is Reach.NEAR:
        return Finding(
            "warn", f"{who}: a press gets only near it, through {way}: {obstacle.cause}", obstacle.fix
        )
    return Finding("warn", f"{who}: a press cannot focus it: {obstacle.cause}", obstacle.fix)
