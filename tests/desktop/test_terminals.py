"""The exact call that each terminal gets. tests/system has those that can run here."""

import contextlib
import json
import os
import socket
import sys
import threading
from unittest import mock

import psutil
import pytest

from ringdeck.base import processes
from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press, predict_focus
from ringdeck.desktop.terminals import context, steps, titles, window_search, windows_console
from ringdeck.model.actions import Focus
from ringdeck.model.focus import Reach
from tests.harness.terminals import can_pose, fake_xdotool, fake_zellij, pose_as, pose_in_terminal, posix_only
from tests.harness.values import session

KITTY = {"KITTY_WINDOW_ID": "7", "KITTY_LISTEN_ON": "unix:/k"}
ZELLIJ = {"ZELLIJ_SESSION_NAME": "work", "ZELLIJ_PANE_ID": "4"}
VS_CODE = {"TERM_PROGRAM": "vscode"}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(steps, "MOVE_TIMEOUT", 0)
    monkeypatch.setattr(titles, "TITLE_TIMEOUT", 0.1)


def press(pid, **fields):
    return perform_press(Focus(session(pid, **fields)), Config())


def focus(world, env, folder="api", **fields):
    """Presses on a session that has no terminal device, so that its variables stand."""
    added = world.add(folder, env=env)
    return press(added.pid, cwd=str(added.cwd), **fields)


def says(outcome, reach, words):
    return outcome.reach is reach and words in f"{outcome.obstacle.cause} {outcome.obstacle.fix}"


@posix_only
@pytest.mark.parametrize(
    ("env", "call", "reach"),
    [
        (KITTY, ["kitty", "@", "--to", "unix:/k", "focus-window", "--match", "id:7"], Reach.THERE),
        (
            KITTY | {"WAYLAND_DISPLAY": "gnome"},
            ["kitty", "@", "--to", "unix:/k", "focus-window", "--match", "id:7"],
            Reach.NEAR,
        ),
        ({"__CFBundleIdentifier": "org.alacritty"}, ["open", "-b", "org.alacritty"], Reach.NEAR),
    ],
)
def test_each_terminal_gets_its_call_but_not_from_a_prediction(world, env, call, reach):
    calls = world.recorder(call[0])
    pid = world.add("api", env=env).pid
    assert (predict_focus(session(pid), Config()).reach, calls()) == (reach, [])
    assert (press(pid).reach, calls()) == (reach, [call[1:]])


@can_pose
@pytest.mark.parametrize(("shown", "reach"), [("work", Reach.THERE), ("default", Reach.NEAR)])
def test_a_wezterm_pane_is_only_near_while_another_workspace_is_shown(world, shown, reach):
    panes = [{"pane_id": 0, "workspace": "default"}, {"pane_id": 3, "workspace": "work"}]
    world.write(world.home / "wezterm-list", json.dumps(panes))
    world.write(world.home / "wezterm-list-clients", json.dumps([{"workspace": shown}, {"workspace": ""}]))
    calls = world.recorder("wezterm", then='[ "$3 $4" != "--format json" ] || cat "$HOME/wezterm-$2"')
    raised = fake_xdotool(world)
    pid, window = pose_in_terminal(world, "claude", env={"WEZTERM_PANE": "3"}, terminal="wezterm-gui")
    assert (predict_focus(session(pid), Config()).reach, press(pid).reach) == (reach, reach)
    moves = [call for call in calls() if not call[1].startswith("list")]
    assert (moves, raised()) == ([["cli", "activate-pane", "--pane-id", "3"]], [window])


@posix_only
def test_a_wezterm_pane_is_picked_even_if_its_workspace_cannot_be_read(world):
    calls = world.recorder("wezterm")
    assert focus(world, {"WEZTERM_PANE": "3", "WAYLAND_DISPLAY": "gnome"}).reach is Reach.NEAR
    assert calls()[-1] == ["cli", "activate-pane", "--pane-id", "3"]


