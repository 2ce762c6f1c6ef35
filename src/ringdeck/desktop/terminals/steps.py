"""The steps toward a session, which a terminal's function returns, and what those functions share."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.model.focus import FocusObstacle

T = TypeVar("T")

# A program may answer a request to move before it has moved.
MOVE_TIMEOUT = 2.0


class FocusStep(Struct, frozen=True):
    """One move toward a session. Its `call` raises UserError if the move fails."""

    name: str
    call: Callable[[], object]
    doubt: FocusObstacle | None = None  # why the keyboard may be in another session afterwards
    client: ProcessContext | None = None  # a multiplexer's: the process that shows the pane
    raises_window: bool = False  # a tab's: whether picking it also brings its window to the front
    window_title: Callable[[], str] | None = None  # a tab's: how its window's title starts
    retries: Iterable[Callable[[], object]] = ()  # further calls, yielded while the move has not worked


class FocusBlocked(UserError):
    """Why a session cannot be focused, and what the user can do about it."""

    def __init__(self, cause: str, fix: str | None = None) -> None:
        super().__init__(cause)
        self.obstacle = FocusObstacle(cause, fix) if fix else FocusObstacle(cause)


def obstacle_in(error: UserError) -> FocusObstacle:
    """Return the cause and the fix that an error stands for."""
    return error.obstacle if isinstance(error, FocusBlocked) else FocusObstacle(str(error))


def require_program(program: str) -> None:
    """Raise FocusBlocked unless a program is on PATH."""
    if not find_program(program):
        raise FocusBlocked(f"`{program}` is not on PATH", f"Install `{program}`, or add its folder to PATH.")


def run_for_json(context: ProcessContext, command: tuple[str, ...], shape: type[T]) -> T:
    """Run a program on a process's desktop, and return its output as a typed value or raise UserError."""
    try:
        return decode(context.run(*command).encode(), shape)
    except ValueError as error:
        raise UserError(f"cannot read what `{command[0]}` answered") from error


def confirm_move(check: Callable[[], T | None], failure: str, seconds: float | None = None) -> T:
    """Wait a moment for a check to pass, and return its result. Else raise UserError with these words."""
    deadline = time.monotonic() + (seconds or MOVE_TIMEOUT)
    while not (result := check()):
        if time.monotonic() > deadline:
            raise UserError(failure)
        time.sleep(0.02)
    return result
