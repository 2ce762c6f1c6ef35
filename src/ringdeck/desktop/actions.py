"""Presses and notifications, each on a thread of its own, so that the loop never waits for one."""

import logging
import os
import re
import threading
from collections.abc import Callable

from ringdeck.base.errors import UserError
from ringdeck.base.programs import start_and_leave
from ringdeck.base.text import plain
from ringdeck.base.workers import log_crash
from ringdeck.config.values import Config
from ringdeck.desktop.local import focus_local_session
from ringdeck.desktop.remote import focus_remote_session
from ringdeck.desktop.terminals.route import OVERTAKEN, FocusAttempt
from ringdeck.desktop.terminals.steps import obstacle_in
from ringdeck.desktop.witness import witnessed
from ringdeck.model.actions import ActionEnded, Focus, Notify, Run
from ringdeck.model.focus import FocusObstacle, FocusOutcome, Reach
from ringdeck.model.session import Session

log = logging.getLogger(__name__)

PRESS_TIMEOUT = 10.0
MOST_IN_FLIGHT = 8
_MOST_NOTIFICATIONS = 32
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_free_press_slots = threading.BoundedSemaphore(MOST_IN_FLIGHT)
_free_notification_slots = threading.BoundedSemaphore(_MOST_NOTIFICATIONS)


def start_press(action: Focus | Run, config: Config, on_end: Callable[[ActionEnded], None]) -> None:
    """Start a press on a new thread, and call `on_end` with its outcome unless a later press takes over."""

    def press_and_report() -> None:
        if not _free_press_slots.acquire(blocking=False):
            on_end(ActionEnded(action, _not_there(f"{MOST_IN_FLIGHT} earlier presses are still running")))
            return
        try:
            outcome = perform_press(action, config)
        except Exception as error:  # noqa: BLE001 (the key must not pretend that it worked)
            log_crash("press", error)
            outcome = _not_there(f"the press crashed with {type(error).__name__}")
        finally:
            _free_press_slots.release()
        if outcome.obstacle != OVERTAKEN:
            on_end(ActionEnded(action, outcome))

    try:
        threading.Thread(target=press_and_report, name="press", daemon=True).start()
    except RuntimeError:
        on_end(ActionEnded(action, _not_there("the system has no thread to spare")))


def perform_press(action: Focus | Run, config: Config) -> FocusOutcome:
    """Carry out a press, and return how far it got. A rule's command that succeeds counts as there."""
    if isinstance(action, Focus):
        return _focus_session(action.session, config, FocusAttempt(moves=True))
    try:
        _run_press_command(press_command_line(action))
    except UserError as error:
        return FocusOutcome(Reach.NOT_THERE, FocusObstacle(str(error), "Change the rule's `press`."))
    return FocusOutcome()


def predict_focus(session: Session, config: Config) -> FocusOutcome:
    """Return how far a press on a session would get, without moving anything."""
    return _focus_session(session, config, FocusAttempt(moves=False))


def _focus_session(session: Session, config: Config, attempt: FocusAttempt) -> FocusOutcome:
    remotes = {remote.host: remote for remote in config.remotes}
    try:
        if not session.host:
            focus_local_session(session, attempt)
        elif session.host in remotes:
            focus_remote_session(session, remotes[session.host], attempt)
        else:
            return _not_there(f"the config no longer has a [[remote]] for {session.host}")
    except UserError as error:
        attempt.outcome = FocusOutcome(Reach.NOT_THERE, obstacle_in(error), attempt.outcome.through)
    if not (attempt.moves and attempt.ask_session):
        return attempt.outcome
    outcome = witnessed(attempt.outcome, attempt.ask_session)
    return FocusOutcome(Reach.NOT_THERE, OVERTAKEN) if attempt.is_overtaken else outcome


def _not_there(cause: str) -> FocusOutcome:
    """Return the outcome of a press that failed for this cause."""
    return FocusOutcome(Reach.NOT_THERE, FocusObstacle(cause))


def press_command_line(action: Run, **more: str) -> list[str]:
    program, *arguments = action.command
    words = [os.path.expanduser(program), *arguments]
    return [_fill_placeholders(word, action.session, **more) for word in words] if action.session else words


def start_notification(notice: Notify, command: tuple[str, ...]) -> None:
    """Run the `notify` command on a new thread. However it fails, that is only logged."""

    def run_command() -> None:
        try:
            words = press_command_line(Run(command, notice.session), name=plain(notice.name), why=notice.why)
            _run_press_command(words)
        except UserError as failure:
            log.warning("notify: %s.", failure)
        finally:
            _free_notification_slots.release()

    if not _free_notification_slots.acquire(blocking=False):
        log.warning("notify: %d earlier runs have not ended.", _MOST_NOTIFICATIONS)
        return
    try:
        threading.Thread(target=run_command, name="notify", daemon=True).start()
    except RuntimeError:
        _free_notification_slots.release()
        log.warning("notify: the system has no thread to spare.")


def _fill_placeholders(word: str, session: Session, **more: str) -> str:
    """Replace the placeholders in a word in one pass, so that a folder named `{pid}` stays that."""
    values = {
        "cwd": session.cwd,
        "pid": session.pid,
        "session_id": session.reading.session_id,
        "host": session.host,
        **more,
    }
    filled = _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0]) or ""), word)
    if filled.startswith("-") and not word.startswith("-"):
        raise UserError(f"{word} would start with a dash, and be taken for an option")
    return filled


def _run_press_command(command: list[str]) -> None:
    if process := start_and_leave(command, PRESS_TIMEOUT):
        process.kill()
        process.wait()
        raise UserError(f"{command[0]} was stopped after {PRESS_TIMEOUT:g} s")
