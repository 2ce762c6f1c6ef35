"""Linux desktops can list the windows of any terminal, raise one, and tell which has the keyboard."""

import contextlib
import json
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ringdeck.base import dbus
from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked, confirm_move, require_program, run_for_json

_KWIN = ("org.kde.KWin", "/Scripting", "org.kde.kwin.Scripting")
_GNOME_EXTENSION = ("org.gnome.Shell", "/org/ringdeck/Windows", "org.ringdeck.Windows")
# Plasma 5 says "client" where 6 says "window". KWin numbers a title that another window has too.
_KWIN_SCRIPT = r"""
const active = "activeWindow" in workspace ? "activeWindow" : "activeClient";
const windows = active === "activeWindow" ? workspace.windowList() : workspace.clientList();
const titles = {};
for (const window of windows) {
  const id = String(window.internalId);
  if (id === request.activate) workspace[active] = window;
  if (window.pid !== request.pid || !window.normalWindow) continue;
  titles[id] = window.caption.replace(/ <\d+>\W?$/, "");
}
const focused = workspace[active] ? String(workspace[active].internalId) : null;
callDBus(request.caller, "/", "org.ringdeck.KWin", "Answer", JSON.stringify({ titles, focused }));
"""


class LinuxDesktop(ABC):
    """The windows of the desktop that a process is on. A title can be conversation text: never log one."""

    name: str

    def __init__(self, context: ProcessContext) -> None:
        self._context = context

    @abstractmethod
    def window_titles(self, pid: int) -> dict[str, str]:
        """Return the title of each of a process's windows, on any workspace, by the window's id."""

    @abstractmethod
    def activate(self, window: str) -> None:
        """Ask for a window to be shown and to get the keyboard."""

    @abstractmethod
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
    if "WAYLAND_DISPLAY" in variables and (desktop := _kde_or_gnome(context)):
        return desktop
    # Wayland and ssh set DISPLAY too, but the terminal is not on it.
    is_elsewhere = "WAYLAND_DISPLAY" in variables or "SSH_CONNECTION" in variables
    if "WINDOWID" in variables or ("DISPLAY" in variables and not is_elsewhere):
        require_program("xdotool")
        return X11Desktop(context)
    return None


def _kde_or_gnome(context: ProcessContext) -> LinuxDesktop | None:
    """Return whichever is on a process's bus. XDG_CURRENT_DESKTOP proves nothing: some programs change it."""
    try:
        with context.session_bus() as bus:
            services = bus.call(dbus.DAEMON, "ListNames")
    except UserError:
        return None
    if _KWIN[0] in services:
        return KdeDesktop(context)
    if _GNOME_EXTENSION[0] not in services:
        return None
    gnome = GnomeDesktop(context)
    try:
        gnome.focused_window()
    except dbus.Refused as error:
        if "WINDOWID" in context.variables:  # xdotool can raise an X11 window without the extension
            return None
        fix = "Run `ringdeck gnome install`, and then log out and in again."
        raise FocusBlocked("GNOME raises a window only through ringdeck's extension", fix) from error
    return gnome


class KdeDesktop(LinuxDesktop):
    """KDE's windows under Wayland. Each question is a script that KWin runs once."""

    name = "KDE"

    def window_titles(self, pid: int) -> dict[str, str]:
        return dict(self._run_script(pid=pid)["titles"])

    def activate(self, window: str) -> None:
        self._run_script(activate=window)

    def focused_window(self) -> str | None:
        return str(self._run_script()["focused"])

    def _run_script(self, **request: object) -> Any:
        with self._context.session_bus() as bus, tempfile.NamedTemporaryFile("w", suffix=".js") as script:
            script.write(f"const request = {json.dumps(request | {'caller': bus.own_name})};{_KWIN_SCRIPT}")
            script.flush()
            bus.call(_KWIN, "loadScript", "ss", script.name, script.name)
            try:
                bus.call(_KWIN, "start")  # a script's own `run` goes by an id that another may share
                [answer] = bus.wait_for_call()
            finally:
                bus.call(_KWIN, "unloadScript", "s", script.name)
        return json.loads(answer)


class GnomeDesktop(LinuxDesktop):
    """GNOME's windows under Wayland, through ringdeck's extension, whose only titles are ringdeck's marks."""

    name = "GNOME"

    def window_titles(self, pid: int) -> dict[str, str]:
        return dict(self._call("List", "u", pid))

    def activate(self, window: str) -> None:
        confirm_move(lambda: self._call("Activate", "s", window), "GNOME's overview stayed open")

    def focused_window(self) -> str | None:
        return str(self._call("Focused"))

    def _call(self, method: str, *signature_and_values: Any) -> Any:
        with self._context.session_bus() as bus:
            return bus.call(_GNOME_EXTENSION, method, *signature_and_values)


class _SwayNode(Struct, frozen=True):
    id: int
    pid: int | None = None
    name: str | None = None
    focused: bool = False
    nodes: "tuple[_SwayNode, ...]" = ()
    floating_nodes: "tuple[_SwayNode, ...]" = ()


class SwayDesktop(LinuxDesktop):
    """sway's windows, through `swaymsg`."""

    name = "sway"

    def window_titles(self, pid: int) -> dict[str, str]:
        return {str(node.id): node.name or "" for node in self._all_nodes() if node.pid == pid}

    def activate(self, window: str) -> None:
        self._context.run("swaymsg", "-s", self._context.variables["SWAYSOCK"], f"[con_id={window}] focus")

    def focused_window(self) -> str | None:
        return next((str(node.id) for node in self._all_nodes() if node.focused), None)

    def _all_nodes(self) -> Iterator[_SwayNode]:
        command = ("swaymsg", "-s", self._context.variables["SWAYSOCK"], "-t", "get_tree")
        nodes = [run_for_json(self._context, command, _SwayNode)]
        while nodes:
            node = nodes.pop()
            nodes += node.nodes + node.floating_nodes
            yield node


class _HyprlandWindow(Struct, frozen=True):
    address: str = ""
    pid: int = 0
    title: str = ""


class HyprlandDesktop(LinuxDesktop):
    """Hyprland's windows, through `hyprctl`."""

    name = "Hyprland"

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


class X11Desktop(LinuxDesktop):
    """The windows of any X11 window manager, through `xdotool`."""

    name = "X11"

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
