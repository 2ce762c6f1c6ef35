"""Programs that keep panes inside another terminal. Each switches the pane, and names its client."""

import json
import os
import shlex
import socket
import sys
from pathlib import Path

from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.desktop.terminals.method import Blocked, Method, require
from ringdeck.desktop.terminals.place import TIMEOUT, Place, Process, users_processes

_RESUME_IT = "End the session, and run `claude --resume` in a terminal that is open."


class TmuxClient(Struct, frozen=True):
    session: str
    last_used: int
    pid: int
    name: str


def tmux(place: Place) -> Method | None:
    server = place.variables.get("TMUX")
    pane = place.variables.get("TMUX_PANE")
    if not (server and pane):
        return None
    require("tmux")
    command = ("tmux", "-S", server.rsplit(",", 2)[0])
    try:
        session = place.run(*command, "display-message", "-p", "-t", pane, "#{session_id}").strip()
        clients = tmux_clients(place, command)
    except UserError:
        raise Blocked(f"its tmux server at {command[-1]} does not answer", _RESUME_IT) from None
    if not clients:
        raise Blocked("no client is attached to its tmux server", f"Run `{shlex.join(command)} attach`.")
    client = max(clients, key=lambda client: (client.session == session, client.last_used))

    def switch() -> None:
        place.run(*command, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
        place.run(*command, "switch-client", "-c", client.name, "-t", pane)

    return Method("tmux", switch, client.pid)


def tmux_clients(place: Place, command: tuple[str, ...]) -> list[TmuxClient]:
    fields = "#{session_id} #{client_activity} #{client_pid} #{client_name}"
    clients = []
    for line in place.run(*command, "list-clients", "-F", fields).splitlines():
        match line.split(" ", 3):
            case [session, last_used, pid, name] if last_used.isdecimal() and pid.isdecimal():
                clients.append(TmuxClient(session, int(last_used), int(pid), name))
    return clients


def zellij(place: Place) -> Method | None:
    session = place.variables.get("ZELLIJ_SESSION_NAME")
    pane = place.variables.get("ZELLIJ_PANE_ID", "")
    if not (session and pane.isdecimal()):
        return None
    require("zellij")
    # Apart from its flag, a name that starts with a dash would be read as another flag.
    naming = [f"--session={session}"] if session.startswith("-") else ["--session", session]

    def switch() -> None:
        try:
            place.run("zellij", *naming, "action", "focus-pane-id", pane)
        except UserError as failure:
            # zellij has no exit code of its own for this.
            if "already focused" not in str(failure).casefold():
                raise

    return Method("zellij", switch, _client_of("zellij", session))


def herdr(place: Place) -> Method | None:
    pane = place.variables.get("HERDR_PANE_ID")
    path = place.variables.get("HERDR_SOCKET_PATH")
    if not (pane and path) or sys.platform == "win32":
        return None
    if not os.path.exists(path):
        raise Blocked(f"its herdr server at {path} is gone", _RESUME_IT)

    def switch() -> None:
        request = {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": pane}}
        try:
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(TIMEOUT)
                link.connect(path)
                link.sendall(json.dumps(request).encode() + b"\n")
                answer = link.recv(4096)
        except OSError as error:
            raise UserError(f"cannot reach herdr: {reason(error)}") from None
        if b'"error":{' in answer.replace(b" ", b""):
            raise UserError("herdr refused to focus the pane")

    # A named session's socket is in a folder of that name.
    return Method("herdr", switch, _client_of("herdr", Path(path).parent.name))


def _client_of(program: str, session: str) -> int | None:
    """Neither program tells its clients' pids: take one that names the session, else the only unnamed one."""

    def is_client(process: Process) -> bool:
        return process.program == program and not {"server", "--server", "action"} & {*process.arguments[1:2]}

    clients = users_processes(is_client)
    named = [client for client in clients if {session, f"--session={session}"} & {*client.arguments[1:]}]
    if named:
        return named[0].pid
    unnamed = [client for client in clients if client.arguments[1:] in ([], ["attach"], ["a"])]
    return unnamed[0].pid if len(unnamed) == 1 else None
