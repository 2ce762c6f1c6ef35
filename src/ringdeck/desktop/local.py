"""This finds the way to a session on this machine. A background job has one only through `claude attach`."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

from ringdeck.base.errors import UserError, reason
from ringdeck.base.programs import find_program, resolved
from ringdeck.desktop.terminals import macos, windows
from ringdeck.desktop.terminals.method import Blocked, Method, Obstacle, require
from ringdeck.desktop.terminals.multiplexers import tmux_clients
from ringdeck.desktop.terminals.place import Place, Process, place_of, users_processes
from ringdeck.desktop.terminals.route import Route, route_from
from ringdeck.model.session import Job, Kind, Session

_EDITOR_PANEL = "claude-vscode"

ON_MACOS = sys.platform == "darwin"
# A terminal that cannot open ends within this time. One that can may run for days.
_START_TIME = 1.0
_JOB_ID = re.compile(r"\w[\w-]*")
# Each with what goes before a command. The first two stand for the user's own choice.
_LINUX_TERMINALS = {
    "xdg-terminal-exec": (),
    "x-terminal-emulator": ("-e",),
    "ghostty": ("-e",),
    "kitty": (),
    "wezterm": ("start", "--"),
    "alacritty": ("-e",),
    "foot": (),
    "gnome-terminal": ("--",),
    "konsole": ("-e",),
    "xterm": ("-e",),
}
_TERMINAL_APP = """on run argv
  set commandLine to "exec"
  repeat with aWord in argv
    set commandLine to commandLine & " " & quoted form of (aWord as text)
  end repeat
  tell application "Terminal"
    do script commandLine
    activate
  end tell
end run"""


def local_route(session: Session) -> Route:
    """Only looks: nothing moves until the route is followed."""
    if session.kind is Kind.BACKGROUND:
        try:
            return route_to_job(session.job, session.pid)
        except Blocked as blocked:
            return Route(obstacle=blocked.obstacle)
    if not session.pid:
        return Route(obstacle=Obstacle("it has no process"))
    conversation = session.reading.session_id if session.entrypoint == _EDITOR_PANEL else None
    return route_from(place_of(session.pid, session.cwd, conversation))


def route_to_job(job: Job | None, pid: int | None) -> Route:
    if job is None or not _JOB_ID.fullmatch(job.id):
        raise Blocked("it is a background job with no id to attach to", "Open it from `claude agents`.")
    if clients := users_processes(lambda process: _attaches(process, job)):
        return route_from(place_of(clients[0].pid))
    require("claude")
    # The job's variables are those of whoever started the daemon: no terminal's, but likely this desktop's.
    daemons_desktop = place_of(pid).desktop if pid else {}
    here = Place(os.getpid(), {**daemons_desktop, **os.environ})
    if window := _console(job) or _terminal_app(job, here) or _linux_terminal(job, here):
        return Route(windows=(window,))
    if (pane := _tmux_window(job, here)) and pane.client:
        return route_from(place_of(pane.client)).after(pane)
    raise Blocked(
        "it is a background job, and there is no terminal to open it in",
        f"Run `claude attach {job.id}` in a terminal{_folder_hint(job)}.",
    )


def _attaches(process: Process, job: Job) -> bool:
    """It has no registry file. A terminal that was started to run it has the same words, but is older."""
    match process.arguments:
        case [*_, program, "attach", job.id]:
            return "claude" in program
    return False


def _console(job: Job) -> Method | None:
    if not windows.ON_WINDOWS:
        return None
    environment = {name: value for name, value in os.environ.items() if name != "CLAUDE_CONFIG_DIR"}
    if _must_name(job.claude_dir):
        environment["CLAUDE_CONFIG_DIR"] = str(job.claude_dir)
    return Method("a new console", lambda: _launch(["claude", "attach", job.id], environment))


def _terminal_app(job: Job, here: Place) -> Method | None:
    if not ON_MACOS or "SSH_CONNECTION" in here.variables:
        return None
    return Method("a new Terminal.app window", lambda: macos.run_script(here, _TERMINAL_APP, *_attach(job)))


def _linux_terminal(job: Job, here: Place) -> Method | None:
    if not {"DISPLAY", "WAYLAND_DISPLAY"} & {*here.variables} or "SSH_CONNECTION" in here.variables:
        return None
    candidates = (os.environ.get("TERMINAL", ""), *_LINUX_TERMINALS)
    if not (terminal := next((name for name in candidates if name and find_program(name)), None)):
        return None
    name = os.path.basename(terminal)
    command = [terminal, *_LINUX_TERMINALS.get(name, ("-e",)), *_attach(job)]
    return Method(f"a new {name} window", lambda: _launch(command, here.variables))


def _tmux_window(job: Job, here: Place) -> Method | None:
    try:
        clients = tmux_clients(here, ("tmux",))
    except UserError:
        return None
    if not clients:
        return None
    client = max(clients, key=lambda client: client.last_used)
    # To tmux, a word's last semicolon starts another command.
    words = [re.sub(r";\Z", r"\\;", word) for word in _attach(job)]
    command = ("tmux", "new-window", "-t", f"{client.session}:", *words)
    return Method("a new tmux window", lambda: here.run(*command), client.pid)


def _attach(job: Job) -> list[str]:
    """Whole in itself, since a terminal's server has an environment of its own."""
    folder = (
        [f"CLAUDE_CONFIG_DIR={job.claude_dir}"] if _must_name(job.claude_dir) else ["-u", "CLAUDE_CONFIG_DIR"]
    )
    return ["env", *folder, *resolved(["claude", "attach", job.id])]


def _must_name(claude_dir: Path) -> bool:
    """Naming even the default folder would move its .claude.json, so that is done only if the user does."""
    named = os.environ.get("CLAUDE_CONFIG_DIR", "")
    return claude_dir != Path.home() / ".claude" or Path(os.path.expanduser(named)) == claude_dir


def _folder_hint(job: Job) -> str:
    return f", with CLAUDE_CONFIG_DIR set to {job.claude_dir}" if _must_name(job.claude_dir) else ""


def _launch(command: list[str], environment: dict[str, str]) -> None:
    """Starts a program that opens a window, and outlives the press."""
    # A new console brings its own three streams.
    streams = None if windows.ON_WINDOWS else subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            resolved(command),
            env=environment,
            cwd=Path.home(),
            stdin=streams,
            stdout=streams,
            stderr=streams,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_CONSOLE", 0),
        )
    except (OSError, ValueError) as error:
        raise UserError(f"cannot start {command[0]}: {reason(error)}") from None
    with contextlib.suppress(subprocess.TimeoutExpired):
        if code := process.wait(_START_TIME):
            raise UserError(f"{command[0]} exited with {code}")
    threading.Thread(target=process.wait, name="terminal reaper", daemon=True).start()
