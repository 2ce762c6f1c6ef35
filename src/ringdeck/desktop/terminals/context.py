"""This finds out where a process runs, as far as its environment and its ancestors tell."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import PurePosixPath

import psutil
from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.processes import arguments_of, variables_of
from ringdeck.base.programs import output_of

TIMEOUT = 5.0
# macOS hides the environment of its own programs, such as its ssh and its shells.
_HIDES_ENVIRONMENTS = psutil.MACOS
_TERM_PROGRAMS = {"iTerm": "iTerm.app", "Terminal": "Apple_Terminal", "Ghostty": "ghostty"}

# What a helper program needs to reach the session's desktop, and a login service may lack.
_DESKTOP_VARIABLES = (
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
_TERMINAL_VARIABLES = (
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


class ProcessInfo(Struct, frozen=True):
    pid: int
    arguments: list[str]

    @property
    def program(self) -> str:
        return os.path.basename(self.arguments[0]).removesuffix(".exe") if self.arguments else ""


class ProcessContext(Struct, frozen=True):
    """This holds what tells which terminal a process is in: its variables, ancestors and folder."""

    pid: int
    variables: dict[str, str]
    ancestors: tuple[ProcessInfo, ...] = ()  # the nearest first
    folder: str | None = None
    conversation: str | None = None  # the session's id, if it runs in an editor's Claude Code panel

    @property
    def desktop_variables(self) -> dict[str, str]:
        return {name: self.variables[name] for name in _DESKTOP_VARIABLES if name in self.variables}

    @property
    def is_in_editor(self) -> bool:
        return bool(self.conversation) or self.variables.get("TERM_PROGRAM") == "vscode"

    @property
    def macos_app(self) -> str | None:
        """Return the path of the nearest macOS app among the process's ancestors."""
        paths = (ancestor.arguments[0] for ancestor in self.ancestors if ancestor.arguments)
        for path in paths:
            if found := re.match(r"/.*?\.app(?=/Contents/)", path):
                return found[0]
        return None

    def run(self, *command: str) -> str:
        return output_of(command, TIMEOUT, {**os.environ, **self.desktop_variables})


def context_of(pid: int, folder: str | None = None, conversation: str | None = None) -> ProcessContext:
    try:
        process = psutil.Process(pid)
        parents = [parent for parent in process.parents() if parent.pid > 1]
        ancestors = tuple(ProcessInfo(parent.pid, arguments_of(parent.pid)) for parent in parents)
        folder = folder or process.cwd()
    except (psutil.Error, OSError):
        ancestors = ()
    variables = variables_of(pid, _TERMINAL_VARIABLES + _DESKTOP_VARIABLES)
    context = ProcessContext(pid, variables, ancestors, folder, conversation)
    app_name = PurePosixPath(context.macos_app or "").stem
    if not variables and app_name in _TERM_PROGRAMS:
        return replace(context, variables={"TERM_PROGRAM": _TERM_PROGRAMS[app_name]})
    return context


def find_users_processes(is_wanted: Callable[[ProcessInfo], bool]) -> list[ProcessInfo]:
    """Return the wanted processes that share our home folder, the newest first."""
    found = []
    for candidate in psutil.process_iter():
        process = ProcessInfo(candidate.pid, arguments_of(candidate.pid))
        if is_wanted(process) and _shares_our_home(process.pid):
            with contextlib.suppress(psutil.Error, OSError):
                found.append((candidate.create_time(), process))
    return [process for _, process in sorted(found, key=lambda pair: (pair[0], pair[1].pid), reverse=True)]


def _shares_our_home(pid: int) -> bool:
    name = "USERPROFILE" if psutil.WINDOWS else "HOME"
    if home := variables_of(pid, [name]).get(name):
        return home == os.environ.get(name)
    try:
        return _HIDES_ENVIRONMENTS and psutil.Process(pid).username() == psutil.Process().username()
    except (psutil.Error, OSError):
        return False
