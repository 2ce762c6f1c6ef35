"""Multiplexers keep panes inside another terminal. Each one's step shows the pane, and names its client."""

import contextlib
import os
import re
import shlex
import socket
import sys
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import MB
from ringdeck.base.processes import terminal_device_of
from ringdeck.desktop.terminals.context import (
    TIMEOUT,
    ProcessContext,
    ProcessInfo,
    context_of,
    find_users_processes,
)
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, confirm_move, require_program
from ringdeck.desktop.terminals.titles import find_screen_window
from ringdeck.gauge.models import release
from ringdeck.model.focus import FocusObstacle

_RESUME_IT = "End the session, and run `claude --resume` in a terminal that is open."
_TMUX_CLIENT = (
    "#{session_id} #{pane_id} #{client_control_mode} #{client_activity} #{client_pid} #{client_name}"
)
_TMUX_PANE = "#{session_id} #{window_id} #{pane_id} #{pane_tty}"


class TmuxClient(Struct, frozen=True):
    """One terminal that is attached to a tmux server."""

    session: str
    shown_pane: str
    is_control_mode: bool  # as for iTerm2, which draws the panes in windows of its own
    last_used: int
    pid: int
    name: str


def hides_keyboard(context: ProcessContext) -> bool:
    """Say whether a process is in a multiplexer that tells it of only some of the keyboard's moves."""
    if (server := context.variables.get("TMUX")) and context.may_be_in("tmux"):
        with contextlib.suppress(UserError):
            return "on" not in context.run(
                "tmux", "-S", server.rsplit(",", 2)[0], "show", "-sv", "focus-events"
            )
    return any(name in context.host_program.casefold() for name in ("tmux", "screen", "zellij", "herdr"))


def tmux_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that shows a process's pane in the tmux client that has to move least."""
    server = context.variables.get("TMUX")
    if not (context.may_be_in("tmux") and (server or context.device)):
        return None
    require_program("tmux")
    tmux = ("tmux", "-S", server.rsplit(",", 2)[0]) if server else ("tmux", "-L", "default")
    try:
        pane, windows = _find_tmux_pane(context, tmux)
        clients = list_tmux_clients(context, tmux)
    except UserError as error:
        raise FocusBlocked(f"its tmux server at {tmux[-1]} does not answer", _RESUME_IT) from error
    if not windows:
        raise FocusBlocked(f"it is in no pane of the tmux server at {tmux[-1]}")
    if not clients:
        raise FocusBlocked("no client is attached to its tmux server", f"Run `{shlex.join(tmux)} attach`.")
    client = max(clients, key=lambda one: (one.shown_pane == pane, one.session in windows, one.last_used))

    def is_shown() -> bool:
        return any(
            one.pid == client.pid and one.shown_pane == pane for one in list_tmux_clients(context, tmux)
        )

    def switch_to_pane() -> None:
        if client.shown_pane == pane:
            return
        # Sessions in a group share their windows, and naming only the pane could move another of them.
        session = client.session if client.session in windows else next(iter(windows))
        context.run(
            *tmux, "select-window", "-t", f"{session}:{windows[session]}", ";", "select-pane", "-t", pane
        )
        if session != client.session:
            context.run(*tmux, "switch-client", "-c", client.name, "-t", session)
        confirm_move(is_shown, "tmux did not switch to its pane")

    outer = context_of(client.pid)
    if not client.is_control_mode:
        return FocusStep("tmux", switch_to_pane, client=outer)
    # The tab that runs this client shows no pane, so only its app or window is raised.
    doubt = FocusObstacle("its tmux client is in control mode", "Attach without `-CC`.")
    return FocusStep("tmux", switch_to_pane, doubt, replace(outer, device=None))


def _find_tmux_pane(context: ProcessContext, tmux: tuple[str, ...]) -> tuple[str, dict[str, str]]:
    """Return the id of a process's tmux pane, and of its window in each session that has the pane."""
    pane = "" if context.device else context.variables.get("TMUX_PANE", "")
    windows = {}
    for line in context.run(*tmux, "list-panes", "-a", "-F", _TMUX_PANE).splitlines():
        match line.split():
            case [session, window, pane_id, device] if device == context.device or pane_id == pane:
                pane = pane_id
                windows[session] = window
    return pane, windows


def list_tmux_clients(context: ProcessContext, tmux: tuple[str, ...]) -> list[TmuxClient]:
    """Return the terminals that are attached to a tmux server."""
    clients = []
    for line in context.run(*tmux, "list-clients", "-F", _TMUX_CLIENT).splitlines():
        match line.split(" ", 5):
            case [session, pane, control, last_used, pid, name] if last_used.isdecimal() and pid.isdecimal():
                clients.append(TmuxClient(session, pane, control == "1", int(last_used), int(pid), name))
    return clients


def screen_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that shows a process's window of GNU screen in the terminal that is attached."""
    session = context.variables.get("STY")
    window = context.variables.get("WINDOW", "")
    if not (session and window.isdecimal() and context.may_be_in("screen")):
        return None
    require_program("screen")
    # A window keeps its variable when it is given another number.
    doubt = None
    if context.device:
        found = find_screen_window(context.device, lambda: _screen_titles(context))
        if found is None and list(_screen_titles(context)) != [window]:
            cause = "screen does not tell whether its window has been given another number"
            doubt = FocusObstacle(cause, "Give screen's windows titles in plain ASCII.")
        window = found or window

    def is_shown() -> bool:
        return _ask_screen(context, window, "%?%Fshown%?") == "shown"

    def switch_to_window() -> None:
        context.run("screen", "-S", session, "-p", window, "-X", "select", window)
        confirm_move(is_shown, "screen did not switch to its window")

    # This is the pid of the client that commands go to, or the server's own if there is none.
    client = _ask_screen(context, window, "%+p")
    if not client.isdecimal() or client == session.partition(".")[0]:
        raise FocusBlocked("its screen session is detached", f"Run `screen -r {shlex.quote(session)}`.")
    return FocusStep("screen", switch_to_window, doubt, context_of(int(client)))


