"""The way to a process: its panes from the inside out, then its terminal's tab, then that window."""

import logging
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals import editors, linux, macos, multiplexers, tabs, windows
from ringdeck.desktop.terminals.method import Blocked, Method, Obstacle
from ringdeck.desktop.terminals.place import Place, place_of

log = logging.getLogger(__name__)

Terminal = Callable[[Place], Method | None]

_MULTIPLEXERS = {"tmux": multiplexers.tmux, "zellij": multiplexers.zellij, "herdr": multiplexers.herdr}
_TABS = (tabs.kitty, tabs.wezterm)
# The most exact first. A compositor comes before X11, which under it sees only some of the windows.
_DESKTOPS = (macos.any_app, linux.sway, linux.hyprland, linux.x11_process, windows.console)
_WINDOWS = (macos.iterm, macos.terminal_app, macos.ghostty, *_DESKTOPS, linux.x11_window)
# A client can be attached from inside its own server, which would be a circle.
_DEEPEST_NESTING = 4

NO_WAY = Obstacle("ringdeck knows no way to focus its terminal")


class Route(Struct, frozen=True, kw_only=True):
    panes: tuple[Method, ...] = ()  # each is switched
    tabs: tuple[Method, ...] = ()  # tried until one works
    windows: tuple[Method, ...] = ()  # likewise
    obstacle: Obstacle | None = None  # the first thing that keeps a press from going all the way
    outermost: Place | None = None  # the process that runs in the terminal itself

    @property
    def stages(self) -> list[tuple[Method, ...]]:
        """One after the other, each with its alternatives."""
        stages = [*((pane,) for pane in self.panes), self.tabs, self.windows]
        return [stage for stage in stages if stage]

    def after(self, *panes: Method) -> "Route":
        return replace(self, panes=(*panes, *self.panes))

    def follow(self) -> None:
        """Raises UserError if it gets nowhere. Once the session's pane is in front, the rest may fail."""
        if not self.stages:
            obstacle = self.obstacle or NO_WAY
            raise Blocked(obstacle.cause, obstacle.fix)
        first, *others = self.stages
        failure = _try_each(first)
        # A window that shows another pane is not where the session is.
        if failure and self.panes:
            raise failure
        later_failures = [_try_each(stage) for stage in others]
        if failure and all(later_failures):
            raise failure


def route_from(place: Place, depth: int = 0) -> Route:
    try:
        pane = _innermost_pane(place)
    except Blocked as blocked:
        return Route(obstacle=blocked.obstacle)
    if pane is None:
        return _to_window(place)
    # In a pane, the other variables tell only where its server was once started. The client's are true.
    if pane.client is None or depth == _DEEPEST_NESTING:
        return Route(panes=(pane,))
    return route_from(place_of(pane.client), depth + 1).after(pane)


def _innermost_pane(place: Place) -> Method | None:
    """A pane inherits the variables of those around it, so the nearest server among its ancestors counts."""
    # tmux renames its server on some systems.
    programs = [ancestor.program.partition(":")[0] for ancestor in place.ancestors]
    names = [program for program in programs if program in _MULTIPLEXERS]
    # An editor that was started from a pane keeps its variables, but is not in it.
    if not place.is_in_editor:
        names += _MULTIPLEXERS
    return next((pane for name in names if (pane := _MULTIPLEXERS[name](place))), None)


def _to_window(place: Place) -> Route:
    # An editor also passes on the variables of the terminal that launched it.
    tab_ways = list(_ways(() if place.is_in_editor else _TABS, place))
    window_ways = list(_ways((editors.editor, *_DESKTOPS) if place.is_in_editor else _WINDOWS, place))
    best = tab_ways[:1]
    if not any(isinstance(way, Method) and way.raises_window for way in best):
        best += window_ways[:1]
    return Route(
        tabs=tuple(way for way in tab_ways if isinstance(way, Method)),
        windows=tuple(way for way in window_ways if isinstance(way, Method)),
        obstacle=next((way for way in best if isinstance(way, Obstacle)), None),
        outermost=place,
    )


def _ways(terminals: Iterable[Terminal], place: Place) -> Iterator[Method | Obstacle]:
    for terminal in terminals:
        try:
            if method := terminal(place):
                yield method
        except Blocked as blocked:
            yield blocked.obstacle


def _try_each(methods: Iterable[Method]) -> UserError | None:
    """Until one works. If none does, the first failure."""
    first = None
    for method in methods:
        try:
            method.call()
        except UserError as failure:
            log.debug("Focusing through %s failed: %s", method.name, failure)
            first = first or failure
        else:
            log.debug("Focused through %s.", method.name)
            return None
    return first
