"""The way to a session on another machine, which takes a ringdeck at each end.

The one here runs `ringdeck focus` there. That one switches the panes, and answers with what only this side
can do, which is to raise the editor or the terminal that the user is connected from.
"""

import contextlib
import getopt
import os

import msgspec
import psutil
from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.programs import exit_code_and_output_of
from ringdeck.config.ssh import IS_FAR_SIDE, NO_DIALOGS, RemoteMode, focus_command_for
from ringdeck.config.values import Remote
from ringdeck.desktop.local import show_session_process
from ringdeck.desktop.terminals.context import ProcessContext, ProcessInfo, context_of, find_users_processes
from ringdeck.desktop.terminals.editors import EditorTab, editor_tab_of, editor_tab_step
from ringdeck.desktop.terminals.route import FocusAttempt, focus_as_far_as_possible, focus_process
from ringdeck.desktop.terminals.steps import FocusBlocked
from ringdeck.model.focus import FocusObstacle, FocusOutcome
from ringdeck.model.session import Session

FAR_TIMEOUT = 30.0
_REPLY_START = '{"ringdeck":"focus"'
_SSH_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
# Tunnels, jump hosts and editors' own connections, none of which a user types into.
_SSH_WITHOUT_TERMINAL = {"-N", "-T", "-W", "-f", "-s"}


class RemoteFocusReply(Struct, frozen=True, tag_field="ringdeck", tag="focus"):
    """The far ringdeck's answer to a press: what it has done, and what is left for this one."""

    done: tuple[str, ...] = ()  # the steps that the far side has taken
    obstacle: FocusObstacle | None = None  # why it is not there
    doubt: FocusObstacle | None = None  # why it is only near
    editor_tab: EditorTab | None = None
    ssh_port: int | None = None  # this side's end of the connection that shows the session
    has_keyboard: bool | None = None  # as the session says, where it can be trusted

    def json_line(self) -> str:
        return msgspec.json.encode(self).decode()


def focus_for_another_machine(session: Session, mode: RemoteMode) -> RemoteFocusReply:
    """Switch the panes on the machine that has the session, and tell the one that asked what is left."""
    attempt = FocusAttempt(moves=mode is RemoteMode.FOCUS)
    editor_tab = ssh_port = None
    context = show_session_process(session, attempt)
    if context and (unreached := focus_as_far_as_possible(context, attempt)):
        # Whatever keeps a window on this machine out of reach, the user is not in front of it.
        outermost, _ = unreached
        ssh_port = _ssh_client_port(outermost)
        if outermost.is_in_editor:
            editor_tab = editor_tab_of(outermost)
    done, doubt = attempt.outcome.through, attempt.outcome.obstacle
    # On this machine's own desktop, the keyboard is not the one of the user who asks.
    has_keyboard = attempt.ask_session() if attempt.ask_session and (ssh_port or editor_tab) else None
    return RemoteFocusReply(
        done, doubt=doubt, editor_tab=editor_tab, ssh_port=ssh_port, has_keyboard=has_keyboard
    )


def focus_remote_session(session: Session, remote: Remote, attempt: FocusAttempt) -> None:
    """Have another machine show a session's pane, and raise the window here that is connected to it."""
    mode = RemoteMode.FOCUS if attempt.moves else RemoteMode.LOOK
    reply = _run_remote_focus(remote, str(session.key.process), mode)
    if reply.obstacle:
        raise FocusBlocked(f"on {remote.host}, {reply.obstacle.cause}", reply.obstacle.fix)
    attempt.outcome = FocusOutcome(through=tuple(f"{name} on {remote.host}" for name in reply.done))
    if reply.has_keyboard is not None:
        # The keyboard can arrive only after this side's steps, so that takes a second connection.
        attempt.ask_session = lambda: _has_keyboard_on(remote, session)
    if reply.doubt:
        attempt.add_doubt(FocusObstacle(f"on {remote.host}, {reply.doubt.cause}", reply.doubt.fix))
    if reply.editor_tab:
        attempt.take(editor_tab_step(reply.editor_tab))
        return
    login, is_sure = _find_login_to(remote, reply.ssh_port)
    if login is None:
        attempt.ask_session = None
        fix = "Run the session in tmux there, and attach to it from here."
        obstacle = FocusObstacle(f"no terminal here is connected to {remote.host}", fix)
        if not reply.done:
            raise FocusBlocked(obstacle.cause, obstacle.fix)
        attempt.add_doubt(obstacle)
        return
    if not is_sure:
        attempt.add_doubt(FocusObstacle(f"nothing tells which connection to {remote.host} shows it"))
    focus_process(context_of(login.pid), attempt)


