"""Terminals with a remote control of their own, which picks the tab and the split."""

from ringdeck.desktop.terminals.method import Blocked, Method, require
from ringdeck.desktop.terminals.place import Place


def kitty(place: Place) -> Method | None:
    if not (window := place.variables.get("KITTY_WINDOW_ID")):
        return None
    if not (address := place.variables.get("KITTY_LISTEN_ON")):
        raise Blocked(
            "kitty's remote control is off",
            "Put `allow_remote_control socket-only` and `listen_on unix:/tmp/kitty` in kitty.conf, "
            "then restart kitty.",
        )
    require("kitty")
    command = ("kitty", "@", "--to", address, "focus-window", "--match", f"id:{window}")
    return Method("kitty", lambda: place.run(*command), raises_window=True)


def wezterm(place: Place) -> Method | None:
    if not (pane := place.variables.get("WEZTERM_PANE")):
        return None
    require("wezterm")
    return Method("wezterm", lambda: place.run("wezterm", "cli", "activate-pane", "--pane-id", pane))
