"""Linux desktops and Windows can raise the window of any terminal."""

import sys
from collections.abc import Callable

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals import windows_console
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusStep, require_program

ON_WINDOWS = sys.platform == "win32"


def sway_focus_step(context: ProcessContext) -> FocusStep | None:
    if not (address := context.variables.get("SWAYSOCK")):
        return None
    require_program("swaymsg")
    command = ("swaymsg", "-s", address)
    return _nearest_ancestor_step("sway", context, lambda pid: context.run(*command, f"[pid={pid}] focus"))


def hyprland_focus_step(context: ProcessContext) -> FocusStep | None:
    if "HYPRLAND_INSTANCE_SIGNATURE" not in context.variables:
        return None
    require_program("hyprctl")

    def run_hyprctl_dispatch(*words: str) -> None:
        # Older releases exit with 0 whatever happened.
        if (answer := context.run("hyprctl", "dispatch", *words).strip()) != "ok":
            raise UserError(f"`hyprctl` answered {answer[:200]!r}")

    def focus_window_of(pid: int) -> None:
        try:
            run_hyprctl_dispatch("focuswindow", f"pid:{pid}")
        except UserError:  # with a Lua config, it takes only Lua
            run_hyprctl_dispatch(f'hl.dsp.focus({{ window = "pid:{pid}" }})')

    return _nearest_ancestor_step("Hyprland", context, focus_window_of)


def x11_step_by_window_id(context: ProcessContext) -> FocusStep | None:
    if not (window := context.variables.get("WINDOWID", "")).isdecimal():
        return None
    require_program("xdotool")
    return FocusStep("X11", lambda: context.run("xdotool", "windowactivate", window))


def x11_step_by_process(context: ProcessContext) -> FocusStep | None:
    """Return the step that raises an X11 window by its process, for a terminal that sets no WINDOWID."""
    # Wayland and ssh set DISPLAY too, but the terminal is not on it.
    is_elsewhere = any(name in context.variables for name in ("WAYLAND_DISPLAY", "SSH_CONNECTION"))
    if is_elsewhere or "WINDOWID" in context.variables or "DISPLAY" not in context.variables:
        return None
    require_program("xdotool")

    def focus_window_of(pid: int) -> None:
        # In two calls: chained into one, they exit with 0 and raise nothing.
        found = context.run("xdotool", "search", "--onlyvisible", "--pid", str(pid))
        context.run("xdotool", "windowactivate", found.strip().rpartition("\n")[2])

    return _nearest_ancestor_step("X11", context, focus_window_of)


def _nearest_ancestor_step(name: str, context: ProcessContext, focus: Callable[[int], object]) -> FocusStep:
    """Return the step that raises the window of the nearest ancestor that has one."""

    def try_each_ancestor() -> None:
        last_answer = ""
        for ancestor in context.ancestors:
            try:
                focus(ancestor.pid)
            except UserError as failure:
                last_answer = f": {failure}"
            else:
                return
        raise UserError(f"{name} found no window of its terminal{last_answer}")

    return FocusStep(name, try_each_ancestor)


def raise_console_step(context: ProcessContext) -> FocusStep | None:
    if not ON_WINDOWS:
        return None
    command = (sys.executable, "-I", windows_console.__file__, str(context.pid))
    return FocusStep("its console", lambda: context.run(*command))
