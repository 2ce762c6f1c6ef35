"""Where a process runs, as far as its environment and its ancestors tell."""

import os
from collections.abc import Callable

import psutil
from msgspec import Struct

from ringdeck.base.processes import arguments_of, variables_of
from ringdeck.base.programs import output_of

TIMEOUT = 5.0

# What a helper program needs to reach the session's desktop, and a login service may lack.
_PASSED_ON = (
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "SWAYSOCK",
    "WAYLAND_DISPLAY",
    "WEZTERM_UNIX_SOCKET",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "ZELLIJ_SOCKET_DIR",
)
_TELLING = (
    "HERDR_PANE_ID",
    "HERDR_SOCKET_PATH",
    "KITTY_LISTEN_ON",
    "KITTY_WINDOW_ID",
    "SSH_CONNECTION",
    "TERM_PROGRAM",
    "TMUX",
    "TMUX_PANE",
    "VSCODE_GIT_ASKPASS_NODE",
    "WEZTERM_PANE",
    "WINDOWID",
    "WSL_DISTRO_NAME",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
    "__CFBundleIdentifier",
)


class Process(Struct, frozen=True):
    pid: int
    arguments: list[str]

    @property
    def program(self) -> str:
        return os.path.basename(self.arguments[0]).removesuffix(".exe") if self.arguments else ""


class Place(Struct, frozen=True):
    pid: int
    variables: dict[str, str]
    ancestors: tuple[Process, ...] = ()  # the nearest first
    folder: str | None = None
    conversation: str | None = None  # the session's id, if it runs in an editor's Claude Code panel

    @property
    def desktop(self) -> dict[str, str]:
        return {name: self.variables[name] for name in _PASSED_ON if name in self.variables}

    @property
    def is_in_editor(self) -> bool:
        return bool(self.conversation) or self.variables.get("TERM_PROGRAM") == "vscode"

    def run(self, *command: str) -> str:
        return output_of(command, TIMEOUT, {**os.environ, **self.desktop})


def place_of(pid: int, folder: str | None = None, conversation: str | None = None) -> Place:
    try:
        process = psutil.Process(pid)
        parents = [parent for parent in process.parents() if parent.pid > 1]
        ancestors = tuple(Process(parent.pid, arguments_of(parent.pid)) for parent in parents)
        folder = folder or process.cwd()
    except (psutil.Error, OSError):
        ancestors = ()
    return Place(pid, variables_of(pid, _TELLING + _PASSED_ON), ancestors, folder, conversation)


def users_processes(is_wanted: Callable[[Process], bool]) -> list[Process]:
    """The newest first. Those with another home folder are somebody else's."""
    found = []
    for candidate in psutil.process_iter():
        process = Process(candidate.pid, arguments_of(candidate.pid))
        if is_wanted(process) and _shares_our_home(process.pid):
            try:
                found.append((candidate.create_time(), process))
            except psutil.Error:
                continue
    return [process for _, process in sorted(found, key=lambda pair: (pair[0], pair[1].pid), reverse=True)]


def _shares_our_home(pid: int) -> bool:
    name = "USERPROFILE" if psutil.WINDOWS else "HOME"
    return variables_of(pid, [name]).get(name) == os.environ.get(name)
