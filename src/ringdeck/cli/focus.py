"""`ringdeck focus` goes to a session's terminal, as a press on its key does."""

import logging
import os
from argparse import Namespace
from collections.abc import Mapping, Sequence

from ringdeck.base.errors import UsageError, UserError
from ringdeck.board.text.names import Namer, labelled, names_in_status
from ringdeck.config.file import ConfigFile
from ringdeck.config.ssh import IS_FAR_SIDE, RemoteMode
from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press
from ringdeck.desktop.remote import RemoteFocusReply, focus_for_another_machine
from ringdeck.desktop.terminals.steps import FocusBlocked
from ringdeck.model.actions import Focus, Run
from ringdeck.model.focus import FocusObstacle, Reach
from ringdeck.model.report import Report
from ringdeck.model.session import Session, SessionKey
from ringdeck.seen.urgency import most_in_need
from ringdeck.sources.monitor import Monitor

log = logging.getLogger(__name__)

# A shorter word, such as `db`, may begin an id by chance, and so outranks no part of a name.
_SURE_ID_PREFIX = 4


def main(options: Namespace) -> None:
    if (mode := os.environ.get(IS_FAR_SIDE)) in (RemoteMode.FOCUS, RemoteMode.LOOK):
        print(_answer_remote_request(options, RemoteMode(mode)).json_line())
        return
    config = ConfigFile(options.config).load()
    with Monitor(config) as monitor:
        report = monitor.wait_for_report()
        names = names_in_status(report.sessions, config, Namer())
        session = _choose_session(options.session, report, names, config)
        monitor.seen.note_press(session)
        monitor.seen.wait_until_current()
        press = config.settings_for(session).press
        outcome = perform_press(Run(press, session) if press else Focus(session), config)
        if outcome.reach is Reach.NOT_THERE:
            monitor.seen.note_miss(session)
    if outcome.obstacle is None:
        return
    why = f"{outcome.obstacle.cause}. {outcome.obstacle.fix}"
    if outcome.reach is Reach.NOT_THERE:
        raise UserError(f"Cannot focus {session.name}: {why}")
    log.warning("Pick the tab of %s: %s", session.name, why)


def _choose_session(
    word: str | None, report: Report, names: Mapping[SessionKey, str], config: Config
) -> Session:
    """Return the one session that the word names, or with no word the one that most needs the user."""
    if word is None:
        neediest = most_in_need(report.sessions, config)
        fitting = [neediest] if neediest else []
    else:
        fitting = _sessions_named_by(word, report.sessions, names, config)
    if len(fitting) > 1:
        candidates = "; ".join(
            f"{names[session.key]} (id {session.reading.session_id[:8]}, pid {session.pid or 'none'})"
            for session in fitting
        )
        raise UsageError(f'"{word}" fits {len(fitting)} sessions: {candidates}.')
    if fitting:
        return fitting[0]
    # The session may be behind one of these.
    for problem in (*report.problems, *report.why_empty):
        log.warning("%s", problem)
    if word is None:
        raise UserError("No session needs you.")
    raise UserError(f'No session has the name, id or pid "{word}". `ringdeck status` lists them.')


def _sessions_named_by(
    word: str, sessions: Sequence[Session], names: Mapping[SessionKey, str], config: Config
) -> list[Session]:
    """Return the sessions that the word fits most closely, so that the name `face` is not taken for an id."""

    def has_exact_name_id_or_pid(session: Session) -> bool:
        return word in (
            names[session.key],
            session.reading.session_id,
            str(session.pid or session.key.process),
        )

    def has_name_in_any_case(session: Session) -> bool:
        own_names = (session.name, labelled(session, config.settings_for(session).label))
        with_host = (f"{name}{gap}@{session.host}" for name in own_names for gap in ("", " ") if session.host)
        return word.casefold() in (name.casefold() for name in (names[session.key], *own_names, *with_host))

    def has_id_prefix(session: Session) -> bool:
        return bool(word) and session.reading.session_id.startswith(word.lower())

    def has_long_id_prefix(session: Session) -> bool:
        return len(word) >= _SURE_ID_PREFIX and has_id_prefix(session)

    def has_it_anywhere(session: Session) -> bool:
        texts = (names[session.key], session.name, session.branch or "") if word else ()
        return has_id_prefix(session) or any(word.casefold() in text.casefold() for text in texts)

    for fits in (has_exact_name_id_or_pid, has_name_in_any_case, has_long_id_prefix, has_it_anywhere):
        if fitting := list(filter(fits, sessions)):
            return fitting
    return []


def _answer_remote_request(options: Namespace, mode: RemoteMode) -> RemoteFocusReply:
    """Focus a session for a ringdeck on another machine, whose rules count, and return the reply."""
    try:
        with Monitor(ConfigFile(options.config).load()) as monitor:
            for session in monitor.wait_for_report().sessions:
                if options.session == str(session.key.process):
                    reply = focus_for_another_machine(session, mode)
                    if mode is RemoteMode.FOCUS:
                        monitor.seen.note_press(session)
                    return reply
    except FocusBlocked as blocked:
        return RemoteFocusReply(obstacle=blocked.obstacle)
    except UserError as failure:
        return RemoteFocusReply(obstacle=FocusObstacle(str(failure), "Run `ringdeck doctor`."))
    return RemoteFocusReply(obstacle=FocusObstacle("the session has ended", "Start it again."))
