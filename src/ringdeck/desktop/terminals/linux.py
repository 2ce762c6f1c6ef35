"""Linux desktops can list the windows of any terminal, raise one, and tell which has the keyboard."""

import contextlib
from collections.abc import Iterator
from typing import Protocol

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import require_program, run_for_json


class LinuxDesktop(Protocol):
    """This lists and raises the windows of one desktop. A title can be conversation text: never log one."""

    name: str

    def window_titles(self, pid: int) -> dict[str, str]:
        """Return the title of each of a process's windows, on any workspace, by the window's id."""

    def activate(self, window: str) -> None:
        """Ask for a window to be shown and to get the keyboard."""

    def focused_window(self) -> str | None:
        """Return the id of the window that has the keyboard."""


def linux_desktop_of(context: ProcessContext) -> LinuxDesktop | None:
    """Return the desktop that a process's terminal is on, if ringdeck can raise its windows."""
    variables = context.variables
    # A compositor comes before X11, which under it sees only some of the windows.
    if "SWAYSOCK" in variables:
        require_program("swaymsg")
        return SwayDesktop(context)
    if "HYPRLAND_INSTANCE_SIGNATURE" in variables:
        require_program("hyprctl")
        return HyprlandDesktop(context)
    # Wayland and ssh set DISPLAY too, but the terminal is not on it.
    is_elsewhere = "WAYLAND_DISPLAY" in variables or "SSH_CONNECTION" in variables
    if "WINDOWID" in variables or ("DISPLAY" in variables and not is_elsewhere):
        require_program("xdotool")
        return X11Desktop(context)
    return None


class _SwayNode(Struct, frozen=True):
    id: int
    pid: int | None = None
    name: str | None = None
    focused: bool = False
    nodes: "tuple[_SwayNode, ...]" = ()
    floating_nodes: "tuple[_SwayNode, ...]" = ()


class SwayDesktop:
    """This lists and raises sway's windows, through `swaymsg`."""

    name = "sway"

    def __init__(self, context: ProcessContext) -> None:
        self._context = context
        self._swaymsg = ("swaymsg", "-s", context.variables["SWAYSOCK"])

    def window_titles(self, pid: int) -> dict[str, str]:
        return {str(node.id): node.name or "" for node in self._all_nodes() if node.pid == pid}

    def activate(self, window: str) -> None:
        self._context.run(*self._swaymsg, f"[con_id={window}] focus")

    def focused_window(self) -> str | None:
        return next((str(node.id) for node in self._all_nodes() if node.focused), None)

    def _all_nodes(self) -> Iterator[_SwayNode]:
        nodes = [run_for_json(self._context, (*self._swaymsg, "-t", "get_tree"), _SwayNode)]
        while nodes:
            node = nodes.pop()
            nodes += node.nodes + node.floating_nodes
            yield node


class _HyprlandWindow(Struct, frozen=True):
    address: str = ""
    pid: int = 0
    title: str = ""


class HyprlandDesktop:
    """This lists and raises Hyprland's windows, through `hyprctl`."""

    name = "Hyprland"

    def __init__(self, context: ProcessContext) -> None:
        self._context = context

    def window_titles(self, pid: int) -> dict[str, str]:
        windows = run_for_json(self._context, ("hyprctl", "-j", "clients"), list[_HyprlandWindow])
        return {window.address: window.title for window in windows if window.pid == pid}

    def activate(self, window: str) -> None:
        # Neither its exit code nor its `ok` proves a move. With a Lua config, it takes only Lua.
        with contextlib.suppress(UserError):
            if self._context.run("hyprctl", "dispatch", "focuswindow", f"address:{window}").strip() == "ok":
                return
        self._context.run("hyprctl", "dispatch", f'hl.dsp.focus({{ window = "address:{window}" }})')

    def focused_window(self) -> str | None:
        return run_for_json(self._context, ("hyprctl", "-j", "activewindow"), _HyprlandWindow).address


class X11Desktop:
    """This lists and raises the windows of any X11 window manager, through `xdotool`."""

    name = "X11"

    def __init__(self, context: ProcessContext) -> None:
        self._context = context

    def window_titles(self, pid: int) -> dict[str, str]:
        # A program also owns helper windows, which are hidden and on no workspace.
        windows = self._ask("search", "--pid", str(pid)).split()
        real = [window for window in windows if self._ask("get_desktop_for_window", window)]
        if windows and not real:  # some window managers do not tell the workspace
            real = self._ask("search", "--onlyvisible", "--pid", str(pid)).split()
        return {window: self._ask("getwindowname", window) for window in real}

    def activate(self, window: str) -> None:
        self._context.run("xdotool", "windowactivate", window)

    def focused_window(self) -> str | None:
        return self._ask("getactivewindow")

    def _ask(self, *question: str) -> str:
        """Return xdotool's answer to a question, or "" if it fails, as it does when it finds nothing."""
        try:
            return self._context.run("xdotool", *question).removesuffix("\n")
        except UserError:
            return ""
