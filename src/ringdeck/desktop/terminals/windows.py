"""Windows, where every terminal is reached through the console that it shows."""

import sys

from ringdeck.desktop.terminals import windows_console
from ringdeck.desktop.terminals.method import Method
from ringdeck.desktop.terminals.place import Place

ON_WINDOWS = sys.platform == "win32"


def console(place: Place) -> Method | None:
    if not ON_WINDOWS:
        return None
    command = (sys.executable, "-I", windows_console.__file__, str(place.pid))
    return Method("its console", lambda: place.run(*command))
