"""On Windows, every terminal is reached through the console that it shows."""

import sys

from ringdeck.desktop.terminals import windows_console
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusStep
from ringdeck.model.focus import FocusObstacle

ON_WINDOWS = sys.platform == "win32"
_OTHER_TAB = FocusObstacle("its terminal offers no way to pick a tab")


def raise_console_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that raises the window which shows a process's console, on Windows."""
    if not ON_WINDOWS:
        return None
    script = (sys.executable, "-I", windows_console.__file__, str(context.pid))
    has_own_window = context.run(*script, "look").strip() == windows_console.OWN_WINDOW
    return FocusStep("its console", lambda: context.run(*script), None if has_own_window else _OTHER_TAB)
