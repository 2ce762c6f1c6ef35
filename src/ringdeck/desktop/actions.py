"""Carries out presses, off the loop."""

import re
import subprocess
import threading
from collections.abc import Callable

from ringdeck.base.errors import Failure, reason
from ringdeck.base.programs import NO_WINDOW
from ringdeck.board.actions import Failed, Focus, Run
from ringdeck.config.values import PLACEHOLDERS, Config
from ringdeck.desktop.terminals import focus
from ringdeck.model.session import Session

PRESS_TIMEOUT = 10.0
_PLACEHOLDER = re.compile(rf"\{{({'|'.join(PLACEHOLDERS)})\}}")


def start(action: Focus | Run, config: Config, on_failure: Callable[[Failed], None]) -> None:
    def work() -> None:
        try:
            perform(action, config)
        except Failure as failure:
            on_failure(Failed(action, str(failure)))

    threading.Thread(target=work, name="press", daemon=True).start()


def perform(action: Focus | Run, config: Config) -> None:
    session = action.session
    if isinstance(action, Run):
        _run([filled_in(word, session) if session else word for word in action.command])
    elif session and session.pid and not session.host:
        focus(session.pid)
    else:
        raise Failure("it has no terminal on this machine; give it a `press` rule")


def filled_in(word: str, session: Session) -> str:
    """In one pass, so that a folder named `{pid}` stays that."""
    values = {
        "cwd": session.cwd,
        "pid": session.pid,
        "session_id": session.reading.session_id,
        "host": session.host,
    }
    return _PLACEHOLDER.sub(lambda match: str(values[match[1]] or ""), word)


def _run(command: list[str]) -> None:
    # No pipes: the command may leave a window open that would hold them.
    quiet = subprocess.DEVNULL
    try:
        code = subprocess.call(
            command,
            timeout=PRESS_TIMEOUT,
            stdin=quiet,
            stdout=quiet,
            stderr=quiet,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{command[0]} was stopped after {PRESS_TIMEOUT:g} s") from None
    except (OSError, ValueError) as error:
        raise Failure(f"cannot start {command[0]}: {reason(error)}") from None
    if code:
        raise Failure(f"{command[0]} exited with {code}")
