"""The ways to ask a long-running command to stop, so that it can clear the keys first."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable

# Windows has no SIGTERM. There, whoever starts ringdeck may name an event in this variable, and later set it.
STOP_VARIABLE = "RINGDECK_STOP_EVENT"
_TIME_TO_END = 5.0  # seconds, which is also what Windows allows once a console is closed

if sys.platform != "win32":

    def on_stop_request(stop: Callable[[], None]) -> None:
        """Have `stop` called when the process is asked to end. It runs in a signal handler, or a thread."""
        signal.signal(signal.SIGINT, lambda *_: stop())
        signal.signal(signal.SIGTERM, lambda *_: stop())
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, lambda *_: stop())
        # Ctrl-Z would leave rings that look live. A handler, unlike SIG_IGN, is not passed on to children.
        signal.signal(signal.SIGTSTP, lambda *_: None)

    def ask_to_stop(event_name: str) -> bool:
        """Ask the ringdeck that waits for a Windows event to end, and say whether there was one."""
        return False

else:
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateEventW.restype = _kernel.OpenEventW.restype = wintypes.HANDLE
    _ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
    _handlers: list[object] = []  # ctypes frees a callback that nothing refers to
    _FOR_EVER = -1
    _MAY_SET = 2

    def on_stop_request(stop: Callable[[], None]) -> None:
        _on_console_event(stop)
        if event_name := os.environ.pop(STOP_VARIABLE, None):  # not for what a press starts
            _on_named_event(event_name, stop)

    def _on_console_event(stop: Callable[[], None]) -> None:
        """Have `stop` called at Ctrl-C, Ctrl-Break or a closed console. A signal handler would be late."""

        def handle(event: int) -> bool:
            stop()
            if event not in (signal.CTRL_C_EVENT, signal.CTRL_BREAK_EVENT):
                time.sleep(_TIME_TO_END)  # Windows ends the process as soon as this returns
            return True

        _handlers.append(_ConsoleHandler(handle))
        _kernel.SetConsoleCtrlHandler(_handlers[-1], True)

    def _on_named_event(name: str, stop: Callable[[], None]) -> None:
        def wait() -> None:
            _kernel.WaitForSingleObject(event, _FOR_EVER)
            stop()

        if event := wintypes.HANDLE(_kernel.CreateEventW(None, False, False, name)):
            threading.Thread(target=wait, name="stop event", daemon=True).start()

    def ask_to_stop(event_name: str) -> bool:
        if not _set_event(event_name):
            return False
        deadline = time.monotonic() + _TIME_TO_END
        while _set_event(event_name) and time.monotonic() < deadline:  # it goes when its process does
            time.sleep(0.05)
        return True

    def _set_event(name: str) -> bool:
        event = wintypes.HANDLE(_kernel.OpenEventW(_MAY_SET, False, name))
        if event:
            _kernel.SetEvent(event)
            _kernel.CloseHandle(event)
        return bool(event)
