"""macOS apps are focused by AppleScript, which gets its values as arguments so that they stay text."""

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.steps import FocusStep

_ITERM = """on run argv
  tell application "iTerm2"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        repeat with aSession in sessions of aTab
          if tty of aSession is item 1 of argv then
            select aWindow
            select aTab
            select aSession
            activate
            return
          end if
        end repeat
      end repeat
    end repeat
  end tell
  error "no tab has this tty"
end run"""

_TERMINAL_APP = """on run argv
  tell application "Terminal"
    repeat with aWindow in windows
      repeat with aTab in tabs of aWindow
        if tty of aTab is item 1 of argv then
          set selected of aTab to true
          set index of aWindow to 1
          activate
          return
        end if
      end repeat
    end repeat
  end tell
  error "no tab has this tty"
end run"""

# Up to 1.3.1 a terminal has no `tty`, and only a folder that no other terminal is in tells which it is.
_GHOSTTY = """on run argv
  tell application "Ghostty"
    set found to {}
    try
      set found to every terminal whose tty is (item 1 of argv)
    end try
    if found is {} then set found to every terminal whose working directory is (item 2 of argv)
    if (count of found) is not 1 then error "no one terminal has this tty or folder"
    focus (item 1 of found)
  end tell
end run"""

# Each app's name and script, by its TERM_PROGRAM.
_SCRIPTS = {
    "iTerm.app": ("iTerm2", _ITERM),
    "Apple_Terminal": ("Terminal.app", _TERMINAL_APP),
    "ghostty": ("Ghostty", _GHOSTTY),
}


def macos_terminal_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that picks a process's tab, by its tty, in iTerm2, Terminal.app or Ghostty."""
    program = context.variables.get("TERM_PROGRAM", "")
    # Ghostty also runs on Linux, with the same variable and nothing to call.
    if program not in _SCRIPTS or not find_program("osascript"):
        return None
    name, script = _SCRIPTS[program]

    def pick_tab() -> None:
        # psutil lists the ttys only once, and would miss every tab opened since.
        tty = context.run("ps", "-o", "tty=", "-p", str(context.pid)).strip()
        run_applescript(context, script, f"/dev/{tty}", context.folder or "")

    return FocusStep(name, pick_tab)


def raise_app_step(context: ProcessContext) -> FocusStep | None:
    if bundle := context.variables.get("__CFBundleIdentifier"):
        return FocusStep("its app", lambda: context.run("open", "-b", bundle))
    if app := context.macos_app:
        return FocusStep("its app", lambda: context.run("open", "-a", app))
    return None


def run_applescript(context: ProcessContext, script: str, *values: str) -> None:
    """Run an AppleScript on these values. The first ends osascript's options, so it may have no dash."""
    try:
        context.run("osascript", "-e", script, *values)
    except UserError as failure:
        raise UserError(str(failure).replace(f" -e {script}", "")) from failure
