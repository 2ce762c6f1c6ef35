"""Whether a press will get anywhere."""

from collections.abc import Iterator

from ringdeck.cli.checks.finding import Finding, who_is
from ringdeck.config.values import Config
from ringdeck.desktop.terminals import methods_for
from ringdeck.model.report import Report
from ringdeck.model.session import Session


def check_presses(report: Report, config: Config) -> Iterator[Finding]:
    for session in report.sessions:
        yield _check_press(who_is(session), session, config)


def _check_press(who: str, session: Session, config: Config) -> Finding:
    if command := config.settings_for(session).press:
        return Finding("ok", f"{who}: a press runs {command[0]}")
    if methods := methods_for(session.pid) if session.pid and not session.host else []:
        return Finding(
            "ok", f"{who}: a press focuses it through {', else '.join(name for name, _ in methods)}"
        )
    return Finding("warn", f"{who}: a press cannot focus it", "Give it a [[key]] rule with `press`.")
