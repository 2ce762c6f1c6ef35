"""Carries out presses, off the loop."""

import os
import re
import subprocess
import threading
from collections.abc import Callable

from ringdeck.base.errors import UserError, reason
from ringdeck.base.programs import NO_WINDOW, resolved
from ringdeck.base.workers import log_crash
from ringdeck.board.actions import ActionFailed, Focus, Run
from ringdeck.config.ssh import RemoteMode
from ringdeck.config.values import PLACEHOLDERS, Config
from ringdeck.desktop.local import local_route
from ringdeck.desktop.remote import remote_route
from ringdeck.desktop.terminals.method import Obstacle
from ringdeck.desktop.terminals.route import Route
from ringdeck.model.session import Session

PRESS_TIMEOUT = 10.0
MOST_IN_FLIGHT = 8
_PLACEHOLDER = re.compile(rf"\{{({'|'.join(PLACEHOLDERS)})\}}")
_room = threading.BoundedSemaphore(MOST_IN_FLIGHT)


def start(action: Focus | Run, config: Config, on_failure: Callable[[ActionFailed], None]) -> None:
    """Never waits. `on_failure` is called from any thread, with a cause that is fit for the log."""

    def work() -> None:
        if cause := _attempt(action, config):
            on_failure(ActionFailed(action, cause))

    try:
        threading.Thread(target=work, name="press", daemon=True).start()
    except RuntimeError:
        on_failure(ActionFailed(action, "the system has no thread to spare"))


def _attempt(action: Focus | Run, config: Config) -> str | None:
    """Returns the cause, if it fails."""
    if not _room.acquire(blocking=False):
        return f"{MOST_IN_FLIGHT} earlier presses are still running"
    try:
        perform(action, config)
    except UserError as failure:
        return str(failure)
    except Exception as error:  # noqa: BLE001 (the key must not pretend that it worked)
        log_crash("press", error)
        return f"the press crashed with {type(error).__name__}"
    finally:
        _room.release()
    return None


def perform(action: Focus | Run, config: Config) -> None:
    if isinstance(action, Run):
        _run(command_line(action))
    else:
        route_to(action.session, config, RemoteMode.FOCUS).follow()


def route_to(session: Session, config: Config, mode: RemoteMode) -> Route:
    """With RemoteMode.FOCUS, another machine has done its part by the time that this returns."""
    if not session.host:
        return local_route(session)
    for remote in config.remotes:
        if remote.host == session.host:
            return remote_route(session, remote, mode)
    return Route(obstacle=Obstacle(f"the config no longer has a [[remote]] for {session.host}"))


def command_line(action: Run) -> list[str]:
    program, *arguments = action.command
    words = [os.path.expanduser(program), *arguments]
    return [_filled_in(word, action.session) for word in words] if action.session else words


def _filled_in(word: str, session: Session) -> str:
    """In one pass, so that a folder named `{pid}` stays that."""
    values = {
        "cwd": session.cwd,
        "pid": session.pid,
        "session_id": session.reading.session_id,
        "host": session.host,
    }
    filled = _PLACEHOLDER.sub(lambda match: str(values[match[1]] or ""), word)
    if filled.startswith("-") and not word.startswith("-"):
        raise UserError(f"{word} would start with a dash, and be taken for an option")
    return filled


def _run(command: list[str]) -> None:
    # No pipes: the command may leave a window open that would hold them.
    quiet = subprocess.DEVNULL
    try:
        code = subprocess.call(
            resolved(command),
            timeout=PRESS_TIMEOUT,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{command[0]} was stopped after {PRESS_TIMEOUT:g} s") from None
    except (OSError, ValueError) as error:
        raise UserError(f"cannot start {command[0]}: {reason(error)}") from None
    if code:
        raise UserError(f"{command[0]} exited with {code}")
