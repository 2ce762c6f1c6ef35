"""VS Code and its forks, through ringdeck's extension, which has a socket for each of their windows."""

import contextlib
import functools
import socket
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.deadline import call_with_timeout
from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.files import MB
from ringdeck.desktop.terminals.context import ProcessContext, context_of
from ringdeck.desktop.terminals.linux import linux_desktop_of
from ringdeck.desktop.terminals.macos import raise_app_step
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, confirm_move, obstacle_in
from ringdeck.model.focus import FocusObstacle

ANSWER_TIMEOUT = 2.0
_NOTICE_TIME = 0.4  # in which a window notices that it has the keyboard
# Claude Code's extension has a URL for a conversation, but it opens a second copy of one in the side bar.
_IN_PANEL = FocusObstacle("its editor offers no safe way to pick a conversation")
_SAME_PID = FocusObstacle("another machine has a terminal with the same process id")


class EditorTab(Struct, frozen=True):
    """What an editor's window knows a session by. It also crosses ssh."""

    pids: tuple[int, ...]  # one of these is a terminal's shell, or runs the editor's extensions
    folder: str | None = None  # a panel's, by which a remote window knows it


class _Answer(Struct, frozen=True):
    editor: str
    pid: int
    is_terminal: bool
    is_in_browser: bool
    is_focused: bool
    is_shown: bool


class _EditorWindow(Struct, frozen=True):
    socket_file: Path
    tab: EditorTab
    is_remote: bool

    def ask(self, show: bool = False) -> _Answer | None:
        """Return what the window says of the tab, or None if it lacks the tab or does not answer."""
        question = msgspec.json.encode({"tab": self.tab, "is_remote": self.is_remote, "show": show})
        try:
            return decode(call_with_timeout("editor", lambda: self._send(question), ANSWER_TIMEOUT), _Answer)
        except (ConnectionRefusedError, FileNotFoundError):
            self.socket_file.unlink(missing_ok=True)  # its window has gone
        except (OSError, ValueError, UserError):
            pass
        return None

    def _send(self, question: bytes) -> bytes:
        if sys.platform == "win32":
            with open(rf"\\.\pipe\ringdeck-editor-{self.socket_file.name}", "r+b", buffering=0) as pipe:
                pipe.write(question + b"\n")
                return pipe.readline(MB)
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(ANSWER_TIMEOUT)
            connection.connect(str(self.socket_file))
            connection.sendall(question + b"\n")
            return replies.readline(MB)

    def has_keyboard(self) -> bool:
        answer = self.ask()
        return bool(answer and answer.is_focused and answer.is_shown)


def socket_folder() -> Path:
    """Return the folder of the sockets. No XDG variable counts, since the editor may have others."""
    return Path.home() / ".local/state/ringdeck/editor"


def editor_tab_of(context: ProcessContext) -> EditorTab:
    # A host has another device, and so may be a program inside the editor's terminal, such as Neovim.
    hosts = () if context.device else tuple(host.pid for host in context.hosts)
    folder = context.folder if context.is_editor_panel else None
    return EditorTab((context.pid, *context.shells, *hosts), folder)


def editor_focus_step(context: ProcessContext) -> FocusStep:
    """Return the step that shows a process's terminal in its editor, and raises that window."""
    return editor_tab_step(editor_tab_of(context), context)


def editor_tab_step(tab: EditorTab, context: ProcessContext | None = None) -> FocusStep:
    """Return that step for a tab. With no context its process is on another machine, as with Remote-SSH."""
    windows = [_EditorWindow(file, tab, context is None) for file in socket_folder().glob("[0-9a-f]" * 12)]
    found = [(window, answer) for window in windows if (answer := window.ask())]
    if not found:
        fix = "Run `ringdeck editor install` on the machine that shows the editor, and reload its window."
        raise FocusBlocked("no editor's window with ringdeck's extension has it", fix)
    window, answer = found[0]
    show = FocusStep(answer.editor, lambda: window.ask(show=True), raises_window=True)
    try:
        ways = _ways_to_raise(answer, context or context_of(answer.pid))
    except UserError as error:
        return replace(show, doubt=obstacle_in(error))

    def ways_while_behind() -> Iterator[Callable[[], object]]:
        failure = f"{answer.editor} kept its window behind"
        for raise_one in ways:
            with contextlib.suppress(UserError):
                confirm_move(window.has_keyboard, failure, _NOTICE_TIME)
                return
            yield raise_one
        confirm_move(window.has_keyboard, failure)

    doubt = _SAME_PID if len(found) > 1 else None
    return replace(show, doubt=doubt if answer.is_terminal else _IN_PANEL, retries=ways_while_behind())


def _ways_to_raise(answer: _Answer, context: ProcessContext) -> list[Callable[[], object]]:
    """Return what to try in turn, if an editor's window does not come to the front by itself."""
    if answer.is_in_browser and not answer.is_focused:
        raise FocusBlocked("a browser lets no page raise itself", "Pick the editor's tab in the browser.")
    if answer.is_in_browser:
        return []
    if app := raise_app_step(context):
        return [app.call]
    if desktop := linux_desktop_of(context):
        # Only the editor can tell which of its windows this is, and only once that has the keyboard.
        windows = next(filter(None, (desktop.window_titles(host.pid) for host in context.hosts)), {})
        return [functools.partial(desktop.activate, window) for window in reversed(windows)]
    if "WAYLAND_DISPLAY" in context.variables:
        raise FocusBlocked("ringdeck knows no way to raise a window on its desktop")
    return []