@can_pose
def test_variables_that_were_inherited_from_outside_the_terminal_are_ignored(world):
    others = [world.recorder(name) for name in ("tmux", "screen", "zellij", "kitty", "wezterm", "code")]
    raised = fake_xdotool(world)
    panes = {"TMUX": "/t,1,0", "TMUX_PANE": "%1", "STY": "1.a", "WINDOW": "0", "WEZTERM_PANE": "3"}
    pid, window = pose_in_terminal(world, "claude", env=panes | KITTY | ZELLIJ | VS_CODE | {"WINDOWID": "9"})
    assert (press(pid).reach, raised()) == (Reach.THERE, [window])
    assert not any(calls() for calls in others)


@posix_only
def test_a_terminal_that_may_show_another_thread_is_raised_but_only_near(world):
    raised = fake_xdotool(world)
    assert says(focus(world, {"WINDOWID": "9"}, shares_terminal=True), Reach.NEAR, "another thread")
    assert raised() == [9]


@can_pose
def test_the_window_of_a_program_that_is_no_terminal_is_only_near(world):
    raised = fake_xdotool(world)
    pid, window = pose_in_terminal(world, "claude", terminal="idea")
    assert (press(pid).reach, raised()) == (Reach.NEAR, [window])


@posix_only
def test_a_window_that_stays_behind_is_not_there_even_after_its_tab_is_picked(world):
    world.program("wezterm", "")
    world.program("xdotool", "echo 8")
    assert says(
        focus(world, {"WEZTERM_PANE": "3", "WINDOWID": "9"}), Reach.NOT_THERE, "kept its window behind"
    )


@can_pose
def test_after_wezterms_pane_is_picked_its_window_is_found_by_a_title_that_is_put_back(world, monkeypatch):
    pid, host = pose_in_terminal(
        world, "claude", env={"WEZTERM_PANE": "3", "SWAYSOCK": "/s"}, terminal="wezterm-gui"
    )
    written = []

    def show_title(device, text):
        assert picked()
        written.append(text)
        title = text.partition("]2;")[2].partition("\a")[0] if len(written) > 1 else "old\x1b\x07"
        show(title)
        return True

    def show(title):
        ours = {"id": 5, "pid": host, "name": f"[1/2] {title}", "focused": True}
        tree = {"id": 1, "nodes": [{"id": 6, "pid": host, "name": "other"}], "floating_nodes": [ours]}
        world.write(world.home / "tree", tree)

    show("old\x1b\x07")
    picked = world.recorder("wezterm")
    calls = world.recorder("swaymsg", then="cat $HOME/tree")
    monkeypatch.setattr(titles, "_write_to_terminal", show_title)
    assert press(pid).reach is Reach.THERE
    assert ["-s", "/s", "[con_id=5] focus"] in calls()
    assert (written[0], written[-2:]) == ("\x1b[22;2t", ["\x1b]2;old\a", "\x1b[23;2t"])


@can_pose
def test_a_terminal_that_takes_no_output_does_not_hold_a_press(world):
    import termios

    world.program("xdotool", "case $1 in search) echo 1 2 ;; *) echo 2 ;; esac")
    pid, _ = pose_in_terminal(world, "claude")
    device = os.open(processes.terminal_device_of(pid), os.O_WRONLY | os.O_NOCTTY)
    termios.tcflow(device, termios.TCOOFF)
    assert press(pid).reach is Reach.NEAR
    os.close(device)


@posix_only
def test_a_tab_that_cannot_be_picked_is_near_for_that_reason_or_else_not_there(world):
    world.program("wezterm", "echo no such pane; exit 1")
    assert says(focus(world, {"WEZTERM_PANE": "3"}), Reach.NOT_THERE, "no such pane")
    calls = world.recorder("open")
    assert says(
        focus(world, {"WEZTERM_PANE": "3", "__CFBundleIdentifier": "wez"}), Reach.NEAR, "no such pane"
    )
    assert calls() == [["-b", "wez"]]


