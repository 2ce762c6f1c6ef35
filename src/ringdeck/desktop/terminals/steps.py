"""These are the values that a terminal's function returns or raises."""

from collections.abc import Callable

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program

GIVE_IT_A_RULE = "Give it a [[key]] rule with `press`."


class FocusStep(Struct, frozen=True):
    name: str
    call: Callable[[], object]
    client: int | None = None  # a multiplexer's: the process that shows the pane, in a terminal of its own
    raises_window: bool = False  # a tab's: whether picking it is enough on most desktops


class FocusObstacle(Struct, frozen=True):
    cause: str
    fix: str = GIVE_IT_A_RULE


class FocusBlocked(UserError):
    """This error says why a session cannot be focused before anything is tried, so `doctor` can tell too."""

    def __init__(self, cause: str, fix: str = GIVE_IT_A_RULE) -> None:
        super().__init__(cause)
        self.obstacle = FocusObstacle(cause, fix)


def require_program(program: str) -> None:
    if not find_program(program):
        raise FocusBlocked(f"`{program}` is not on PATH", f"Install `{program}`, or add its folder to PATH.")
