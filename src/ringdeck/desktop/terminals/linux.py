"""Linux desktops, which raise the window of any terminal."""

from collections.abc import Callable

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals.method import Method, require
from ringdeck.desktop.terminals.place import Place


def sway(place: Place) -> Method | None:
    if not (address := place.variables.get("SWAYSOCK")):
        return None
    require("swaymsg")
    return _by_pid("sway", place, lambda pid: place.run("swaymsg", "-s", address, f"[pid={pid}] focus"))


def hyprland(place: Place) -> Method | None:
    if "HYPRLAND_INSTANCE_SIGNATURE" not in place.variables:
        return None
    require("hyprctl")

    def dispatch(*words: str) -> None:
        # Older releases exit with 0 whatever happened.
        if (answer := place.run("hyprctl", "dispatch", *words).strip()) != "ok":
            raise UserError(f"`hyprctl` answered {answer[:200]!r}")

    def focus(pid: int) -> None:
        try:
            dispatch("focuswindow", f"pid:{pid}")
        except UserError:  # with a Lua config, it takes only Lua
            dispatch(f'hl.dsp.focus({{ window = "pid:{pid}" }})')

    return _by_pid("Hyprland", place, focus)


def x11_window(place: Place) -> Method | None:
    if not (window := place.variables.get("WINDOWID", "")).isdecimal():
        return None
    require("xdotool")
    return Method("X11", lambda: place.run("xdotool", "windowactivate", window))


def x11_process(place: Place) -> Method | None:
    """For terminals that set no WINDOWID. Wayland and ssh set DISPLAY too, but the terminal is not on it."""
    if "DISPLAY" not in place.variables or {"WINDOWID", "WAYLAND_DISPLAY", "SSH_CONNECTION"} & {
        *place.variables
    }:
        return None
    require("xdotool")

    def focus(pid: int) -> None:
        # In two calls: chained into one, they exit with 0 and raise nothing.
        found = place.run("xdotool", "search", "--onlyvisible", "--pid", str(pid))
        place.run("xdotool", "windowactivate", found.strip().rpartition("\n")[2])

    return _by_pid("X11", place, focus)


def _by_pid(desktop: str, place: Place, focus: Callable[[int], object]) -> Method:
    """The terminal is the nearest ancestor that has a window."""

    def call() -> None:
        last_answer = ""
        for ancestor in place.ancestors:
            try:
                focus(ancestor.pid)
            except UserError as failure:
                last_answer = f": {failure}"
            else:
                return
        raise UserError(f"{desktop} found no window of its terminal{last_answer}")

    return Method(desktop, call)