def fake_hyprctl(world, clients, dispatch="echo ok", active="0xb"):
    answers = f"""[ "$HYPRLAND_INSTANCE_SIGNATURE" = h ] && case $2 in
      clients) echo '{json.dumps(clients)}' ;;
      activewindow) echo '{{"address": "{active}"}}' ;;
      *) {dispatch} ;;
    esac"""
    return world.recorder("hyprctl", then=answers)


@posix_only
@pytest.mark.parametrize("takes_only_lua", [False, True])
def test_hyprland_focuses_the_address_of_the_nearest_ancestors_window(world, takes_only_lua):
    clients = [{"address": "0xa", "pid": os.getppid()}, {"address": "0xb", "pid": os.getpid()}]
    calls = fake_hyprctl(world, clients, 'echo "error: not Lua"' if takes_only_lua else "echo ok")
    assert focus(world, {"HYPRLAND_INSTANCE_SIGNATURE": "h"}).reach is Reach.THERE
    lua = [["dispatch", 'hl.dsp.focus({ window = "address:0xb" })']] if takes_only_lua else []
    assert calls() == [
        ["-j", "clients"],
        ["dispatch", "focuswindow", "address:0xb"],
        *lua,
        ["-j", "activewindow"],
    ]


@posix_only
@pytest.mark.parametrize(("pid", "active"), [(1, "0xb"), (os.getpid(), "0xa")], ids=["no window", "no move"])
def test_hyprlands_ok_proves_nothing(world, pid, active):
    fake_hyprctl(world, [{"address": "0xb", "pid": pid}], active=active)
    assert focus(world, {"HYPRLAND_INSTANCE_SIGNATURE": "h"}).reach is Reach.NOT_THERE


@pytest.fixture
def on_macos(world, monkeypatch):
    """Presses on a session whose device is ttys004, below the app at that path."""
    monkeypatch.setattr(context.ProcessContext, "count_tabs", lambda _: 2)

    def press_in(app, env=None, folder="api"):
        added = world.add(folder, env=env)
        monkeypatch.setattr(context, "terminal_device_of", {added.pid: "/dev/ttys004"}.get)
        monkeypatch.setattr(context, "arguments_of", lambda _: [app])
        return press(added.pid, cwd=str(added.cwd))

    return press_in


ITERM = ("/Users/dev/Library/Application Support/iTerm2/iTermServer-3.5", {})
TERMINAL_APP = "/System/Applications/Utilities/Terminal.app/Contents/MacOS/Terminal"
GHOSTTY = "/Applications/Ghostty.app/Contents/MacOS/ghostty"


@posix_only
@pytest.mark.parametrize(
    ("app", "env", "lines", "reach"),
    [
        (
            *ITERM,
            ['tell application "iTerm2"', "select aSession", "select aTab", "select aWindow"],
            Reach.THERE,
        ),
        (
            TERMINAL_APP,
            {},
            ['tell application "Terminal"', "try", "repeat with aTab in tabs of aWindow"],
            Reach.THERE,
        ),
        (GHOSTTY, {"TERM_PROGRAM_VERSION": "1.3.1"}, ['tell application "Ghostty"'], Reach.NEAR),
        (
            GHOSTTY,
            {"TERM_PROGRAM": "iTerm.app", "TERM_PROGRAM_VERSION": "1.4.0"},
            [
                "activate window (first window whose id is windowId)",
                "focus (first terminal whose id is terminalId)",
            ],
            Reach.THERE,
        ),
    ],
)
def test_applescript_gets_its_values_as_arguments(world, on_macos, app, env, lines, reach):
    calls = world.recorder("osascript")
    assert on_macos(app, env, folder='a" & quit & "').reach is reach
    [[flag, script, *values]] = calls()
    assert (flag, values) == ("-e", ["/dev/ttys004", str(world.home / 'work/a" & quit & "')])
    assert [line.strip() for line in script.splitlines() if line.strip() in lines] == lines


