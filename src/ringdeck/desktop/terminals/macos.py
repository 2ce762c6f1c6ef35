"""macOS apps. A script gets its values as arguments, so that they stay text."""

from ringdeck.base.errors import UserError
from ringdeck.base.programs import find_program
from ringdeck.desktop.terminals.method import Method
from ringdeck.desktop.terminals.place import Place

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


def iterm(place: Place) -> Method | None:
    if place.variables.get("TERM_PROGRAM") != "iTerm.app":
        return None
    return Method("iTerm2", lambda: run_script(place, _ITERM, _tty_of(place)))


def terminal_app(place: Place) -> Method | None:
    if place.variables.get("TERM_PROGRAM") != "Apple_Terminal":
        return None
    return Method("Terminal.app", lambda: run_script(place, _TERMINAL_APP, _tty_of(place)))


def ghostty(place: Place) -> Method | None:
    # It also runs on Linux, with the same variable and nothing to call.
    if place.variables.get("TERM_PROGRAM") != "ghostty" or not find_program("osascript"):
        return None
    return Method("Ghostty", lambda: run_script(place, _GHOSTTY, _tty_of(place), place.folder or ""))


def any_app(place: Place) -> Method | None:
    if bundle := place.variables.get("__CFBundleIdentifier"):
        return Method("its app", lambda: place.run("open", "-b", bundle))
    if app := place.app:
        return Method("its app", lambda: place.run("open", "-a", app))
    return None


def run_script(place: Place, script: str, *values: str) -> None:
    """The first value must not start with a dash. It ends osascript's options, so the others may."""
    try:
        place.run("osascript", "-e", script, *values)
    except UserError as failure:
        raise UserError(str(failure).replace(f" -e {script}", "")) from None


def _tty_of(place: Place) -> str:
    # psutil lists the ttys only once, and would miss every tab opened since.
    return "/dev/" + place.run("ps", "-o", "tty=", "-p", str(place.pid)).strip()
