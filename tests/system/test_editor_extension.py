"""The real extension under Node, in a posed desktop editor: what code-server in a browser cannot show."""

import json
import socket
import subprocess
from importlib import resources

import pytest

from ringdeck.base.errors import UserError
from ringdeck.desktop.terminals.context import ProcessContext
from ringdeck.desktop.terminals.editors import EditorTab, editor_tab_step, socket_folder
from ringdeck.desktop.terminals.route import FocusAttempt
from tests.harness.world import until

pytestmark = pytest.mark.system

_VSCODE = """const posed = JSON.parse(process.argv[2]);
const note = (...call) => require("fs").appendFileSync("calls", JSON.stringify(call) + "\\n");
const window = { state: { focused: false } };
const terminal = { processId: Promise.resolve(7), show: () => (window.activeTerminal = terminal) };
window.terminals = [{ processId: new Promise(() => {}) }, terminal];
module.exports = {
  window,
  workspace: { workspaceFolders: [{ uri: { scheme: "file", path: "/shop" } }], workspaceFile: posed.file },
  env: { appName: "Posed", uiKind: 1, remoteName: posed.remote },
  UIKind: { Desktop: 1, Web: 2 },
  ExtensionKind: { UI: 1 },
  commands: {
    getCommands: async () => posed.commands ?? [],
    executeCommand: async (...call) => { note(...call); window.state.focused = true; },
  },
};"""
_HOST = 'require("./main.js").activate({ subscriptions: [], extension: { extensionKind: 1 } });'
HERE = ProcessContext(1, {})
TERMINAL = EditorTab((9, 7))
FOCUS_WINDOW = "workbench.action.focusWindow"
REOPEN = {"forceNewWindow": True, "noRecentEntry": True}


def start_editor(world, **posed):
    world.link_real_programs("node")
    world.write(world.home / "node_modules/vscode.js", _VSCODE)
    world.write(
        world.home / "main.js", (resources.files("ringdeck.desktop") / "extensions/editor.js").read_bytes()
    )
    host = world.write(world.home / "host.js", _HOST)
    return world.spawn("node", host, json.dumps(posed), stderr=subprocess.PIPE, text=True)


def open_editor(world, **posed):
    """Returns the process, and a function that lists the commands which the extension has run."""
    calls = world.write(world.home / "calls", "")
    editor = start_editor(world, **posed)
    until(lambda: list(socket_folder().glob("*")))
    return editor, lambda: [json.loads(line) for line in calls.read_text().splitlines()]


@pytest.mark.parametrize(
    ("posed", "call"),
    [
        ({"commands": [FOCUS_WINDOW]}, [FOCUS_WINDOW]),
        ({}, ["vscode.openFolder", {"scheme": "file", "path": "/shop"}, REOPEN]),
        ({"file": {"scheme": "file"}}, ["vscode.openFolder", {"scheme": "file"}, REOPEN]),
    ],
)
def test_it_raises_its_window_by_the_editors_command_or_by_what_the_window_has_open(world, posed, call):
    _, calls = open_editor(world, **posed)
    step = editor_tab_step(TERMINAL, HERE)
    assert (step.name, step.doubt, calls()) == ("Posed", None, [])
    FocusAttempt(moves=True).take(step)
    assert calls() == [call]


def test_it_does_not_open_a_workspace_that_has_no_file(world):
    _, calls = open_editor(world, file={"scheme": "untitled"})
    with pytest.raises(UserError, match="kept its window behind"):
        FocusAttempt(moves=True).take(editor_tab_step(TERMINAL, HERE))
    assert calls() == []


@pytest.mark.parametrize("remote", [None, "ssh-remote"])
def test_a_process_here_is_never_taken_for_one_on_another_machine(world, remote):
    editor, _ = open_editor(world, remote=remote)
    own, other = (None, HERE) if remote else (HERE, None)
    panel = EditorTab((9,), "/shop") if remote else EditorTab((editor.pid,), "/elsewhere")
    assert editor_tab_step(TERMINAL, own).doubt is None
    assert "conversation" in editor_tab_step(panel, own).doubt.cause
    for tab, context in ((TERMINAL, other), (panel, other), (EditorTab((9,)), own)):
        with pytest.raises(UserError, match="no editor's window"):
            editor_tab_step(tab, context)


def test_a_bad_question_ends_only_its_own_connection(world):
    open_editor(world)
    for question in (b"not JSON\n", b"null\n", b'{"tab": {}}\n'):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(30)
            connection.connect(str(next(socket_folder().iterdir())))
            connection.sendall(question)
            assert connection.recv(99) == b""
    assert editor_tab_step(TERMINAL, HERE).name == "Posed"


def test_it_opens_no_socket_in_a_folder_that_others_can_enter(world):
    socket_folder().mkdir(parents=True)
    socket_folder().chmod(0o755)
    assert "with mode 700" in start_editor(world).communicate(timeout=30)[1]
    assert list(socket_folder().iterdir()) == []
