"""Terminals with a remote control of their own, which picks the tab and the split."""

import contextlib

from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, require_program, run_for_json
from ringdeck.model.focus import FocusObstacle

_SHOWN_TITLE = 1  # of a Konsole tab's two titles


def kitty_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab and split in kitty."""
    window = context.variables.get("KITTY_WINDOW_ID")
    if not (window and context.may_be_in("kitty")):
        return None
    address = context.variables.get("KITTY_LISTEN_ON")
    if not address or context.is_inherited("KITTY_LISTEN_ON"):
        raise FocusBlocked(
            "kitty's remote control is off",
            "Put `allow_remote_control socket-only` and `listen_on unix:/tmp/kitty` in kitty.conf, "
            "then restart kitty.",
        )
    require_program("kitty")
    command = ("kitty", "@", "--to", address, "focus-window", "--match", f"id:{window}")
    # Wayland lets no program take the focus for itself.
    raises_window = "WAYLAND_DISPLAY" not in context.variables
    return FocusStep("kitty", lambda: context.run(*command), raises_window=raises_window)


def wezterm_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab and split in WezTerm."""
    pane = context.variables.get("WEZTERM_PANE")
    if not (pane and context.may_be_in("wezterm")):
        return None
    require_program("wezterm")
    command = ("wezterm", "cli", "activate-pane", "--pane-id", pane)
    return FocusStep("wezterm", lambda: context.run(*command), _wezterm_workspace_doubt(context, pane))


class _WezTermRow(Struct, frozen=True):
    workspace: str
    pane_id: int | None = None  # a client has none


def _wezterm_workspace_doubt(context: ProcessContext, pane: str) -> FocusObstacle | None:
    """Return an obstacle if a pane's workspace is hidden, since no command of WezTerm's shows another."""

    def rows(listing: str) -> list[_WezTermRow]:
        return run_for_json(context, ("wezterm", "cli", listing, "--format", "json"), list[_WezTermRow])

    with contextlib.suppress(UserError):
        workspaces = {str(row.pane_id): row.workspace for row in rows("list")}
        if len(set(workspaces.values())) > 1:
            shown = {client.workspace for client in rows("list-clients")}
            if workspaces.get(pane) not in shown:
                return FocusObstacle("WezTerm shows another workspace", "Switch to the session's workspace.")
    return None


def konsole_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab and split in Konsole."""
    service = context.variables.get("KONSOLE_DBUS_SERVICE")
    window = context.variables.get("KONSOLE_DBUS_WINDOW")
    tab = context.variables.get("KONSOLE_DBUS_SESSION", "").removeprefix("/Sessions/")
    if not (service and window and tab.isdecimal() and context.may_be_in("konsole")):
        return None
    konsole = (service, window, "org.kde.konsole.Window")

    def pick_tab() -> None:
        # Its `currentSession` cannot check the move, since it changes only once the window has the keyboard.
        with context.session_bus() as bus:
            bus.call(konsole, "setCurrentSession", "i", int(tab))

    def window_title() -> str:
        with context.session_bus() as bus:
            front_tab = f"/Sessions/{bus.call(konsole, 'currentSession')}"
            return str(bus.call((service, front_tab, "org.kde.konsole.Session"), "title", "i", _SHOWN_TITLE))

    with context.session_bus() as bus:
        if tab not in bus.call(konsole, "sessionList"):
            raise FocusBlocked("its tab has left the Konsole window that it was opened in", "Move it back.")
    return FocusStep("Konsole", pick_tab, window_title=window_title)
