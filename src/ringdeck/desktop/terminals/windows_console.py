"""A script that raises the window of a process's console: `python windows_console.py PID [look]`.

With `look`, it only prints whether that window is the console's own, or a terminal's that may have tabs.

A process has only one console, so ringdeck cannot attach to another's itself. This file imports nothing of
ringdeck's, since the login service's bare interpreter could not find it.
"""

import ctypes
import sys
from typing import Any

_GA_ROOTOWNER = 3
_SW_RESTORE = 9
OWN_WINDOW = "own window"


def raise_console(pid: int, kernel32: Any, user32: Any, only_look: bool = False) -> str | None:
    """Raise the window that shows a process's console, and return the cause if that fails."""
    kernel32.FreeConsole()
    if not kernel32.AttachConsole(pid):
        return "the session has no console"
    # Windows Terminal's console window is a hidden one, which the visible window owns.
    console = kernel32.GetConsoleWindow()
    window = user32.GetAncestor(console, _GA_ROOTOWNER)
    kernel32.FreeConsole()
    if not (window and user32.IsWindowVisible(window)):
        return "its console has no window"
    if only_look:
        print(OWN_WINDOW if window == console else "shared window")
        return None
    if user32.IsIconic(window):
        user32.ShowWindow(window, _SW_RESTORE)
    if not (user32.SetForegroundWindow(window) or _raise_as_the_foreground(window, kernel32, user32)):
        return "Windows let its taskbar button flash, but kept the window behind"
    return None


def _raise_as_the_foreground(window: int, kernel32: Any, user32: Any) -> bool:
    """Raise a window while attached to the thread that has the user's input, which alone may do so."""
    theirs = user32.GetWindowThreadProcessId(user32.GetForegroundWindow(), None)
    ours = kernel32.GetCurrentThreadId()
    user32.AttachThreadInput(ours, theirs, True)
    is_raised = bool(user32.SetForegroundWindow(window))
    user32.AttachThreadInput(ours, theirs, False)
    return is_raised


if sys.platform == "win32" and __name__ == "__main__":
    # A window's handle has 32 bits that count, so ctypes' default of a C int carries it.
    libraries = ctypes.windll.kernel32, ctypes.windll.user32
    sys.exit(raise_console(int(sys.argv[1]), *libraries, only_look="look" in sys.argv[2:]))