@posix_only
@pytest.mark.parametrize("knows_the_url", [True, False])
def test_iterm2_is_asked_to_reveal_the_session_that_has_the_device(world, on_macos, knows_the_url):
    world.program("osascript", "echo 'C898A315-42EC&c=ls'")
    opened = world.recorder("open", then=f"exit {int(not knows_the_url)}")
    assert on_macos(*ITERM).reach is Reach.THERE
    assert opened() == [["iterm2:reveal?sessionid=w0t0p0:C898A315-42EC%26c%3Dls"]]


@posix_only
def test_a_script_may_wait_for_the_automation_prompt(world, on_macos, monkeypatch):
    world.program("osascript", "")
    monkeypatch.setattr(context, "output_of", started := mock.Mock(return_value=""))
    on_macos(TERMINAL_APP)
    assert started.call_args.args[1] > 120


@posix_only
def test_a_refused_script_is_explained_and_a_failed_one_is_not_quoted(world, on_macos):
    world.program("osascript", "echo 'Keine Berechtigung. (-1743)'; exit 1")
    calls = world.recorder("open")
    assert says(on_macos(GHOSTTY), Reach.NEAR, "Privacy & Security, Automation")
    assert calls() == [["-a", "/Applications/Ghostty.app"]]
    world.program("osascript", "echo no tab; exit 1")
    assert on_macos(*ITERM).obstacle.cause == "`osascript` exited with 1 (no tab)"


@posix_only
@pytest.mark.parametrize(("tabs", "reach"), [(1, Reach.THERE), (2, Reach.NEAR)])
def test_any_other_macos_terminal_is_raised_whatever_it_inherited(world, on_macos, monkeypatch, tabs, reach):
    monkeypatch.setattr(context.ProcessContext, "count_tabs", lambda _: tabs)
    scripts, calls = world.recorder("osascript"), world.recorder("open")
    inherited = {"TERM_PROGRAM": "iTerm.app", "__CFBundleIdentifier": "com.googlecode.iterm2"}
    assert on_macos("/A B/Alacritty.app/Contents/MacOS/alacritty", inherited).reach is reach
    assert (scripts(), calls()) == ([], [["-a", "/A B/Alacritty.app"]])


FRAMEWORK_PYTHON = "Python3.framework/Versions/3.9/Resources/Python.app/Contents/MacOS/Python"


@posix_only
@pytest.mark.parametrize(
    ("between", "has_device", "reach"),
    [
        ([f"/Library/Frameworks/{FRAMEWORK_PYTHON}", "/usr/local/bin/pipenv"], True, Reach.THERE),
        ([f"/Applications/Xcode.app/Contents/Developer/{FRAMEWORK_PYTHON}", "-m"], False, Reach.THERE),
        (["/Applications/MacVim.app/Contents/MacOS/Vim"], True, Reach.NEAR),
    ],
)
def test_a_program_from_inside_an_app_is_not_taken_for_the_terminal(
    world, monkeypatch, between, has_device, reach
):
    scripts, opened = world.recorder("osascript"), world.recorder("open")
    pid = world.add("api").pid
    devices = {pid: "/dev/ttys009", os.getpid(): "/dev/ttys004" if has_device else None}
    monkeypatch.setattr(context, "terminal_device_of", devices.get)
    monkeypatch.setattr(
        context, "arguments_of", lambda one: between if one == os.getpid() else [TERMINAL_APP]
    )
    assert (press(pid).reach, opened()) == (reach, [])
    assert [call[2] for call in scripts()] == [devices[os.getpid()] or devices[pid]]


