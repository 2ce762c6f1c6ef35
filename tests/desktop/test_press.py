import json
import socket
import threading

import pytest

from ringdeck.base.errors import Failure
from ringdeck.board.actions import Focus, Run
from ringdeck.board.faces import Gauge, Mood, SessionFace, Tone
from ringdeck.config.values import Config
from ringdeck.desktop import actions, terminals
from tests.harness.pixels import has_arc, shows
from tests.harness.values import session
from tests.harness.world import until


@pytest.mark.parametrize(
    ("env", "call"),
    [
        (
            {"KITTY_WINDOW_ID": "7", "KITTY_LISTEN_ON": "unix:/k", "WINDOWID": "9"},
            ["kitty", "@", "--to", "unix:/k", "focus-window", "--match", "id:7"],
        ),
        ({"KITTY_WINDOW_ID": "7", "WINDOWID": "9"}, ["xdotool", "windowactivate", "9"]),
        ({"WEZTERM_PANE": "3"}, ["wezterm", "cli", "activate-pane", "--pane-id", "3"]),
        ({"__CFBundleIdentifier": "com.mitchellh.ghostty"}, ["open", "-b", "com.mitchellh.ghostty"]),
        (
            {"TERM_PROGRAM": "vscode", "WEZTERM_PANE": "3", "__CFBundleIdentifier": "com.microsoft.VSCode"},
            ["open", "-b", "com.microsoft.VSCode"],
        ),
    ],
)
def test_each_terminal_gets_its_call(world, env, call):
    calls = world.recorder(call[0])
    terminals.focus(world.add("api", env=env).pid)
    assert calls() == [call[1:]]


@pytest.mark.parametrize(("program", "app"), [("iTerm.app", "iTerm2"), ("Apple_Terminal", "Terminal")])
def test_applescript_gets_the_tty_as_an_argument(world, program, app):
    calls, asked = world.recorder("osascript"), world.recorder("ps", then="echo 'ttys004 '")
    pid = world.add("api", env={"TERM_PROGRAM": program}).pid
    terminals.focus(pid)
    [[flag, script, tty]] = calls()
    assert (asked(), flag, tty) == ([["-o", "tty=", "-p", str(pid)]], "-e", "/dev/ttys004")
    assert f'tell application "{app}"' in script


def test_herdr_gets_one_json_line(world):
    path, heard = str(world.home / "herdr"), []
    with socket.create_server(path, family=socket.AF_UNIX) as server:

        def serve():
            with server.accept()[0] as link:
                heard.append(link.makefile().readline())
                link.sendall(b'{"id":"ringdeck","result":{}}\n')

        threading.Thread(target=serve, daemon=True).start()
        terminals.focus(world.add("api", env={"HERDR_PANE_ID": "w1:p2", "HERDR_SOCKET_PATH": path}).pid)
    assert json.loads(heard[0]) == {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": "w1:p2"}}


def test_the_next_method_is_tried_on_the_sessions_display(world):
    world.program("wezterm", "exit 1")
    world.program("xdotool", f'echo "$DISPLAY" > {world.home}/display')
    terminals.focus(world.add("api", env={"WEZTERM_PANE": "3", "WINDOWID": "9", "DISPLAY": ":7"}).pid)
    assert (world.home / "display").read_text() == ":7\n"


def test_a_remote_pid_is_never_looked_up_here(world):
    calls, twin = world.recorder("xdotool"), world.add("api", env={"WINDOWID": "9"})
    with pytest.raises(Failure, match="no terminal on this machine"):
        actions.perform(Focus(session(twin.pid, host="devbox")), Config())
    assert calls() == []


@pytest.mark.parametrize(
    ("command", "words"),
    [(("sleep", "600"), "stopped after"), (("sh", "-c", "exit 4"), "with 4"), (("no",), "cannot start")],
)
def test_a_command_that_fails_says_why(monkeypatch, command, words):
    monkeypatch.setattr(actions, "PRESS_TIMEOUT", 0.2 if "600" in command else 30)
    with pytest.raises(Failure, match=words):
        actions.perform(Run(command), Config())


@pytest.mark.parametrize(
    ("folder", "in_table", "on_key"),
    [
        ('$(touch x); "a" [bold]', '$(touch x); "a" [bold]', "$(touc…bold]"),
        ("\x1b[31mred", "\\x1b[31mred", "\\x1b[31mred"),
        ("{pid}", "{pid}", "{pid}"),
    ],
)
def test_a_hostile_folder_name_stays_text(world, folder, in_table, on_key):
    calls, hostile = world.recorder("editor"), world.add(folder, 100_000)
    world.write(
        world.config, '[[key]]\nname = "*"\npress = ["editor", "{cwd}", "{pid}:{session_id}:{host}:{x}"]'
    )
    deck, _ = world.plug(), world.start("run")
    until(lambda: has_arc(deck, 0, "green", 25))
    assert shows(deck, 0, SessionFace(on_key, Gauge("25%", 25, Tone.CALM, 91.75), Mood.IDLE))
    deck.press(0)
    assert until(calls) == [[str(hostile.cwd), f"{hostile.pid}:{hostile.id}::{{x}}"]]
    assert not list(world.home.rglob("x"))
    for command in ("status", "doctor"):
        printed = world.ringdeck(command).stdout
        assert in_table in printed
        assert "\x1b" not in printed
