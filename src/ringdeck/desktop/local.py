"""The way to a session on this machine. A background job has one only through `claude attach`."""

import os
import re
import sys
import threading
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.base.processes import terminal_device_of
from ringdeck.base.programs import find_program, resolved, start_and_leave
from ringdeck.desktop.terminals.context import ProcessContext, ProcessInfo, context_of, find_users_processes
from ringdeck.desktop.terminals.macos import run_applescript
from ringdeck.desktop.terminals.multiplexers import list_tmux_clients
from ringdeck.desktop.terminals.route import FocusAttempt, focus_process
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusStep, confirm_move, require_program
from ringdeck.desktop.terminals.urls import conversation_focus_step
from ringdeck.desktop.witness import has_keyboard
from ringdeck.model.focus import FocusObstacle
from ringdeck.model.session import CODEX, Job, Kind, Session

_EDITOR_PANEL = "claude-vscode"
ON_WINDOWS = sys.platform == "win32"
ON_MACOS = sys.platform == "darwin"
# A terminal that cannot open ends within this time. One that can may run for days.
_START_TIME = 1.0
_OPEN_TIME = 10.0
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


def focus_local_session(session: Session, attempt: FocusAttempt) -> None:
    """Put the keyboard in a session on this machine, or raise UserError if that gets nowhere near."""
    if conversation := conversation_focus_step(session):
        attempt.take(conversation)
    elif context := show_session_process(session, attempt):
        focus_process(context, attempt)


def show_session_process(session: Session, attempt: FocusAttempt) -> ProcessContext | None:
    """Return the process that shows a session, or None if a press has yet to open its window."""
    if session.kind is Kind.BACKGROUND:
        return _show_job(session.job, session.pid, attempt)
    if not session.pid and session.agent == CODEX:
        fix = f"Run `codex resume {session.reading.session_id}` if it has none, or set `codex_daemon = true`."
        raise FocusBlocked("Codex does not tell which terminal shows it", fix)
    if not session.pid:
        raise FocusBlocked("it has no process")
    if session.shares_terminal:
        attempt.add_doubt(FocusObstacle("its terminal may be showing another thread", "Switch to it there."))
    if session.keyboard:
        attempt.ask_session = lambda: has_keyboard(session.pid)
    return context_of(session.pid, session.cwd, session.entrypoint == _EDITOR_PANEL)


def _show_job(job: Job | None, pid: int | None, attempt: FocusAttempt) -> ProcessContext | None:
    """Return the process that shows a background job, after opening a terminal for it if none does."""
    if job is None or not _JOB_ID.fullmatch(job.id):
        raise FocusBlocked("it is a background job with no id to attach to", "Open it from `claude agents`.")
    if client := _client_of(job):
        return client
    require_program("claude")
    # The job's variables are those of whoever started the daemon: no terminal's, but likely this desktop's.
    daemons_desktop = context_of(pid).desktop_variables if pid else {}
    here = ProcessContext(os.getpid(), {**daemons_desktop, **os.environ})
    window = _attach_in_console(job) or _attach_in_terminal_app(job, here) or _attach_on_linux(job, here)
    window = window or _attach_in_tmux_window(job, here)
    if window is None:
        fix = f"Run `claude attach {job.id}` in a terminal"
        if _needs_config_variable(job.claude_dir):
            fix += f", with CLAUDE_CONFIG_DIR set to {job.claude_dir}"
        raise FocusBlocked("it is a background job, and there is no terminal to open it in", f"{fix}.")
    attempt.take(window)
    if not attempt.moves:
        return window.client
    # A new window may open behind another, or close at once. So the press goes on to it, as to any other.
    return confirm_move(lambda: _client_of(job), f"`claude attach` does not run in {window.name}", _OPEN_TIME)


def _client_of(job: Job) -> ProcessContext | None:
    """Return the newest process whose command line ends in `claude attach` and this job's id."""

    def is_client(process: ProcessInfo) -> bool:
        match process.arguments:
            case [*_, program, "attach", job.id] if "claude" in program:
                # A terminal that was started to run it has the same words, but is in no terminal itself.
                return ON_WINDOWS or bool(terminal_device_of(process.pid))
        return False

    return next((context_of(client.pid) for client in find_users_processes(is_client)), None)


def _attach_in_console(job: Job) -> FocusStep | None:
    if not ON_WINDOWS:
        return None
    environment = {name: value for name, value in os.environ.items() if name != "CLAUDE_CONFIG_DIR"}
    if _needs_config_variable(job.claude_dir):
        environment["CLAUDE_CONFIG_DIR"] = str(job.claude_dir)
    return FocusStep("a new console", lambda: _launch_terminal(["claude", "attach", job.id], environment))


def _attach_in_terminal_app(job: Job, here: ProcessContext) -> FocusStep | None:
    if not ON_MACOS or "SSH_CONNECTION" in here.variables:
        return None
    command = _attach_command(job)
    return FocusStep("a new Terminal.app window", lambda: run_applescript(here, _TERMINAL_APP, *command))


def _attach_on_linux(job: Job, here: ProcessContext) -> FocusStep | None:
    if not {"DISPLAY", "WAYLAND_DISPLAY"} & {*here.variables} or "SSH_CONNECTION" in here.variables:
        return None
    candidates = (os.environ.get("TERMINAL", ""), *_LINUX_TERMINALS)
    terminal = next((name for name in candidates if name and find_program(name)), None)
    if terminal is None:
        return None
    name = os.path.basename(terminal)
    command = [terminal, *_LINUX_TERMINALS.get(name, ("-e",)), *_attach_command(job)]
    return FocusStep(f"a new {name} window", lambda: _launch_terminal(command, here.variables))


def _attach_in_tmux_window(job: Job, here: ProcessContext) -> FocusStep | None:
    try:
        clients = list_tmux_clients(here, ("tmux",))
    except UserError:
        return None
    if not clients:
        return None
    client = max(clients, key=lambda client: client.last_used)
    # To tmux, a word's last semicolon starts another command.
    words = [re.sub(r";\Z", r"\\;", word) for word in _attach_command(job)]
    command = ("tmux", "new-window", "-t", f"{client.session}:", *words)
    return FocusStep("a new tmux window", lambda: here.run(*command), client=context_of(client.pid))


def _attach_command(job: Job) -> list[str]:
    """Return a `claude attach` command that works in any environment, such as a terminal server's."""
    attach = resolved(["claude", "attach", job.id])
    if _needs_config_variable(job.claude_dir):
        return ["env", f"CLAUDE_CONFIG_DIR={job.claude_dir}", *attach]
    return ["env", "-u", "CLAUDE_CONFIG_DIR", *attach]


def _needs_config_variable(claude_dir: Path) -> bool:
    """Say whether to set CLAUDE_CONFIG_DIR. Setting it to the default folder would move .claude.json."""
    named = os.environ.get("CLAUDE_CONFIG_DIR", "")
    return claude_dir != Path.home() / ".claude" or Path(os.path.expanduser(named)) == claude_dir


def _launch_terminal(command: list[str], environment: dict[str, str]) -> None:
    """Start a program that opens a window, and leave it running after the press."""
    if process := start_and_leave(command, _START_TIME, ON_WINDOWS, env=environment, cwd=Path.home()):
        threading.Thread(target=process.wait, name="terminal reaper", daemon=True).start()