@pytest.mark.parametrize(("answer", "device"), [("ttys004 \n", "/dev/ttys004"), ("??\n", None)])
def test_on_macos_ps_tells_a_processs_device(monkeypatch, answer, device):
    monkeypatch.setattr(processes, "sys", mock.Mock(platform="darwin"))
    monkeypatch.setattr(processes, "output_of", asked := mock.Mock(return_value=answer))
    assert processes.terminal_device_of(7) == device
    assert asked.call_args.args[0] == ["/bin/ps", "-o", "tty=", "-p", "7"]


@posix_only
@pytest.mark.parametrize("refusal", [{"return_value": {}}, {"side_effect": SystemError}])
def test_on_macos_a_process_that_hides_its_environment_is_still_the_users(world, monkeypatch, refusal):
    pid = world.add("ssh").pid
    monkeypatch.setattr(context, "_HIDES_ENVIRONMENTS", True)
    monkeypatch.setattr(psutil.Process, "environ", mock.Mock(**refusal))
    assert [found.pid for found in context.find_users_processes(lambda process: process.pid == pid)] == [pid]


@can_pose
@pytest.mark.parametrize("client", ["zellij", "zellij attach -c", "zellij -l compact", "zellij attach work"])
def test_zellij_shows_the_pane_once_and_raises_the_window_of_its_client(world, client):
    switches, raised = fake_zellij(world), fake_xdotool(world)
    _, window = pose_in_terminal(world, *client.split())
    pose_as(world, "zellij", "--server", "work", env={"WINDOWID": "4"})
    pose_in_terminal(world, "zellij", "attach", "work", env={"HOME": "/home/another"})
    for _ in range(2):
        assert focus(world, ZELLIJ | {"WINDOWID": "1"}).reach is Reach.THERE
    assert (switches(), raised()) == ([["--session=work", "action", "focus-pane-id", "4"]], [window] * 2)


@can_pose
@pytest.mark.parametrize("client", ["zellij attach work", "zellij -l compact"])
def test_among_several_zellij_clients_the_likeliest_is_only_near(world, client):
    fake_zellij(world)
    raised = fake_xdotool(world)
    _, window = pose_in_terminal(world, *client.split())
    pose_in_terminal(world, "zellij", "attach", "play")
    assert (focus(world, ZELLIJ).reach, raised()) == (Reach.NEAR, [window])


@can_pose
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"version": "0.43.1"}, "Upgrade zellij"),
        ({"shown": ""}, "zellij attach work"),
        ({"moves": False}, "did not switch"),
    ],
)
def test_a_zellij_pane_that_cannot_be_shown_raises_no_window(world, fault, words):
    fake_zellij(world, **fault)
    raised = fake_xdotool(world)
    pose_in_terminal(world, "zellij")
    assert says(focus(world, ZELLIJ), Reach.NOT_THERE, words)
    assert raised() == []


@can_pose
def test_a_renamed_zellij_session_is_found_by_its_socket(world, monkeypatch):
    switches = fake_zellij(world)
    folder = world.home / "sockets"
    folder.mkdir()
    for name in ("play", "-renamed"):
        socket.create_server(str(folder / name), family=socket.AF_UNIX).close()
    pose_as(world, "zellij", "--server", f"{folder}/play")
    server = psutil.Process(pose_as(world, "zellij", "--server", f"{folder}/work").pid)
    monkeypatch.setattr(psutil.Process, "parents", lambda _: [server])
    focus(world, ZELLIJ)
    assert switches() == [["--session=-renamed", "action", "focus-pane-id", "4"]]


@contextlib.contextmanager
def fake_herdr(world, version):
    """Yields the variables of one of its panes, and the requests that it gets."""
    path = str(world.home / "herdr.sock")
    heard = []

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as link:
                    heard.append(json.loads(link.makefile().readline()))
                    link.sendall(
                        json.dumps({"id": "ringdeck", "result": {"version": version}}).encode() + b"\n"
                    )

    with socket.create_server(path, family=socket.AF_UNIX) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield {"HERDR_PANE_ID": "w1:p2", "HERDR_SOCKET_PATH": path, "WINDOWID": "1"}, heard