def _screen_titles(context: ProcessContext) -> dict[str, str]:
    """Return the title of each window in a process's screen session, by its number."""
    # Each entry of the list is a number, flags and a title. A title can look like an entry too.
    listing = context.run("screen", "-S", context.variables["STY"], "-Q", "@echo", "-p", "%w")
    titles = {}
    for number in re.findall(r"(?:^|  )(\d+)", listing):
        with contextlib.suppress(UserError):
            titles[number] = _ask_screen(context, number, "%t")
    return titles


def _ask_screen(context: ProcessContext, window: str, escapes: str) -> str:
    """Return what screen's string escapes stand for in a window. The @ keeps the answer off the display."""
    return context.run("screen", "-S", context.variables["STY"], "-p", window, "-Q", "@echo", "-p", escapes)


def zellij_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that shows a process's pane in zellij."""
    first_name = context.variables.get("ZELLIJ_SESSION_NAME")
    pane = context.variables.get("ZELLIJ_PANE_ID", "")
    if not (first_name and pane.isdecimal() and context.may_be_in("zellij")):
        return None
    require_program("zellij")
    if release(context.run("zellij", "--version")) < (0, 44, 1):
        raise FocusBlocked("this zellij is too old to focus a pane", "Upgrade zellij to 0.44.1 or later.")
    name = _zellij_name_after_rename(context) or first_name
    # Apart from its flag, a name that starts with a dash would be read as another flag.
    action = ("zellij", f"--session={name}", "action")

    def shown_panes() -> list[str]:
        _header, *clients = context.run(*action, "list-clients").split("\n")
        return [word for client in clients for word in client.split()[1:2]]

    def switch_to_pane() -> None:
        # zellij fails if it is asked for the pane that it already shows.
        if f"terminal_{pane}" not in shown_panes():
            context.run(*action, "focus-pane-id", pane)
            confirm_move(lambda: f"terminal_{pane}" in shown_panes(), "zellij did not switch to its pane")

    if not shown_panes():
        raise FocusBlocked("its zellij session is detached", f"Run `zellij attach {shlex.quote(name)}`.")
    return _with_likeliest_client(FocusStep("zellij", switch_to_pane), {name, first_name})


def _zellij_name_after_rename(context: ProcessContext) -> str | None:
    """Return a renamed zellij session's new name: that of the one socket which no server started with."""

    def first_socket_of(process: ProcessInfo) -> Path | None:
        match process.arguments:
            case [_, "--server", path, *_] if process.program == "zellij":
                return Path(path)
        return None

    ours = first_socket_of(context.hosts[0]) if context.hosts else None
    if ours is None or os.path.exists(ours):
        return None
    servers = find_users_processes(lambda process: first_socket_of(process) is not None)
    renamed = {path for path in ours.parent.glob("*") if path.is_socket()} - set(
        map(first_socket_of, servers)
    )
    if len(renamed) != 1:
        raise FocusBlocked("its zellij session was renamed", f"Rename it back to {ours.name}.")
    return renamed.pop().name


class _HerdrResult(Struct, frozen=True):
    version: str = ""


class _HerdrReply(Struct, frozen=True):
    result: _HerdrResult | None = None


def herdr_focus_step(context: ProcessContext) -> FocusStep | None:
    """Return the step that shows a process's pane in herdr."""
    pane = context.variables.get("HERDR_PANE_ID")
    path = context.variables.get("HERDR_SOCKET_PATH")
    if not (pane and path and context.may_be_in("herdr")) or sys.platform == "win32":
        return None
    if not os.path.exists(path):
        raise FocusBlocked(f"its herdr server at {path} is gone", _RESUME_IT)

    def ask_herdr(method: str, **params: str) -> _HerdrResult:
        try:
            with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
                link.settimeout(TIMEOUT)
                link.connect(path)
                link.sendall(
                    msgspec.json.encode({"id": "ringdeck", "method": method, "params": params}) + b"\n"
                )
                reply = decode(replies.readline(MB), _HerdrReply)
        except (OSError, ValueError) as error:
            raise UserError(f"cannot reach herdr: {reason(error)}") from error
        if reply.result is None:
            raise UserError(f"herdr refused `{method}`")
        return reply.result

    if release(ask_herdr("ping").version) < (0, 7, 2):
        raise FocusBlocked("this herdr is too old to focus a pane", "Upgrade herdr to 0.7.2 or later.")
    step = FocusStep("herdr", lambda: ask_herdr("pane.focus", pane_id=pane))
    # A named session's socket is in a folder of that name.
    return _with_likeliest_client(step, {Path(path).parent.name})


def _with_likeliest_client(step: FocusStep, session_names: set[str]) -> FocusStep:
    """Add a client to a step of zellij or herdr, which do not tell theirs. Among several it is a guess."""
    clients = find_users_processes(lambda one: one.program == step.name and bool(terminal_device_of(one.pid)))
    words = session_names | {f"--session={name}" for name in session_names}
    named = [client for client in clients if words.intersection(client.arguments[1:])]
    unnamed = [
        client for client in clients if not {"attach", "a", "-s", "--session"} & {*client.arguments[:-1]}
    ]
    doubt = FocusObstacle(f"{step.name} does not tell which terminal shows it")
    if not clients:
        return replace(step, doubt=doubt)
    likeliest = (named or unnamed or clients)[0]
    return replace(step, client=context_of(likeliest.pid), doubt=doubt if len(clients) > 1 else None)
