"""The route to a process: through its panes from the inside out, then its tab, then its window."""

import itertools
import logging
from collections.abc import Callable
from typing import ClassVar

from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals import editors, macos, multiplexers, tabs, urls
from ringdeck.desktop.terminals.context import ProcessContext, context_of
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, obstacle_in
from ringdeck.desktop.terminals.window_search import window_step
from ringdeck.model.focus import FocusObstacle, FocusOutcome, Reach

log = logging.getLogger(__name__)

_MULTIPLEXERS = {
    "tmux": multiplexers.tmux_focus_step,
    "screen": multiplexers.screen_focus_step,
    "zellij": multiplexers.zellij_focus_step,
    "herdr": multiplexers.herdr_focus_step,
}
_TABS = (
    tabs.kitty_focus_step,
    tabs.wezterm_focus_step,
    tabs.konsole_focus_step,
    urls.warp_focus_step,
    urls.cmux_focus_step,
    macos.macos_tab_step,
)
# These give a program a device of its own, and pass every key on to it.
_RELAYS = {"asciinema", "doas", "pipenv", "poetry", "script", "su", "sudo"}
# A process with any of these is shown in some window, even if ringdeck cannot find it.
_WINDOW_VARIABLES = {"DISPLAY", "SSH_CONNECTION", "WAYLAND_DISPLAY", "WINDOWID", "WSL_DISTRO_NAME"}
# A client can be attached from inside its own server, which would be a circle.
_DEEPEST_NESTING = 8

OVERTAKEN = FocusObstacle("a later press has taken over")


class FocusAttempt:
    """Takes the steps of one press, or only predicts them, and keeps the outcome so far."""

    # Each press's thread replaces this. A slow press must not take the keyboard back from a later one.
    _newest: ClassVar["FocusAttempt | None"] = None

    def __init__(self, moves: bool) -> None:
        self.moves = moves
        self.outcome = FocusOutcome()
        # Asks whether the session has the keyboard, where its answer can be trusted.
        self.ask_session: Callable[[], bool | None] | None = None
        if moves:
            FocusAttempt._newest = self

    @property
    def is_overtaken(self) -> bool:
        return FocusAttempt._newest is not self

    def take(self, step: FocusStep) -> None:
        """Make a step's move unless this is a prediction, and add it to the outcome."""
        if self.moves:
            for call in itertools.chain([step.call], step.retries):
                if self.is_overtaken:
                    raise FocusBlocked(OVERTAKEN.cause)
                call()
            log.debug("Focused through %s.", step.name)
        self.outcome = replace(self.outcome, through=(*self.outcome.through, step.name))
        if step.doubt:
            self.add_doubt(step.doubt)

    def add_doubt(self, obstacle: FocusObstacle) -> None:
        """Make the outcome near at best, for this reason. An earlier obstacle stays."""
        if self.outcome.reach is Reach.THERE:
            self.outcome = replace(self.outcome, reach=Reach.NEAR, obstacle=obstacle)


def focus_process(context: ProcessContext, attempt: FocusAttempt) -> None:
    """Put the keyboard in a process's terminal, or raise UserError if that gets nowhere near."""
    unreached = focus_as_far_as_possible(context, attempt)
    if unreached is None:
        return
    context, obstacle = unreached
    if not attempt.outcome.through:
        raise FocusBlocked(obstacle.cause, obstacle.fix)
    # With no desktop, as on a Linux console, the pane is all that there is to show.
    has_window = context.is_in_known_terminal or context.is_in_editor
    if has_window or _WINDOW_VARIABLES.intersection(context.variables):
        attempt.add_doubt(obstacle)


def focus_as_far_as_possible(
    context: ProcessContext, attempt: FocusAttempt
) -> tuple[ProcessContext, FocusObstacle] | None:
    """Show a process's panes, tab and window. Return the process whose window is out of reach, and why."""
    for _ in range(_DEEPEST_NESTING):
        if attempt.ask_session and multiplexers.hides_keyboard(context):
            attempt.ask_session = None
        if pane := _innermost_pane_step(context):
            attempt.take(pane)
            if pane.client is None:
                return None
            # A pane's other variables tell only where its server was once started. The client's are true.
            context = pane.client
            continue
        obstacle = _focus_tab_and_window(context, attempt)
        if obstacle is None:
            return None
        if not context.is_nested or context.is_in_known_terminal:
            return context, obstacle
        if context.host_program not in _RELAYS:
            attempt.add_doubt(
                FocusObstacle(f"it runs inside {context.host_program}, which may show something else")
            )
        context = context_of(context.hosts[-1].pid, context.folder)
    raise FocusBlocked("its multiplexer is attached only from inside itself", "Attach from a terminal.")


def _innermost_pane_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that shows a process's pane, if it is directly in a multiplexer."""
    # With no device to go by, the nearest server among the ancestors counts, and then any variable.
    names = [name for host in context.hosts for name in _MULTIPLEXERS if name in host.program.casefold()]
    # An editor that was started from a pane keeps its variables, but is not in it.
    if not context.is_in_editor:
        names += _MULTIPLEXERS
    for name in names:
        if step := _MULTIPLEXERS[name](context):
            return step
    return None


def _focus_tab_and_window(context: ProcessContext, attempt: FocusAttempt) -> FocusObstacle | None:
    """Pick a process's tab and raise its window. Return the obstacle if there is no way to the window."""
    tab = tab_obstacle = None
    try:
        tab = _pick_tab(context, attempt)
    except UserError as error:
        tab_obstacle = obstacle_in(error)
    if tab and tab.raises_window and (tab.doubt or context.is_in_editor):
        return None
    window = None
    obstacle = FocusObstacle("ringdeck knows no way to raise its terminal's window")
    try:
        window = window_step(context, tab, attempt.moves)
    except UserError as error:
        obstacle = obstacle_in(error)
    if tab and tab.raises_window and (window is None or window.doubt):
        return None
    if window is None:
        return tab_obstacle or obstacle
    if tab_obstacle and (window.doubt or context.is_in_editor):
        window = replace(window, doubt=tab_obstacle)
    attempt.take(window)
    return None


def _pick_tab(context: ProcessContext, attempt: FocusAttempt) -> FocusStep | None:
    """Take and return the step that picks a process's tab, if its terminal offers one."""
    # An editor also passes on the variables of the terminal that launched it.
    terminals = (editors.editor_focus_step,) if context.is_in_editor else _TABS
    for terminal in terminals:
        if step := terminal(context):
            attempt.take(step)
            return step
    return None
