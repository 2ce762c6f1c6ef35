"""The exact call that each terminal gets. tests/system has those that can run here."""

import json
import os
import socket
import sys
import threading
from unittest import mock

import psutil
import pytest

from ringdeck.base.errors import UserError
from ringdeck.board.actions import Focus
from ringdeck.config.values import Config
from ringdeck.desktop.actions import perform_press
from ringdeck.desktop.terminals import context, desktops, editors, windows_console
from ringdeck.desktop.terminals.route import route_to_process
from tests.harness.terminals import can_pose, pose_as, posix_only
from tests.harness.values import session

KITTY = {"KITTY_WINDOW_ID": "7", "KITTY_LISTEN_ON": "unix:/k"}
ZELLIJ = {"ZELLIJ_SESSION_NAME": "work", "ZELLIJ_PANE_ID": "4"}
VS_CODE = {"TERM_PROGRAM": "vscode", "VSCODE_GIT_ASKPASS_NODE": "/usr/share/code/code"}


def focus(world, env, folder="api", **fields):
    added = world.add(folder, env=env)
    perform_press(Focus(session(added.pid, cwd=str(added.cwd), **fields)), Config())
    return added


@posix_only
@pytest.mark.parametrize(
    ("env", "call"),
    [
        (KITTY, ["kitty", "@", "--to", "unix:/k", "focus-window", "--match", "id:7"]),
        ({"KITTY_WINDOW_ID": "7", "WINDOWID": "9"}, ["xdotool", "windowactivate", "9"]),
        ({"WEZTERM_PANE": "3"}, ["wezterm", "cli", "activate-pane", "--pane-id", "3"]),
        (ZELLIJ, ["zellij", "--session", "work", "action", "focus-pane-id", "4"]),
        (ZELLIJ | {"ZELLIJ_SESSION_NAME": "-h"}, ["zellij", "--session=-h", "action", "focus-pane-id", "4"]),
        ({"__CFBundleIdentifier": "org.alacritty"}, ["open", "-b", "org.alacritty"]),
        ({"SWAYSOCK": "/s", "WINDOWID": "9"}, ["swaymsg", "-s", "/s", "[pid={parent}] focus"]),
        ({"HYPRLAND_INSTANCE_SIGNATURE": "h"}, ["hyprctl", "dispatch", "focuswindow", "pid:{parent}"]),
    ],
)
def test_each_terminal_gets_its_call(world, env, call):
    calls = world.recorder(call[0], then="echo ok")
    focus(world, env)
    assert calls() == [[word.format(parent=os.getpid()) for word in call[1:]]]


@posix_only
def test_wezterms_app_is_raised_after_its_pane(world):
    picked = world.recorder("wezterm")
    raised = world.recorder("open")
    focus(world, {"WEZTERM_PANE": "3", "__CFBundleIdentifier": "com.github.wez.wezterm"})
    assert (len(picked()), raised()) == (1, [["-b", "com.github.wez.wezterm"]])


@posix_only
def test_under_x11_wezterms_window_is_found_by_its_pid(world):
    world.program("wezterm", "")
    calls = world.recorder("xdotool", then="echo 41; echo 42")
    focus(world, {"WEZTERM_PANE": "3", "DISPLAY": ":7"})
    assert calls() == [["search", "--onlyvisible", "--pid", str(os.getpid())], ["windowactivate", "42"]]


@posix_only
def test_the_next_method_is_tried_on_the_sessions_display(world):
    world.program("wezterm", "exit 1")
    world.program("xdotool", f'echo "$DISPLAY" > {world.home}/display')
    focus(world, {"WEZTERM_PANE": "3", "WINDOWID": "9", "DISPLAY": ":7"})
    assert (world.home / "display").read_text() == ":7\n"


@posix_only
def test_when_nothing_works_the_first_failure_is_the_cause(world):
    world.program("wezterm", "echo no such pane; exit 1")
    world.program("xdotool", "exit 1")
    with pytest.raises(UserError, match="no such pane"):
        focus(world, {"WEZTERM_PANE": "3", "WINDOWID": "9"})


@posix_only
def test_hyprland_with_a_lua_config_gets_lua(world):
    answer = '[ "$2" = focuswindow ] && echo "error: not Lua" || echo ok'
    calls = world.recorder(
        "hyprctl", then=f'[ "$HYPRLAND_INSTANCE_SIGNATURE $XDG_RUNTIME_DIR" = "h /r" ] && {{ {answer}; }}'
    )
    focus(world, {"HYPRLAND_INSTANCE_SIGNATURE": "h", "XDG_RUNTIME_DIR": "/r"})
    assert calls()[1:] == [["dispatch", f'hl.dsp.focus({{ window = "pid:{os.getpid()}" }})']]


