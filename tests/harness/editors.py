"""A stand-in for the editor's extension. tests/system has the real one."""

import contextlib
import json
import secrets
import socket
import threading

from ringdeck.desktop.terminals.editors import socket_folder

IN_EDITOR = {"TERM_PROGRAM": "vscode"}


@contextlib.contextmanager
def editor_window(pid, is_remote=False, is_focused=lambda: True, **answer):
    """A window whose terminal runs that process. Yields the tabs that it was asked to show."""
    usual = {"editor": "Kiro", "pid": 1, "is_terminal": True, "is_in_browser": False, "is_shown": True}
    shown = []

    def reply_to(question):
        if pid not in question["tab"]["pids"] or question["is_remote"] != is_remote:
            return None
        if question["show"]:
            shown.append(question["tab"])
        return usual | answer | {"is_focused": is_focused()}

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as link, link.makefile() as questions:
                    link.sendall(json.dumps(reply_to(json.loads(questions.readline()))).encode() + b"\n")

    with new_socket() as server:
        threading.Thread(target=serve, daemon=True).start()
        yield shown


def new_socket():
    socket_folder().mkdir(parents=True, exist_ok=True)
    return socket.create_server(str(socket_folder() / secrets.token_hex(6)), family=socket.AF_UNIX)