def _has_keyboard_on(remote: Remote, session: Session) -> bool | None:
    try:
        return _run_remote_focus(remote, str(session.key.process), RemoteMode.LOOK).has_keyboard
    except FocusBlocked:
        return None


def _run_remote_focus(remote: Remote, word: str, mode: RemoteMode) -> RemoteFocusReply:
    command = focus_command_for(remote, word, mode)
    if command is None:
        raise FocusBlocked(
            f"the `command` for {remote.host} does not tell how to run `ringdeck focus` there",
            "Make it the path of ringdeck there, or end it with `status --json --watch`.",
        )
    try:
        code, output = exit_code_and_output_of(command, FAR_TIMEOUT, os.environ | NO_DIALOGS)
    except UserError as error:
        raise FocusBlocked(f"cannot ask {remote.host}: {error}") from error
    lines = output.strip().split("\n")
    for line in lines:
        # A login script's output may lack its line end.
        if (start := line.find(_REPLY_START)) >= 0:
            with contextlib.suppress(ValueError):
                return decode(line[start:].encode(), RemoteFocusReply)
    last_words = lines[-1].strip()[:200] or f"exit code {code}"
    raise FocusBlocked(f"`ringdeck focus` gave no answer on {remote.host} ({last_words})")


def _ssh_client_port(context: ProcessContext) -> int | None:
    match context.variables.get("SSH_CONNECTION", "").split():
        case [_, port, _, _] if port.isdecimal():
            return int(port)
    return None


def _find_login_to(remote: Remote, port: int | None) -> tuple[ProcessInfo | None, bool]:
    """Return the user's own connection to a host, and whether its port proves it. Else it is the newest."""
    if via := remote.via:
        return next(iter(find_users_processes(lambda process: _is_login_via(process, via))), None), False
    logins = find_users_processes(lambda process: _ssh_destination_of(process) is not None)
    to_host = [login for login in logins if _ssh_destination_of(login) == _host_without_user(remote.host)]
    # The port says nothing behind a jump host or NAT, where it may even be another's.
    for login in to_host or logins:
        if port in _local_tcp_ports(login):
            # A login with no port of its own may be sharing this one's, as its master.
            return login, all(map(_local_tcp_ports, to_host))
    return next(iter(to_host), None), False


def _is_login_via(process: ProcessInfo, via: tuple[str, ...]) -> bool:
    """Say whether a process logs in through `via`, as `docker exec -it dev sh` does for `docker exec dev`."""
    same_program = process.program == ProcessInfo(0, list(via)).program
    named = {word for word in via[1:] if not word.startswith("-")}
    return same_program and named <= {*process.arguments} and not _is_ringdecks_own_connection(process)


def _ssh_destination_of(process: ProcessInfo) -> str | None:
    """Return the host of an ssh that a user types into, or None for any other process."""
    if process.program != "ssh" or _is_ringdecks_own_connection(process):
        return None
    try:
        options, words = getopt.getopt(process.arguments[1:], _SSH_FLAGS)
    except getopt.GetoptError:
        return None
    if not words or _SSH_WITHOUT_TERMINAL & {flag for flag, _ in options}:
        return None
    return _host_without_user(words[0])


def _is_ringdecks_own_connection(process: ProcessInfo) -> bool:
    return any(IS_FAR_SIDE in word for word in process.arguments)


def _host_without_user(destination: str) -> str:
    return destination.rpartition("@")[2].casefold()


def _local_tcp_ports(process: ProcessInfo) -> list[int]:
    try:
        return [link.laddr.port for link in psutil.Process(process.pid).net_connections("tcp")]
    except (psutil.Error, OSError):
        return []
