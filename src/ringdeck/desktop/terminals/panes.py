"""Multiplexers and some terminals switch to a pane on request. A multiplexer also names its client."""

import json
import os
import shlex
import socket
import sys
from pathlib import Path

from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.desktop.terminals.context import TIMEOUT, ProcessContext, ProcessInfo, find_users_processes
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, require_program

_RESUME_IT = "End the session, and run `claude --resume` in a terminal that is open."


class TmuxClient(Struct, frozen=True):
    session: str
    last_used: int
    pid: int
    name: str


def tmux_focus_step(context: ProcessContext) -> FocusStep | None:
    server = context.variables.get("TMUX")
    pane = context.variables.get("TMUX_PANE")
    if not (server and pane):
        return None
    require_program("tmux")
    command = ("tmux", "-S", server.rsplit(",", 2)[0])
    try:
        session = context.run(*command, "display-message", "-p", "-t", pane, "#{session_id}").strip()
        clients = list_tmux_clients(context, command)
    except UserError as error:
        raise FocusBlocked(f"its tmux server at {command[-1]} does not answer", _RESUME_IT) from error
    if not clients:
        raise FocusBlocked("no client is attached to its tmux server", f"Run `{shlex.join(command)} attach`.")
    client = max(clients, key=lambda client: (client.session == session, client.last_used))

    def switch_to_pane() -> None:
        context.run(*command, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
        context.run(*command, "switch-client", "-c", client.name, "-t", pane)

    return FocusStep("tmux", switch_to_pane, client.pid)


def list_tmux_clients(context: ProcessContext, command: tuple[str, ...]) -> list[TmuxClient]:
    fields = "#{session_id} #{client_activity} #{client_pid} #{client_name}"
    clients = []
    for line in context.run(*command, "list-clients", "-F", fields).splitlines():
        match line.split(" ", 3):
            case [session, last_used, pid, name] if last_used.isdecimal() and pid.isdecimal():
                clients.append(TmuxClient(session, int(last_used), int(pid), name))
    return clients


def zellij_focus_step(context: ProcessContext) -> FocusStep | None:
    session = context.variables.get("ZELLIJ_SESSION_NAME")
    pane = context.variables.get("ZELLIJ_PANE_ID", "")
    if not (session and pane.isdecimal()):
        return None
    require_program("zellij")
    # Apart from its flag, a name that starts with a dash would be read as another flag.
    naming = [f"--session={session}"] if session.startswith("-") else ["--session", session]

    def switch_to_pane() -> None:
        try:
            context.run("zellij", *naming, "action", "focus-pane-id", pane)
        except UserError as failure:
            # zellij has no exit code of its own for this.
            if "already focused" not in str(failure).casefold():
                raise

    return FocusStep("zellij", switch_to_pane, _find_client_pid("zellij", session))


def herdr_focus_step(context: ProcessContext) -> FocusStep | None:
    pane = context.variables.get("HERDR_PANE_ID")
    path = context.variables.get("HERDR_SOCKET_PATH")
    if not (pane and path) or sys.platform == "win32":
        return None
    if not os.path.exists(path):
        raise FocusBlocked(f"its herdr server at {path} is gone", _RESUME_IT)

    def switch_to_pane() -> None:
        request = {"id": "ringdeck", "method": "pane.focus", "params": {"pane_id": pane}}
        try:
            with socket.socket(socket.AF_UNIX) as link:
                link.settimeout(TIMEOUT)
                link.connect(path)
                link.sendall(json.dumps(request).encode() + b"\n")
                answer = link.recv(4096)
        except OSError as error:
            raise UserError(f"cannot reach herdr: {reason(error)}") from error
        if b'"error":{' in answer.replace(b" ", b""):
            raise UserError("herdr refused to focus the pane")

    # A named session's socket is in a folder of that name.
    return FocusStep("herdr", switch_to_pane, _find_client_pid("herdr", Path(path).parent.name))


def _find_client_pid(program: str, session: str) -> int | None:
    """Return the pid of a zellij or herdr client that names the session, else of the only unnamed one."""

    def is_client(process: ProcessInfo) -> bool:
        return process.program == program and not {"server", "--server", "action"} & {*process.arguments[1:2]}

    clients = find_users_processes(is_client)
    named = [client for client in clients if {session, f"--session={session}"} & {*client.arguments[1:]}]
    if named:
        return named[0].pid
    unnamed = [client for client in clients if client.arguments[1:] in ([], ["attach"], ["a"])]
    return unnamed[0].pid if len(unnamed) == 1 else None


def kitty_focus_step(context: ProcessContext) -> FocusStep | None:
    if not (window := context.variables.get("KITTY_WINDOW_ID")):
        return None
    if not (address := context.variables.get("KITTY_LISTEN_ON")):
        raise FocusBlocked(
            "kitty's remote control is off",
            "Put `allow_remote_control socket-only` and `listen_on unix:/tmp/kitty` in kitty.conf, "
            "then restart kitty.",
        )
    require_program("kitty")
    command = ("kitty", "@", "--to", address, "focus-window", "--match", f"id:{window}")
    return FocusStep("kitty", lambda: context.run(*command), raises_window=True)


def wezterm_focus_step(context: ProcessContext) -> FocusStep | None:
    if not (pane := context.variables.get("WEZTERM_PANE")):
        return None
    require_program("wezterm")
    return FocusStep("wezterm", lambda: context.run("wezterm", "cli", "activate-pane", "--pane-id", pane))
