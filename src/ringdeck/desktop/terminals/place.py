"""Where a process runs, as far as its environment and its ancestors tell."""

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

    @property
    def app(self) -> str | None:
        """The path of the nearest macOS app among its ancestors."""
        paths = (ancestor.arguments[0] for ancestor in self.ancestors if ancestor.arguments)
        return next(
            (found[0] for path in paths if (found := re.match(r"/.*?\.app(?=/Contents/)", path))), None
        )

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
    place = Place(pid, variables_of(pid, _TELLING + _PASSED_ON), ancestors, folder, conversation)
    if not place.variables and place.app and (program := _TERM_PROGRAMS.get(PurePosixPath(place.app).stem)):
        return replace(place, variables={"TERM_PROGRAM": program})
    return place


def users_processes(is_wanted: Callable[[Process], bool]) -> list[Process]:
    """The newest first. Those with another home folder are somebody else's."""
    found = []
    for candidate in psutil.process_iter():
        process = Process(candidate.pid, arguments_of(candidate.pid))
        if is_wanted(process) and _shares_our_home(process.pid):
            try:
                found.append((candidate.create_time(), process))
            except (psutil.Error, OSError):
                continue
    return [process for _, process in sorted(found, key=lambda pair: (pair[0], pair[1].pid), reverse=True)]


def _shares_our_home(pid: int) -> bool:
    name = "USERPROFILE" if psutil.WINDOWS else "HOME"
    if home := variables_of(pid, [name]).get(name):
        return home == os.environ.get(name)
    try:
        return _HIDES_ENVIRONMENTS and psutil.Process(pid).username() == psutil.Process().username()
    except (psutil.Error, OSError):
        return False
