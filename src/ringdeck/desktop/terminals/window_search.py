"""The desktop window that shows a process on Linux, and whether its tab is the one in front."""

from enum import Enum, auto

from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.linux import LinuxDesktop, X11Desktop, linux_desktop_of
from ringdeck.desktop.terminals.steps import FocusStep, confirm_move
from ringdeck.desktop.terminals.titles import find_desktop_window
from ringdeck.model.focus import FocusObstacle

_OTHER_TAB = FocusObstacle(
    "another of its terminal's tabs or windows may be in front", "Give it a window of its own."
)


class TabState(Enum):
    """Whether a press has brought the session's tab to the front of its window."""

    UNKNOWN = auto()
    PICKED = auto()
    WOULD_BE_PICKED = auto()  # in a prediction, which moves nothing


def linux_window_step(context: ProcessContext, tab: TabState) -> FocusStep | None:
    """Return the step that raises a process's window on a Linux desktop, and checks that it is in front."""
    desktop = linux_desktop_of(context)
    if desktop is None:
        return None
    window, is_sure = _find_window(desktop, context, tab)
    if window is None:
        return None

    def raise_window() -> None:
        desktop.activate(window)
        confirm_move(lambda: desktop.focused_window() == window, f"{desktop.name} kept its window behind")

    return FocusStep(desktop.name, raise_window, None if is_sure else _OTHER_TAB)


def _find_window(desktop: LinuxDesktop, context: ProcessContext, tab: TabState) -> tuple[str | None, bool]:
    """Return the window that most likely shows a process, and whether it surely does."""
    hinted = _hinted_window(context) if isinstance(desktop, X11Desktop) else None
    if hinted and context.device is None:
        return hinted, True
    for host in context.hosts:
        if titles := desktop.window_titles(host.pid):
            break
    else:
        # A sandboxed terminal's windows have no pid that means anything here.
        return hinted, tab is not TabState.UNKNOWN
    likeliest = hinted if hinted in titles else list(titles)[-1]
    if context.device is None:
        return likeliest, len(titles) == 1
    if tab is TabState.WOULD_BE_PICKED:
        return likeliest, True
    is_front_tab = tab is TabState.PICKED or context.count_tabs() <= len(titles)
    if len(titles) == 1 and is_front_tab and context.is_in_known_terminal:
        return likeliest, True
    if _title_can_be_put_back(context, is_front_tab):
        found = find_desktop_window(context.device, lambda: desktop.window_titles(host.pid))
        if found:
            return found, True
    return likeliest, tab is TabState.PICKED and likeliest == hinted


def _hinted_window(context: ProcessContext) -> str | None:
    """Return the process's WINDOWID, unless it is 0 or was inherited from another terminal."""
    window = context.variables.get("WINDOWID", "")
    if not window.isdecimal() or window == "0" or context.is_in_editor or context.is_inherited("WINDOWID"):
        return None
    return window


def _title_can_be_put_back(context: ProcessContext, is_front_tab: bool) -> bool:
    """Say whether a title could be restored: its window shows it, or its terminal can save one."""
    if context.may_be_in("konsole"):  # which does neither
        return False
    is_built_on_vte = "VTE_VERSION" in context.variables and not context.is_inherited("VTE_VERSION")
    return (is_front_tab and context.is_in_known_terminal) or is_built_on_vte or context.may_be_in("kitty")
