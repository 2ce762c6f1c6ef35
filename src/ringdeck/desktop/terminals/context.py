"""Where a process runs. Its device and ancestors are evidence, and its variables are hints."""

import contextlib
import os
import re
from collections.abc import Callable

import psutil
from msgspec import Struct

from ringdeck.base import dbus
from ringdeck.base.errors import UserError
from ringdeck.base.processes import arguments_of, terminal_device_of, variables_of
from ringdeck.base.programs import output_of

TIMEOUT = 5.0
# macOS hides the environment of its own programs, such as its ssh and its shells.
_HIDES_ENVIRONMENTS = psutil.MACOS

# What a helper program needs to reach the session's desktop, and a login service may lack.
_DESKTOP_VARIABLES = (
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "SCREENDIR",
    "SWAYSOCK",
    "TMUX_TMPDIR",
    "WAYLAND_DISPLAY",
    "WEZTERM_UNIX_SOCKET",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "ZELLIJ_SOCKET_DIR",
)
_TERMINAL_VARIABLES = (
    "CLAUDE_CODE_HOST_SESSION_ID",
    "CMUX_SURFACE_ID",
    "CMUX_WORKSPACE_ID",
    "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
    "HERDR_PANE_ID",
    "HERDR_SOCKET_PATH",
    "KITTY_LISTEN_ON",
    "KITTY_WINDOW_ID",
    "KONSOLE_DBUS_SERVICE",
    "KONSOLE_DBUS_SESSION",
    "KONSOLE_DBUS_WINDOW",
    "SSH_CONNECTION",
    "STY",
    "TERM_PROGRAM",
    "TERM_PROGRAM_VERSION",
    "TMUX",
    "TMUX_PANE",
    "VTE_VERSION",
    "WARP_FOCUS_URL",
    "WEZTERM_PANE",
    "WINDOW",
    "WINDOWID",
    "WSL_DISTRO_NAME",
    "ZELLIJ_PANE_ID",
    "ZELLIJ_SESSION_NAME",
    "__CFBundleIdentifier",
)
# The programs whose windows show nothing but terminals, by a part of their name.
_TERMINAL_PROGRAMS = re.compile(
    r"alacritty|contour|foot|ghostty|iterm|kgx|kitty|konsole|ptyxis|rxvt|terminal|terminator|terminology|tilix"
    r"|wezterm|xterm|^rio$|^st(term)?$"
)


class ProcessInfo(Struct, frozen=True):
    """A running process's pid and command line."""

    pid: int
    arguments: list[str]

    @property
    def program(self) -> str:
        """Return the name of the program's file, or of the script if Python runs one."""
        names = [os.path.basename(word).removesuffix(".exe") for word in self.arguments[:2]]
        if len(names) == 2 and names[0].casefold().startswith("python"):
            return names[1]
        return names[0] if names else ""


class ProcessContext(Struct, frozen=True):
    """What tells which terminal a process is in: its device, ancestors and variables."""

    pid: int
    variables: dict[str, str]
    device: str | None = None
    # The ancestors outside its device, the nearest first. The first of them provides the device.
    hosts: tuple[ProcessInfo, ...] = ()
    # Whether the last host has a device of its own: it runs in another terminal, or was started from one.
    is_nested: bool = False
    folder: str | None = None
    is_editor_panel: bool = False  # whether an editor's Claude Code extension runs it
    shells: tuple[int, ...] = ()  # the pids of its ancestors on the same device

    @property
    def host_program(self) -> str:
        """Return the name of the program that provides the process's device, such as tmux or xterm."""
        return self.hosts[0].program if self.hosts else ""

    @property
    def is_in_known_terminal(self) -> bool:
        """Say whether the process's device belongs to a terminal program that ringdeck knows by name."""
        return bool(self.device and _TERMINAL_PROGRAMS.search(self.host_program.casefold()))

    @property
    def is_in_editor(self) -> bool:
        """Say whether the process runs in a terminal or a panel of VS Code or one of its forks."""
        has_editors_variable = self.variables.get("TERM_PROGRAM") == "vscode"
        return self.is_editor_panel or (has_editors_variable and not self.is_in_known_terminal)

    @property
    def desktop_variables(self) -> dict[str, str]:
        """Return the variables that a helper program needs to reach the process's desktop."""
        return {name: self.variables[name] for name in _DESKTOP_VARIABLES if name in self.variables}

    @property
    def macos_app(self) -> str | None:
        """Return the path of the nearest macOS app among the process's hosts."""
        # An app's program can also run inside a terminal, as MacVim's does.
        is_inside_terminal = self.is_nested and not self.is_in_known_terminal
        for host in self.hosts[:-1] if is_inside_terminal else self.hosts:
            path = "".join(host.arguments[:1])
            # A framework's Python is Python.app, which has no window.
            if ".framework/" not in path and (found := re.match(r"/.*?\.app(?=/Contents/)", path)):
                return found[0]
        return None

    def may_be_in(self, program: str) -> bool:
        """Say whether that program provides the process's device. With no device, any program may."""
        return self.device is None or program in self.host_program.casefold()

    def is_inherited(self, name: str) -> bool:
        """Say whether a variable came from outside the process's terminal, which has the same value."""
        if not (self.device and self.hosts):
            return False
        return variables_of(self.hosts[0].pid, [name]).get(name) == self.variables.get(name)

    def count_tabs(self) -> int:
        """Count the tabs and splits in all windows of the process's terminal, by their devices."""
        host = self.hosts[0].pid
        try:
            devices = {terminal_device_of(child.pid) for child in psutil.Process(host).children()}
        except (psutil.Error, OSError) as error:
            raise UserError("its terminal has ended") from error
        return len(devices - {None, terminal_device_of(host)})

    def run(self, *command: str, timeout: float = TIMEOUT) -> str:
        """Run a program on the process's desktop, and return its output or raise UserError."""
        return output_of(command, timeout, {**os.environ, **self.desktop_variables})

    def session_bus(self) -> contextlib.AbstractContextManager[dbus.Bus]:
        """Connect to the D-Bus of the process's desktop, for the length of a block."""
        return dbus.connected(dbus.session_address(self.variables), TIMEOUT)


def context_of(pid: int, folder: str | None = None, is_editor_panel: bool = False) -> ProcessContext:
    """Gather the device, the ancestors and the variables that tell where a process runs."""
    device = None if is_editor_panel else terminal_device_of(pid)
    variables = variables_of(pid, _TERMINAL_VARIABLES + _DESKTOP_VARIABLES)
    ancestors = []
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        ancestors = [parent.pid for parent in process.parents() if parent.pid > 1]
        folder = folder or process.cwd()
    # Its shell has what the terminal itself set, even if the process was started without some of it.
    shells = []
    while device and ancestors and terminal_device_of(ancestors[0]) == device:
        shells.append(ancestors.pop(0))
        variables |= variables_of(shells[-1], _TERMINAL_VARIABLES)
    hosts = []
    is_nested = False
    for ancestor in ancestors:
        hosts.append(ProcessInfo(ancestor, arguments_of(ancestor)))
        if device and terminal_device_of(ancestor):
            is_nested = True
            break
    return ProcessContext(
        pid, variables, device, tuple(hosts), is_nested, folder, is_editor_panel, tuple(shells)
    )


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
