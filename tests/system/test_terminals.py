"""A press on a deck's key, then a typed word: which session gets it?

`make terminal-test` runs them all, and `make system-test` the few that are marked for it.
"""

import contextlib

import pytest

from ringdeck.model.focus import Reach
from tests.harness.desktop import SwayDesktop, X11Desktop
from tests.harness.world import until

pytestmark = pytest.mark.terminals

TERMINALS = ["xterm", "kitty", "alacritty", "gnome-terminal", "konsole", "qterminal"]
KITTY_WITH_REMOTE_CONTROL = "kitty -o allow_remote_control=socket-only -o listen_on=unix:$TMPDIR/kitty"


def cases(terminals, managers=("openbox", "i3"), always=None):
    """Each terminal under each manager. `always` is the pair that `make system-test` runs too."""
    pairs = [(manager, terminal) for manager in managers for terminal in terminals]
    return pytest.mark.parametrize(
        ("desktop", "terminal"),
        [pytest.param(*pair, marks=[pytest.mark.system] if pair == always else []) for pair in pairs],
        indirect=["desktop"],
    )


@pytest.fixture
def desktop(request, world):
    desktop = SwayDesktop(world) if request.param == "sway" else X11Desktop(world)
    with contextlib.closing(desktop):
        desktop.log_in(request.param)
        world.link_real_programs("tmux", "screen", "kitty")
        yield desktop


def screen_with(desktop, *names):
    windows = "".join(f"screen {desktop.pose(name)}\n" for name in names)
    return f"screen -S work -c {desktop.world.write(desktop.world.home / 'screenrc', windows)}"


@cases([*TERMINALS, "xfce4-terminal", "terminator", "tilix", "lxterminal"])
def test_each_of_two_windows(desktop, terminal):
    desktop.open(terminal, "older")
    desktop.open(terminal, "newer")
    desktop.wait_for_keyboard_in("newer")
    titles = desktop.windows()
    desktop.lands_in("older", "newer")
    desktop.keeps_its_titles(titles)


@cases([*TERMINALS, "tilix"], always=("openbox", "gnome-terminal"))
def test_a_window_on_another_workspace(desktop, terminal):
    desktop.open(terminal, "away")
    desktop.go_to_another_workspace()
    desktop.open(terminal, "here")
    desktop.wait_for_keyboard_in("here")
    titles = desktop.windows()
    desktop.lands_in("away", "here")
    desktop.keeps_its_titles(titles)


@cases(["gnome-terminal"], managers=["openbox"])
def test_a_minimised_window(desktop, terminal):
    window = desktop.open(terminal, "hidden")
    desktop.open(terminal, "shown")
    desktop.call("xdotool", "windowminimize", "--sync", str(window))
    desktop.lands_in("hidden")


@cases(["qterminal"], managers=["openbox"])
def test_a_terminal_that_cannot_save_a_title_gets_its_own_back(desktop, terminal):
    desktop.env["SHELL"] = str(desktop.pose("newer"))
    desktop.open(terminal, "older")
    desktop.wait_for_keyboard_in("older")
    desktop.call("xdotool", "key", "ctrl+shift+n")
    desktop.adopt("newer")
    titles = desktop.titles_once_set("older", "newer")
    desktop.lands_in("older", "newer")
    desktop.keeps_its_titles(titles)


def open_two_tabs(desktop, terminal):
    """Opens the sessions `back` and `front` as tabs of one window, and leaves the keyboard in `front`."""
    back, front = desktop.pose("back"), desktop.pose("front")
    if terminal.startswith("kitty"):
        tabs = desktop.world.write(desktop.world.home / "tabs", f"launch {front}\nnew_tab\nlaunch {back}\n")
        desktop.launch(f"{terminal} --session {tabs}", "back", "front")
    elif terminal == "gnome-terminal":
        desktop.launch(f"{terminal} --window -e {back} --tab --active -e {front}", "back", "front")
    else:
        desktop.env["SHELL"] = str(front)
        desktop.launch(desktop.window(terminal, back), "back")
        desktop.wait_for_keyboard_in("back")
        desktop.call("xdotool", "key", "ctrl+shift+t")
        desktop.adopt("front")
        desktop.env["SHELL"] = "/bin/sh"
    desktop.wait_for_keyboard_in("front")


@cases([KITTY_WITH_REMOTE_CONTROL, "konsole"])
def test_a_tab_that_can_be_picked(desktop, terminal):
    open_two_tabs(desktop, terminal)
    desktop.open("xterm", "other")
    desktop.lands_in("back", "other", "front")


@cases(["kitty", "gnome-terminal", "qterminal", "xfce4-terminal"], always=("openbox", "gnome-terminal"))
def test_a_tab_that_cannot_be_picked_is_near(desktop, terminal):
    open_two_tabs(desktop, terminal)
    window = desktop.focused()
    desktop.open("xterm", "other")
    assert (desktop.press("back"), desktop.focused(), desktop.keyboard()) == (Reach.NEAR, window, "front")
    desktop.lands_in("other")
    # qterminal could not put back the title of a tab that is behind, so it is not asked which is in front.
    assert desktop.press("front") is (Reach.NEAR if terminal == "qterminal" else Reach.THERE)
    assert desktop.keyboard() == "front"
    desktop.call("xdotool", "key", "ctrl+shift+Right" if terminal == "kitty" else "ctrl+Prior")
    desktop.wait_for_keyboard_in("back")
    until(lambda: desktop.windows()[window].endswith("✳ back"), 5)