@posix_only
def test_hyprland_fails_without_its_ok(world):
    world.program("hyprctl", "echo No such window found")
    with pytest.raises(UserError, match=r"Hyprland found no window.*No such window"):
        focus(world, {"HYPRLAND_INSTANCE_SIGNATURE": "h"})


@posix_only
@pytest.mark.parametrize(
    ("program", "app"), [("iTerm.app", "iTerm2"), ("Apple_Terminal", "Terminal"), ("ghostty", "Ghostty")]
)
def test_applescript_gets_its_values_as_arguments(world, program, app):
    calls = world.recorder("osascript")
    asked = world.recorder("ps", then="echo 'ttys004 '")
    added = focus(world, {"TERM_PROGRAM": program}, folder='a" & quit & "')
    [[flag, script, *values]] = calls()
    assert asked() == [["-o", "tty=", "-p", str(added.pid)]]
    assert (flag, values) == ("-e", ["/dev/ttys004", str(added.cwd)])
    assert f'tell application "{app}"' in script


@posix_only
def test_a_refused_script_falls_back_on_the_app_and_is_not_quoted_in_the_cause(world):
    world.program("ps", "echo ttys004")
    world.program("osascript", "echo Not authorized; exit 1")
    with pytest.raises(UserError, match=r"^`osascript` exited with 1 \(Not authorized\)$"):
        focus(world, {"TERM_PROGRAM": "ghostty"})
    calls = world.recorder("open")
    focus(world, {"TERM_PROGRAM": "ghostty", "__CFBundleIdentifier": "com.mitchellh.ghostty"})
    assert calls() == [["-b", "com.mitchellh.ghostty"]]


@can_pose
def test_zellij_raises_the_window_of_the_client_that_shows_its_session(world):
    world.program(
        "zellij", '[ "$ZELLIJ_SOCKET_DIR" = /z ] && echo "Pane Terminal(4) is already focused"; exit 2'
    )
    calls = world.recorder("xdotool")
    pose_as(world, "zellij", "attach", "work", env={"WINDOWID": "2"})
    pose_as(world, "zellij", "attach", "play", env={"WINDOWID": "3"})
    pose_as(world, "zellij", "--server", "work", env={"WINDOWID": "4"})
    pose_as(world, "zellij", "attach", "work", env={"WINDOWID": "5", "HOME": "/home/another"})
    focus(world, ZELLIJ | {"ZELLIJ_SOCKET_DIR": "/z", "WINDOWID": "1"})
    assert calls() == [["windowactivate", "2"]]


@can_pose
def test_a_pane_that_cannot_be_switched_raises_no_window(world):
    world.program("zellij", "echo unknown action; exit 2")
    calls = world.recorder("xdotool")
    pose_as(world, "zellij", env={"WINDOWID": "2"})
    with pytest.raises(UserError, match="unknown action"):
        focus(world, ZELLIJ)
    assert calls() == []