@can_pose
def test_herdr_gets_one_json_line_for_each_request_and_then_its_clients_window_is_raised(world):
    raised = fake_xdotool(world)
    _, window = pose_in_terminal(world, "herdr")
    pose_as(world, "herdr", "server", env={"WINDOWID": "1"})
    with fake_herdr(world, "0.10.0") as (env, heard):
        assert (focus(world, env).reach, raised()) == (Reach.THERE, [window])
    assert heard == [
        {"id": "ringdeck", "method": "ping", "params": {}},
        {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": "w1:p2"}},
    ]


@posix_only
def test_an_old_herdr_is_named_before_any_press(world):
    with fake_herdr(world, "0.7.1") as (env, _):
        outcome = predict_focus(session(world.add("api", env=env).pid), Config())
    assert says(outcome, Reach.NOT_THERE, "0.7.2")


@pytest.mark.parametrize(
    ("answer", "reach"), [("own window\r\n", Reach.THERE), ("shared window", Reach.NEAR)]
)
def test_windows_attaches_to_the_console_from_a_child(world, monkeypatch, answer, reach):
    monkeypatch.setattr(window_search, "ON_WINDOWS", True)
    monkeypatch.setattr(context, "output_of", started := mock.Mock(return_value=answer))
    pid = world.add("api").pid
    assert press(pid).reach is reach
    script = (sys.executable, "-I", windows_console.__file__, str(pid))
    assert [call.args[0] for call in started.call_args_list] == [(*script, "look"), script]


@pytest.fixture
def win32():
    answers = {"kernel32.GetConsoleWindow.return_value": 11, "user32.GetAncestor.return_value": 22}
    return mock.Mock(**answers)


def test_windows_restores_and_raises_the_owner_of_the_console(win32):
    assert windows_console.raise_console(7, win32.kernel32, win32.user32) is None
    assert win32.mock_calls == [
        mock.call.kernel32.FreeConsole(),
        mock.call.kernel32.AttachConsole(7),
        mock.call.kernel32.GetConsoleWindow(),
        mock.call.user32.GetAncestor(11, 3),
        mock.call.kernel32.FreeConsole(),
        mock.call.user32.IsWindowVisible(22),
        mock.call.user32.IsIconic(22),
        mock.call.user32.ShowWindow(22, 9),
        mock.call.user32.SetForegroundWindow(22),
    ]


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        ("kernel32.AttachConsole", "no console"),
        ("user32.IsWindowVisible", "no window"),
        ("user32.SetForegroundWindow", "flash"),
    ],
)
def test_each_refusal_of_windows_is_a_failure(win32, refused, cause):
    win32.configure_mock(**{f"{refused}.return_value": 0})
    assert cause in windows_console.raise_console(7, win32.kernel32, win32.user32)


def test_a_window_that_windows_refuses_to_raise_is_raised_with_the_foregrounds_input(win32):
    win32.user32.SetForegroundWindow.side_effect = [0, 1]
    win32.user32.GetWindowThreadProcessId.return_value = 33
    win32.kernel32.GetCurrentThreadId.return_value = 44
    assert windows_console.raise_console(7, win32.kernel32, win32.user32) is None
    assert win32.mock_calls[-3:] == [
        mock.call.user32.AttachThreadInput(44, 33, True),
        mock.call.user32.SetForegroundWindow(22),
        mock.call.user32.AttachThreadInput(44, 33, False),
    ]


@pytest.mark.parametrize(("owner", "answer"), [(11, "own window"), (22, "shared window")])
def test_a_look_tells_a_consoles_own_window_from_a_terminals_and_raises_none(win32, capsys, owner, answer):
    win32.user32.GetAncestor.return_value = owner
    assert windows_console.raise_console(7, win32.kernel32, win32.user32, only_look=True) is None
    assert (capsys.readouterr().out.strip(), win32.user32.SetForegroundWindow.called) == (answer, False)
