"""The desktop window that shows a process, and whether its tab is the one in front."""

import sys

from ringdeck.desktop.terminals import windows_console
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.linux import GnomeDesktop, LinuxDesktop, X11Desktop, linux_desktop_of
from ringdeck.desktop.terminals.macos import raise_app_step
from ringdeck.desktop.terminals.steps import FocusStep, confirm_move
from ringdeck.desktop.terminals.titles import find_desktop_window
from ringdeck.model.focus import FocusObstacle

ON_WINDOWS = sys.platform == "win32"
_NO_TABS = FocusObstacle("its terminal offers no way to pick a tab")
_OTHER_TAB = FocusObstacle(
    "another of its terminal's tabs or windows may be in front", "Give it a window of its own."
)


def window_step(context: ProcessContext, tab: FocusStep | None, moves: bool) -> FocusStep | None:
    """Return the step that raises a process's window, or at least its app.

    `tab` is the step that has picked its tab, if any. A prediction, which never `moves`, has not taken it.
    """
    if tab and tab.raises_window:
        return _linux_window_step(context, tab, moves)  # which can check that it did
    return raise_app_step(context) or _linux_window_step(context, tab, moves) or _console_step(context)


def _console_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that raises the window which shows a process's console, on Windows."""
    if not ON_WINDOWS:
        return None
    script = (sys.executable, "-I", windows_console.__file__, str(context.pid))
    has_own_window = context.run(*script, "look").strip() == windows_console.OWN_WINDOW
    return FocusStep("its console", lambda: context.run(*script), None if has_own_window else _NO_TABS)


def _linux_window_step(context: ProcessContext, tab: FocusStep | None, moves: bool) -> FocusStep | None:
    """Return the step that raises a process's window on a Linux desktop, and checks that it is in front."""
    desktop = linux_desktop_of(context)
    if desktop is None:
        return None
    window, is_sure = _find_window(desktop, context, tab, moves)
    if window is None:
        return None

    def raise_window() -> None:
        desktop.activate(window)
        confirm_move(lambda: desktop.focused_window() == window, f"{desktop.name} kept its window behind")

    return FocusStep(desktop.name, raise_window, None if is_sure else _OTHER_TAB)


def _find_window(
    desktop: LinuxDesktop, context: ProcessContext, tab: FocusStep | None, moves: bool
) -> tuple[str | None, bool]:
    """Return the window that most likely shows a process, and whether it surely does."""
    hinted = _hinted_window(context) if isinstance(desktop, X11Desktop) else None
    if hinted and context.device is None:
        return hinted, True
    for host in context.hosts:
        if titles := desktop.window_titles(host.pid):
            break
    else:
        # A sandboxed terminal's windows have no pid that means anything here.
        return hinted, tab is not None
    likeliest = hinted if hinted in titles else list(titles)[-1]
    if context.device is None:
        return likeliest, len(titles) == 1
    is_front_tab = tab is not None or context.count_tabs() <= len(titles)
    if len(titles) == 1 and is_front_tab and context.is_in_known_terminal:
        return likeliest, True
    if _title_can_be_put_back(desktop, context, is_front_tab):
        if tab and not moves:
            return likeliest, True
        if found := find_desktop_window(context.device, lambda: desktop.window_titles(host.pid)):
            return found, True
    if tab and tab.window_title and likeliest != hinted:
        wanted = tab.window_title()
        fitting = [window for window, title in titles.items() if title.startswith(wanted)]
        return (fitting or [likeliest])[-1], len(fitting) == 1
    return likeliest, tab is not None and likeliest == hinted


def _hinted_window(context: ProcessContext) -> str | None:
    """Return the process's WINDOWID, unless it is 0 or was inherited from another terminal."""
    window = context.variables.get("WINDOWID", "")
    if not window.isdecimal() or window == "0" or context.is_in_editor or context.is_inherited("WINDOWID"):
        return None
    return window


def _title_can_be_put_back(desktop: LinuxDesktop, context: ProcessContext, is_front_tab: bool) -> bool:
    """Say whether a title could be restored: its terminal can save one, or its window tells it."""
    if context.may_be_in("konsole"):  # which does neither
        return False
    is_built_on_vte = "VTE_VERSION" in context.variables and not context.is_inherited("VTE_VERSION")
    if is_built_on_vte or context.host_program.startswith(("alacritty", "foot", "kitty")):
        return True
    return is_front_tab and context.is_in_known_terminal and not isinstance(desktop, GnomeDesktop)
