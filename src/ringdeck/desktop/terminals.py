"""One function for each terminal. It returns the call that focuses a process there, or None."""

import json
import os
import socket
import sys
from collections.abc import Callable

from msgspec import Struct

from ringdeck.base.errors import Failure, reason
from ringdeck.base.processes import variables_of
from ringdeck.base.programs import output_of

TIMEOUT = 5.0

# What a helper program needs to reach the session's desktop, and a login service may lack.
_DESKTOP = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "WEZTERM_UNIX_SOCKET")
_SIGNS = (
    "TMUX",
    "TMUX_PANE",
    "HERDR_PANE_ID",
    "HERDR_SOCKET_PATH",
    "KITTY_WINDOW_ID",
    "KITTY_LISTEN_ON",
    "WEZTERM_PANE",
    "TERM_PROGRAM",
    "__CFBundleIdentifier",
    "WINDOWID",
)

_ITERM = """on run argv
  tell application "iTerm2"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        repeat with aSession in sessions of aTab
          if tty of aSession is item 1 of argv then
            select aWindow
            select aTab
            select aSession
            activate
            return
          end if
        end repeat
      end repeat
    end repeat
  end tell
  error "no tab has this tty"
end run"""

_TERMINAL_APP = """on run argv
  tell application "Terminal"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        if tty of aTab is item 1 of argv then
          set selected of aTab to true
          set index of aWindow to 1
          activate
          return
        end if
      end repeat
    end repeat
  end tell
  error "no tab has this tty"
end run"""


class Place(Struct, frozen=True):
    """Where a process runs."""

    pid: int
    variables: dict[str, str]

    def run(self, *command: str) -> str:
        desktop = {name: self.variables[name] for name in _DESKTOP if name in self.variables}
        return output_of(command, TIMEOUT, {**os.environ, **desktop})


Focus = Callable[[], object]


def tmux(place: Place) -> Focus | None:
    server, pane = place.variables.get("TMUX"), place.variables.get("TMUX_PANE")
    if not (server and pane):
        return None

    def ask(*command: str) -> str:
        return place.run("tmux", "-S", server.rsplit(",", 2)[0], *command)

    def call() -> None:
        ask("select-window", "-t", pane, ";", "select-pane", "-t", pane)
        session = ask("display-message", "-p", "-t", pane, "#{session_id}").strip()
        listed = ask("list-clients", "-F", "#{session_id} #{client_activity} #{client_pid} #{client_name}")
        clients = [fields for line in listed.splitlines() if len(fields := line.split(" ", 3)) == 4]
        if not clients:
            raise Failure("no client is attached to its tmux server")
        # One that already shows the session, else the one used last.
        _, _, pid, client = max(clients, key=lambda fields: (fields[0] == session, fields[1]))
        ask("switch-client", "-c", client, "-t", pane)
        # The pane is in front now, so it is no failure if the client's own window cannot be raised.
        _try_each([(name, call) for name, call in methods_for(int(pid)) if name != "tmux"])

    return call


def herdr(place: Place) -> Focus | None:
    pane, path = place.variables.get("HERDR_PANE_ID"), place.variables.get("HERDR_SOCKET_PATH")
    if not (pane and path) or sys.platform == "win32":
        return None

    def call() -> None:
        request = {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": pane}}
        try:
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(TIMEOUT)
                link.connect(path)
                link.sendall(json.dumps(request).encode() + b"\n")
                answer = link.recv(4096)
        except OSError as error:
            raise Failure(f"cannot reach herdr: {reason(error)}") from None
        if b'"error":{' in answer.replace(b" ", b""):
            raise Failure("herdr refused to focus the pane")

    return call


def kitty(place: Place) -> Focus | None:
    window, address = place.variables.get("KITTY_WINDOW_ID"), place.variables.get("KITTY_LISTEN_ON")
    if not (window and address):
        return None
    return lambda: place.run("kitty", "@", "--to", address, "focus-window", "--match", f"id:{window}")


def wezterm(place: Place) -> Focus | None:
    if not (pane := place.variables.get("WEZTERM_PANE")):
        return None
    return lambda: place.run("wezterm", "cli", "activate-pane", "--pane-id", pane)


def applescript(place: Place) -> Focus | None:
    script = {"iTerm.app": _ITERM, "Apple_Terminal": _TERMINAL_APP}.get(
        place.variables.get("TERM_PROGRAM", "")
    )
    if not script:
        return None

    def call() -> None:
        # psutil lists the ttys only once, and would miss every tab opened since.
        tty = place.run("ps", "-o", "tty=", "-p", str(place.pid)).strip()
        place.run("osascript", "-e", script, f"/dev/{tty}")

    return call


def macos_app(place: Place) -> Focus | None:
    if not (bundle := place.variables.get("__CFBundleIdentifier")):
        return None
    return lambda: place.run("open", "-b", bundle)


def x11(place: Place) -> Focus | None:
    if not (window := place.variables.get("WINDOWID", "")).isdecimal():
        return None
    return lambda: place.run("xdotool", "windowactivate", window)


# The most exact first.
TERMINALS = (tmux, herdr, kitty, wezterm, applescript, macos_app, x11)


def methods_for(pid: int) -> list[tuple[str, Focus]]:
    place = Place(pid, variables_of(pid, _SIGNS + _DESKTOP))
    # VS Code passes on the variables of the terminal that launched it.
    terminals = (tmux, herdr, macos_app) if place.variables.get("TERM_PROGRAM") == "vscode" else TERMINALS
    methods = [(terminal.__name__, call) for terminal in terminals if (call := terminal(place))]
    # Inside tmux, the other variables tell only where its server was once started.
    return methods[:1] if methods and methods[0][0] == "tmux" else methods


def focus(pid: int) -> None:
    methods = methods_for(pid)
    if not methods:
        raise Failure("ringdeck knows no way to focus its terminal; give it a `press` rule")
    if failure := _try_each(methods):
        raise failure


def _try_each(methods: list[tuple[str, Focus]]) -> Failure | None:
    """Until one works. If none does, the first failure."""
    first = None
    for _, call in methods:
        try:
            call()
        except Failure as failure:
            first = first or failure
        else:
            return None
    return first