@cases(TERMINALS)
def test_tmux(desktop, terminal):
    desktop.launch(desktop.window(terminal, desktop.tmux_with("first", "second")), "first", "second")
    desktop.open(terminal, "other")
    desktop.lands_in("first", "other", "second")


@cases(TERMINALS, always=("openbox", "xterm"))
def test_screen_and_then_attached_again_in_another_window(desktop, terminal):
    desktop.launch(
        desktop.window(terminal, screen_with(desktop, "first", "second") + "; cat"), "first", "second"
    )
    desktop.open(terminal, "other")
    desktop.lands_in("first", "other", "second")
    desktop.call("screen", "-S", "work", "-d")
    until(lambda: "Detached" in desktop.call("screen", "-ls"))
    assert desktop.press("first") is Reach.NOT_THERE
    desktop.launch(desktop.window(terminal, "screen -r work"))
    desktop.wait_for_keyboard_in("second")
    desktop.lands_in("other", "first")


@cases(["xterm"], managers=["openbox"])
def test_screen_windows_that_have_swapped_numbers_keep_their_titles(desktop, terminal):
    def ask(window, *command):
        return desktop.call("screen", "-S", "work", "-p", window, *command)

    desktop.launch(desktop.window(terminal, screen_with(desktop, "first", "second")), "first", "second")
    ask("0", "-X", "title", "v2  7 api")
    ask("0", "-X", "number", "1")
    titles = [ask(window, "-Q", "@title") for window in "01"]
    assert titles[1].startswith("v2  7 api")
    desktop.lands_in("first", "second")
    until(lambda: [ask(window, "-Q", "@title") for window in "01"] == titles, 5)
    # A title that screen would garble rules the search out, and the old number is now the other's.
    ask("0", "-X", "title", "zoë")
    assert (desktop.press("first"), desktop.keyboard()) == (Reach.NEAR, "second")
    assert ask("0", "-Q", "@title") == "zoë"


@cases(TERMINALS, always=("openbox", "kitty"))
def test_a_terminal_that_was_started_from_a_tmux_pane(desktop, terminal):
    pane = desktop.script(f"{desktop.window(terminal, desktop.pose('child'))} &\nexec {desktop.pose('pane')}")
    desktop.launch(desktop.window("xterm", f"tmux -f /dev/null new-session {pane}"), "pane", "child")
    until(lambda: len(desktop.windows()) == 2)
    desktop.lands_in("pane", "child", "pane")


@cases([*TERMINALS, "terminator", "lxterminal"])
def test_a_terminal_that_was_started_from_another(desktop, terminal):
    outer = KITTY_WITH_REMOTE_CONTROL if terminal in ("xterm", "kitty") else "xterm"
    commands = f"{desktop.window(terminal, desktop.pose('child'))} &\nexec {desktop.pose('parent')}"
    desktop.launch(desktop.window(outer, commands), "parent", "child")
    until(lambda: len(desktop.windows()) == 2)
    desktop.lands_in("parent", "child", "parent")


@cases(["xterm"], managers=["openbox"], always=("openbox", "xterm"))
def test_multiplexers_inside_each_other(desktop, terminal):
    inner = desktop.script(screen_with(desktop, "deep", "beside"))
    tmux = rf"tmux -f /dev/null new-session {inner} \; new-window {desktop.pose('shallow')}"
    desktop.launch(desktop.window(terminal, tmux), "deep", "beside", "shallow")
    desktop.open(terminal, "other")
    desktop.lands_in("deep", "shallow", "other", "beside")


@cases(["xterm"], managers=["openbox"])
def test_a_program_between_a_session_and_its_pane(desktop, terminal):
    """`script` is known to pass every key on. The same program under another name could be an editor."""
    unknown = desktop.world.home / "editor"
    unknown.symlink_to("/usr/bin/script")
    panes = [
        f"script -qc {desktop.pose('relayed')} /dev/null",
        f"{unknown} -qc {desktop.pose('inside')} /dev/null",
    ]
    tmux = rf"tmux -f /dev/null new-session '{panes[0]}' \; new-window '{panes[1]}' \; new-window cat"
    desktop.launch(desktop.window(terminal, tmux), "relayed", "inside")
    desktop.lands_in("relayed")
    assert (desktop.press("inside"), desktop.keyboard()) == (Reach.NEAR, "inside")


@cases(
    ["foot", "kitty", "alacritty", "gnome-terminal", "xfce4-terminal"],
    ["sway"],
    always=("sway", "gnome-terminal"),
)
def test_under_sway_each_of_three_windows_on_two_workspaces(desktop, terminal):
    windows = {name: desktop.open(terminal, name) for name in ("older", "newer")}
    desktop.go_to_another_workspace()
    windows["away"] = desktop.open(terminal, "away")
    titles = desktop.titles_once_set(*windows)
    for name, window in windows.items():
        assert (desktop.press(name), desktop.focused()) == (Reach.THERE, window)
    desktop.keeps_its_titles(titles)
