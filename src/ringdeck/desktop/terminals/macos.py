"""macOS apps are focused by AppleScript, which gets its values as arguments so that they stay text."""

import contextlib
from pathlib import PurePosixPath
from urllib.parse import quote

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep
from ringdeck.gauge.models import release
from ringdeck.model.focus import FocusObstacle

# The first script waits for the user to allow it, and macOS takes a dialog that is cut short as a refusal.
SCRIPT_TIMEOUT = 130.0
_NOT_PERMITTED = "(-1743)"  # macOS translates the message, but not its number

# A window's reference is its place from the front, which shifts when one is raised. So that comes last.
_ITERM = """on run argv
  tell application "iTerm2"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        repeat with aSession in sessions of aTab
          if tty of aSession is item 1 of argv then
            set sessionId to id of aSession
            select aSession
            select aTab
            select aWindow
            activate
            return sessionId
          end if
        end repeat
      end repeat
    end repeat
  end tell
  error "no tab has this tty"
end run"""

# It can keep an invisible window, which fails when it is asked for its tabs.
_TERMINAL_APP = """on run argv
  tell application "Terminal"
    repeat with aWindow in windows
      try
        repeat with aTab in tabs of aWindow
          if tty of aTab is item 1 of argv then
            set selected of aTab to true
            set index of aWindow to 1
            activate
            return
          end if
        end repeat
      end try
    end repeat
  end tell
  error "no tab has this tty"
end run"""

# Up to 1.3.1 a terminal has no `tty`, and its folder is all that there is to go by.
_GHOSTTY = """on run argv
  tell application "Ghostty"
    set found to {}
    repeat with aWindow in windows
      repeat with aTerminal in terminals of aWindow
        try
          set fits to (tty of aTerminal) is (item 1 of argv)
        on error
          set fits to (working directory of aTerminal) is (item 2 of argv)
        end try
        if fits then set end of found to {id of aWindow, id of aTerminal}
      end repeat
    end repeat
    if (count of found) is not 1 then error "no one terminal has this tty or folder"
    set {windowId, terminalId} to item 1 of found
    activate window (first window whose id is windowId)
    focus (first terminal whose id is terminalId)
  end tell
end run"""

# Each app's name and script, by its TERM_PROGRAM.
_SCRIPTS = {
    "iTerm.app": ("iTerm2", _ITERM),
    "Apple_Terminal": ("Terminal.app", _TERMINAL_APP),
    "ghostty": ("Ghostty", _GHOSTTY),
}
_TERM_PROGRAMS_BY_APP = {"iTerm": "iTerm.app", "Terminal": "Apple_Terminal", "Ghostty": "ghostty"}


def macos_tab_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab, by its device, in iTerm2, Terminal.app or Ghostty."""
    program = _term_program_of(context)
    device = context.device
    # Ghostty also runs on Linux, with the same variable and nothing to call.
    if program not in _SCRIPTS or device is None or not find_program("osascript"):
        return None
    name, script = _SCRIPTS[program]
    doubt = None
    if program == "ghostty" and release(context.variables.get("TERM_PROGRAM_VERSION", "")) <= (1, 3, 1):
        doubt = FocusObstacle(
            "this Ghostty tells its tabs only by their folders", "Upgrade Ghostty past 1.3.1."
        )

    def pick_tab() -> None:
        answer = run_applescript(context, script, device, context.folder or "")
        if script is _ITERM:
            # Only this shows a hotkey window, or a pane behind a maximised one. An older iTerm2 lacks it.
            with contextlib.suppress(UserError):
                context.run("open", f"iterm2:reveal?sessionid=w0t0p0:{quote(answer.strip(), safe='')}")

    return FocusStep(name, pick_tab, doubt, raises_window=True)


def _term_program_of(context: ProcessContext) -> str | None:
    """Return the TERM_PROGRAM of the app that a process really runs in, whichever it has inherited."""
    app = PurePosixPath(context.macos_app or "").stem
    if app:
        return _TERM_PROGRAMS_BY_APP.get(app)
    # iTerm2's sessions are children of a server outside its app.
    if context.host_program.startswith("iTermServer"):
        return "iTerm.app"
    return None if context.is_nested else context.variables.get("TERM_PROGRAM")


def raise_app_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that brings a process's macOS app to the front, with whichever tab it shows."""
    bundle = context.variables.get("__CFBundleIdentifier")
    if context.macos_app:
        command = ("open", "-a", context.macos_app)
    elif bundle and not context.is_nested:
        command = ("open", "-b", bundle)
    else:
        return None
    is_only_tab = context.is_in_known_terminal and bool(context.macos_app) and context.count_tabs() == 1
    doubt = None if is_only_tab else FocusObstacle("its app offers no way to pick a window or tab")
    return FocusStep("its app", lambda: context.run(*command), doubt)


def run_applescript(context: ProcessContext, script: str, *values: str) -> str:
    """Return an AppleScript's result. The first value ends osascript's options, so it may have no dash."""
    try:
        return context.run("osascript", "-e", script, *values, timeout=SCRIPT_TIMEOUT)
    except UserError as failure:
        if _NOT_PERMITTED in str(failure):
            fix = "Allow it in System Settings, Privacy & Security, Automation."
            raise FocusBlocked("macOS does not let ringdeck control its terminal (-1743)", fix) from failure
        raise UserError(str(failure).replace(f" -e {script}", "")) from failure
