"""The desktop window of a terminal device, found by a title that is set for a moment and put back.

That is output to the device, as any program's is: nothing is typed. A title can be conversation text, so none
is ever logged.
"""

import os
import re
import secrets
import sys
import threading
import time
from collections.abc import Callable

TITLE_TIMEOUT = 0.6
_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"
_SET_TITLE = "\x1b]2;{}\x07"
_SET_SCREEN_TITLE = "\x1bk{}\x1b\\"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Two searches in one terminal would each take the other's mark for the title to put back.
_one_search_at_a_time = threading.Lock()

TitleReader = Callable[[], dict[str, str]]  # it returns each window's title, by the window's id


def find_desktop_window(device: str, read_titles: TitleReader) -> str | None:
    """Return the window on a desktop whose title follows this device's, if there is one."""
    with _one_search_at_a_time:
        if not _write_to_terminal(device, _SAVE_TITLE):
            return None
        try:
            return _find_by_mark(device, _SET_TITLE, read_titles)
        finally:
            _write_to_terminal(device, _RESTORE_TITLE)


def find_screen_window(device: str, read_titles: TitleReader) -> str | None:
    """Return the window of GNU screen whose title follows this device's, if there is one."""
    with _one_search_at_a_time:
        if not all(title.isascii() for title in read_titles().values()):
            return None  # screen would garble it as it is put back
        return _find_by_mark(device, _SET_SCREEN_TITLE, read_titles)


def _find_by_mark(device: str, set_title: str, read_titles: TitleReader) -> str | None:
    """Set a device's title to a mark, return the window that shows it, and set that window's old title."""
    mark = f"ringdeck-{secrets.token_hex(4)}"
    before = read_titles()
    old_title = ""
    deadline = time.monotonic() + TITLE_TIMEOUT
    is_last_look = False
    try:
        while not is_last_look:
            is_last_look = time.monotonic() > deadline
            # It is set for each look, since a session at work sets titles too.
            _write_to_terminal(device, set_title.format(mark))
            time.sleep(0.02)
            for window, title in read_titles().items():
                prefix, found, suffix = title.partition(mark)
                if found:
                    old_title = before.get(window, "").removeprefix(prefix).removesuffix(suffix)
                    return window
        return None
    finally:
        # Neither screen nor qterminal can save a title.
        _write_to_terminal(device, set_title.format(_CONTROL_CHARACTERS.sub("", old_title)))


def _write_to_terminal(device: str, text: str) -> bool:
    """Write output to a terminal's device, and say whether it all went in time. A stopped one takes none."""
    if sys.platform == "win32":
        return False
    rest = text.encode()
    deadline = time.monotonic() + TITLE_TIMEOUT
    try:
        descriptor = os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        with open(descriptor, "wb", buffering=0) as terminal:
            while rest and time.monotonic() < deadline:
                if written := terminal.write(rest):
                    rest = rest[written:]
                else:
                    time.sleep(0.01)
    except OSError:
        return False
    return not rest