@can_pose
def test_herdr_gets_one_json_line_and_then_its_clients_window_is_raised(world):
    path = str(world.home / "herdr.sock")
    heard = []
    calls = world.recorder("xdotool")
    pose_as(world, "herdr", env={"WINDOWID": "2"})
    pose_as(world, "herdr", "server", env={"WINDOWID": "1"})
    with socket.create_server(path, family=socket.AF_UNIX) as server:

        def serve():
            with server.accept()[0] as link:
                heard.append(link.makefile().readline())
                link.sendall(b'{"id":"ringdeck","result":{}}\n')

        threading.Thread(target=serve, daemon=True).start()
        focus(world, {"HERDR_PANE_ID": "w1:p2", "HERDR_SOCKET_PATH": path, "WINDOWID": "1"})
    assert json.loads(heard[0]) == {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": "w1:p2"}}
    assert calls() == [["windowactivate", "2"]]


@pytest.mark.parametrize(
    ("path", "program"),
    [
        ("/usr/share/code/code", "code"),
        (
            "/Applications/Cursor.app/Contents/Frameworks/Cursor Helper (Plugin).app/Contents/MacOS/x",
            "cursor",
        ),
        (r"C:\Users\dev\AppData\Local\Programs\cursor\Cursor.exe", "cursor"),
        ("/usr/share/code-insiders/code-insiders", "code-insiders"),
    ],
)
def test_an_editor_opens_the_repository_and_not_the_terminal_that_launched_it(world, path, program):
    calls = world.recorder(program)
    others = [world.recorder(name) for name in ("wezterm", "tmux", "xdotool")]
    (world.home / "work/shop/.git").mkdir(parents=True)
    inherited = {"WEZTERM_PANE": "3", "WINDOWID": "9", "TMUX": "/t,1,0", "TMUX_PANE": "%1"}
    # Were these tests run in tmux, it would be the session's true ancestor.
    with mock.patch("psutil.Process.parents", return_value=[]):
        focus(world, VS_CODE | inherited | {"VSCODE_GIT_ASKPASS_NODE": path}, folder="shop/src")
    assert calls() == [[str(world.home / "work/shop")]]
    assert [other() for other in others] == [[], [], []]


@pytest.mark.parametrize(
    ("folder", "opened"), [("-notes/next.js", "-notes/next.js"), ("shop/.claude/worktrees/fix", "shop")]
)
def test_an_editors_folder_is_neither_a_home_under_git_nor_claude_codes_worktree(world, folder, opened):
    calls = world.recorder("code")
    (world.home / ".git").mkdir()
    world.write(world.home / "work/shop/.claude/worktrees/fix/.git", "gitdir: elsewhere")
    focus(world, VS_CODE, folder=folder)
    assert calls() == [[str(world.home / "work" / opened)]]


def test_the_extension_opens_its_window_and_then_its_conversation(world, monkeypatch):
    monkeypatch.setattr(editors, "WINDOW_DELAY", 0)
    calls = world.recorder("code")
    (world.home / "work/shop/.git").mkdir(parents=True)
    added = focus(world, {}, folder="shop/web", entrypoint="claude-vscode")
    assert calls() == [[str(added.cwd)], ["--open-url", "vscode://anthropic.claude-code/open?session=id"]]


@can_pose
def test_the_extension_tells_its_editor_by_where_its_claude_is(world, monkeypatch):
    monkeypatch.setattr(editors, "WINDOW_DELAY", 0)
    calls = world.recorder("cursor")
    claude = pose_as(world, f"{world.home}/.cursor/extensions/anthropic.claude-code/claude", "--verbose")
    perform_press(Focus(session(claude.pid, "shop", entrypoint="claude-vscode")), Config())
    assert calls() == [["/work/shop"], ["--open-url", "cursor://anthropic.claude-code/open?session=id"]]


@posix_only
def test_an_editor_that_is_not_on_path_is_found_in_its_app(world, monkeypatch):
    monkeypatch.setattr(editors, "APPLICATIONS", world.home)
    calls = world.recorder("code")
    in_app = world.home / "Visual Studio Code.app/Contents/Resources/app/bin"
    in_app.mkdir(parents=True)
    (world.bin / "code").rename(in_app / "code")
    added = focus(world, VS_CODE)
    assert calls() == [[str(added.cwd)]]


@pytest.mark.parametrize(
    ("path", "launcher", "program"),
    [("Code.exe", "bin/code.cmd", "Code.exe"), ("Cursor.exe", "resources/app/bin/cursor.cmd", "Cursor.exe")],
)
def test_an_editors_exe_is_started_in_place_of_its_cmd(world, monkeypatch, path, launcher, program):
    exe = world.write(world.home / "editor" / program, "")
    monkeypatch.setattr(editors, "find_program", lambda name: str(world.home / "editor" / launcher))
    monkeypatch.setattr(context, "output_of", started := mock.Mock())
    added = focus(world, VS_CODE | {"VSCODE_GIT_ASKPASS_NODE": path}, folder="R&D")
    assert started.call_args.args[0] == (str(exe), str(added.cwd))


def test_windows_attaches_to_the_console_from_a_child(world, monkeypatch):
    monkeypatch.setattr(desktops, "ON_WINDOWS", True)
    monkeypatch.setattr(context, "output_of", started := mock.Mock())
    added = focus(world, {})
    assert started.call_args.args[0] == (sys.executable, "-I", windows_console.__file__, str(added.pid))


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


@pytest.mark.parametrize("refusal", [{"return_value": {}}, {"side_effect": SystemError}])
@pytest.mark.parametrize(
    ("app", "ways"),
    [("/System/Applications/Terminal.app", ["Terminal.app", "its app"]), ("/A B.app", ["its app"])],
)
@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX user name for a process")
def test_on_macos_a_process_that_hides_its_environment_is_placed_by_its_app(
    world, monkeypatch, refusal, app, ways
):
    pid = world.add("ssh").pid
    world.program("osascript", "")
    monkeypatch.setattr(context, "_HIDES_ENVIRONMENTS", True)
    monkeypatch.setattr(desktops, "ON_WINDOWS", False)
    monkeypatch.setattr(psutil.Process, "environ", mock.Mock(**refusal))
    monkeypatch.setattr(context, "arguments_of", lambda _: [f"{app}/Contents/MacOS/main"])
    monkeypatch.setattr(context, "output_of", started := mock.Mock())
    assert [found.pid for found in context.find_users_processes(lambda process: process.pid == pid)] == [pid]
    methods = route_to_process(context.context_of(pid)).windows
    assert [method.name for method in methods] == ways
    methods[-1].call()
    assert started.call_args.args[0] == ("open", "-a", app)
