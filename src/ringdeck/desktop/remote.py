"""This focuses a session on another machine, which takes a ringdeck at each end.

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
from ringdeck.desktop.local import route_to_local_session
from ringdeck.desktop.terminals.context import ProcessContext, ProcessInfo, context_of, find_users_processes
from ringdeck.desktop.terminals.editors import EditorWorkspace, editor_workspace_of, remote_editor_focus_step
from ringdeck.desktop.terminals.route import FocusRoute, route_to_process
from ringdeck.desktop.terminals.steps import FocusBlocked, FocusObstacle, FocusStep
from ringdeck.model.session import Session

FAR_TIMEOUT = 30.0
_USAGE_ERROR = 2
_REPLY_START = '{"ringdeck":"focus"'
_SSH_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
# Tunnels, jump hosts and editors' own connections, none of which a user types into.
_SSH_WITHOUT_TERMINAL = {"-N", "-T", "-W", "-f", "-s"}


class RemoteFocusReply(Struct, frozen=True, tag_field="ringdeck", tag="focus"):
    done: tuple[str, ...] = ()  # the steps that the far side has used
    obstacle: FocusObstacle | None = None
    workspace: EditorWorkspace | None = None
    ssh_port: int | None = None  # this side's end of the connection that shows the session

    def json_line(self) -> str:
        return msgspec.json.encode(self).decode()


def focus_for_another_machine(session: Session, mode: RemoteMode) -> RemoteFocusReply:
    """Switch the panes on the machine that has the session, and tell the one that asked what is left."""
    route = route_to_local_session(session)
    if mode is RemoteMode.FOCUS and route.stages:
        route.follow()
    done = tuple(stage[0].name for stage in route.stages)
    # Without a process in a terminal, a pane could not be reached. Other obstacles are that desktop's.
    if route.outermost is None:
        return RemoteFocusReply(done, route.obstacle)
    workspace = editor_workspace_of(route.outermost)
    if workspace and not workspace.is_served:
        workspace = None
    return RemoteFocusReply(done, workspace=workspace, ssh_port=_ssh_client_port(route.outermost))


def route_to_remote_session(session: Session, remote: Remote, mode: RemoteMode) -> FocusRoute:
    """Have the other machine switch its panes (or only look), and return the steps that are left here."""
    reply = _run_remote_focus(remote, str(session.key.process), mode)
    done = (FocusStep(f"{name} on {remote.host}", lambda: None) for name in reply.done)
    return _local_route_after_reply(reply, remote).preceded_by(*done)


def _local_route_after_reply(reply: RemoteFocusReply, remote: Remote) -> FocusRoute:
    if obstacle := reply.obstacle:
        return FocusRoute(obstacle=FocusObstacle(f"on {remote.host}, {obstacle.cause}", obstacle.fix))
    if reply.workspace:
        return FocusRoute(windows=(remote_editor_focus_step(reply.workspace, remote.host),))
    if login := _find_login_to(remote, reply.ssh_port):
        return route_to_process(context_of(login.pid))
    if reply.done:
        return FocusRoute()
    fix = "Run the session in tmux there, and attach to it from here."
    raise FocusBlocked(f"no terminal here is connected to {remote.host}", fix)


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
    if code == _USAGE_ERROR:
        cause = f"the ringdeck on {remote.host} is too old to have `focus`"
        raise FocusBlocked(cause, "Upgrade ringdeck there.")
    last_words = lines[-1].strip()[:200] or f"exit code {code}"
    raise FocusBlocked(f"`ringdeck focus` gave no answer on {remote.host} ({last_words})")


def _ssh_client_port(context: ProcessContext) -> int | None:
    match context.variables.get("SSH_CONNECTION", "").split():
        case [_, port, _, _] if port.isdecimal():
            return int(port)
    return None


def _find_login_to(remote: Remote, port: int | None) -> ProcessInfo | None:
    """Return the user's own connection to a host: the very one if its port tells, else the newest."""
    if via := remote.via:
        return next(iter(find_users_processes(lambda process: _is_login_via(process, via))), None)
    logins = find_users_processes(lambda process: _ssh_destination_of(process) is not None)
    to_host = [login for login in logins if _ssh_destination_of(login) == _host_without_user(remote.host)]
    # The port says nothing behind a jump host, a master or NAT, where it may even be another's.
    exact = [login for login in to_host or logins if port in _local_tcp_ports(login)]
    return next(iter(exact or to_host), None)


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
