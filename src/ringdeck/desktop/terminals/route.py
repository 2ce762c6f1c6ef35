"""A route leads to a process through its panes from the inside out, then its tab, then its window."""

import logging
from collections.abc import Callable, Iterable

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals import desktops, editors, macos, panes
from ringdeck.desktop.terminals.context import ProcessContext, context_of
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusObstacle, FocusStep

log = logging.getLogger(__name__)

Terminal = Callable[[ProcessContext], FocusStep | None]
Steps = tuple[FocusStep, ...]

_MULTIPLEXERS = {
    "tmux": panes.tmux_focus_step,
    "zellij": panes.zellij_focus_step,
    "herdr": panes.herdr_focus_step,
}
_TABS = (panes.kitty_focus_step, panes.wezterm_focus_step)
# The most exact first. A compositor comes before X11, which under it sees only some of the windows.
_DESKTOPS = (
    macos.raise_app_step,
    desktops.sway_focus_step,
    desktops.hyprland_focus_step,
    desktops.x11_step_by_process,
    desktops.raise_console_step,
)
_WINDOWS = (macos.macos_terminal_focus_step, *_DESKTOPS, desktops.x11_step_by_window_id)
# A client can be attached from inside its own server, which would be a circle.
_DEEPEST_NESTING = 4

NO_WAY = FocusObstacle("ringdeck knows no way to focus its terminal")


class FocusRoute(Struct, frozen=True, kw_only=True):
    panes: Steps = ()  # each is switched
    tabs: Steps = ()  # tried until one works
    windows: Steps = ()  # likewise
    obstacle: FocusObstacle | None = None  # the first thing that keeps a press from going all the way
    outermost: ProcessContext | None = None  # the process that runs in the terminal itself

    @property
    def stages(self) -> list[Steps]:
        """Return the groups of steps in the order that they are taken. Those in a group are alternatives."""
        stages = [*((pane,) for pane in self.panes), self.tabs, self.windows]
        return [stage for stage in stages if stage]

    def preceded_by(self, *steps: FocusStep) -> "FocusRoute":
        return replace(self, panes=(*steps, *self.panes))

    def follow(self) -> None:
        """Take the steps, and raise UserError unless they at least show the session's pane or window."""
        if not self.stages:
            obstacle = self.obstacle or NO_WAY
            raise FocusBlocked(obstacle.cause, obstacle.fix)
        first, *others = self.stages
        failure = _call_until_one_works(first)
        # A window that shows another pane is not where the session is.
        if failure and self.panes:
            raise failure
        later_failures = [_call_until_one_works(stage) for stage in others]
        if failure and all(later_failures):
            raise failure


def route_to_process(context: ProcessContext, depth: int = 0) -> FocusRoute:
    try:
        pane = _innermost_pane_step(context)
    except FocusBlocked as blocked:
        return FocusRoute(obstacle=blocked.obstacle)
    if pane is None:
        return _route_to_tab_and_window(context)
    # In a pane, the other variables tell only where its server was once started. The client's are true.
    if pane.client is None or depth == _DEEPEST_NESTING:
        return FocusRoute(panes=(pane,))
    return route_to_process(context_of(pane.client), depth + 1).preceded_by(pane)


def _innermost_pane_step(context: ProcessContext) -> FocusStep | None:
    """Return the step for the nearest multiplexer among the ancestors, since panes inherit variables."""
    # tmux renames its server on some systems.
    programs = [ancestor.program.partition(":")[0] for ancestor in context.ancestors]
    names = [program for program in programs if program in _MULTIPLEXERS]
    # An editor that was started from a pane keeps its variables, but is not in it.
    if not context.is_in_editor:
        names += _MULTIPLEXERS
    return next((pane for name in names if (pane := _MULTIPLEXERS[name](context))), None)


def _route_to_tab_and_window(context: ProcessContext) -> FocusRoute:
    # An editor also passes on the variables of the terminal that launched it.
    if context.is_in_editor:
        window_steps, obstacle = _find_steps((editors.editor_focus_step, *_DESKTOPS), context)
        return FocusRoute(windows=window_steps, obstacle=obstacle, outermost=context)
    tab_steps, obstacle = _find_steps(_TABS, context)
    window_steps, window_obstacle = _find_steps(_WINDOWS, context)
    if obstacle is None and not any(step.raises_window for step in tab_steps):
        obstacle = window_obstacle
    return FocusRoute(tabs=tab_steps, windows=window_steps, obstacle=obstacle, outermost=context)


def _find_steps(terminals: Iterable[Terminal], context: ProcessContext) -> tuple[Steps, FocusObstacle | None]:
    """Return the focus steps that these terminals offer, and the obstacle if the best of them is blocked."""
    steps: list[FocusStep] = []
    obstacle = None
    for terminal in terminals:
        try:
            if step := terminal(context):
                steps.append(step)
        except FocusBlocked as blocked:
            if not steps and obstacle is None:
                obstacle = blocked.obstacle
    return tuple(steps), obstacle


def _call_until_one_works(steps: Iterable[FocusStep]) -> UserError | None:
    """Call each step until one works, and return the first failure if none does."""
    first = None
    for step in steps:
        try:
            step.call()
        except UserError as failure:
            log.debug("Focusing through %s failed: %s", step.name, failure)
            first = first or failure
        else:
            log.debug("Focused through %s.", step.name)
            return None
    return first
