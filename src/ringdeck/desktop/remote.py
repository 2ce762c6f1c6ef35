"""The way to a session on another machine, which takes two ringdecks.

The one here runs `ringdeck focus` there. That one switches the panes, and answers with a Handover: what
only this side can do, which is to raise the editor or the terminal that the user is connected from.
"""

import contextlib
import os
import subprocess
import tempfile

import msgspec
from msgspec import Struct

from ringdeck.base.decode import decode
from ringdeck.base.errors import UserError
from ringdeck.base.files import MB
from ringdeck.base.programs import started
from ringdeck.config.ssh import NO_DIALOGS, RemoteMode, focus_command_for
from ringdeck.config.values import Remote
from ringdeck.desktop.local import local_route
from ringdeck.desktop.logins import login_to
from ringdeck.desktop.terminals.editors import Workspace, remote_editor, workspace_of
from ringdeck.desktop.terminals.method import Blocked, Method, Obstacle
from ringdeck.desktop.terminals.place import Place, place_of
from ringdeck.desktop.terminals.route import Route, route_from
from ringdeck.model.session import Session

FAR_TIMEOUT = 30.0
_USAGE_ERROR = 2
_HANDOVER_START = b'{"ringdeck":"focus"'


class Handover(Struct, frozen=True, tag_field="ringdeck", tag="focus"):
    done: tuple[str, ...] = ()  # the methods that the far side has used
    obstacle: Obstacle | None = None
    workspace: Workspace | None = None
    ssh_port: int | None = None  # this side's end of the connection that shows the session

    def line(self) -> str:
        return msgspec.json.encode(self).decode()


def do_far_part(session: Session, mode: RemoteMode) -> Handover:
    """On the machine that has the session."""
    route = local_route(session)
    if mode is RemoteMode.FOCUS and route.stages:
        route.follow()
    workspace = workspace_of(route.outermost) if route.outermost else None
    return Handover(
        done=tuple(stage[0].name for stage in route.stages),
        # Without a process in a terminal, a pane could not be reached. Other obstacles are that desktop's.
        obstacle=None if route.outermost else route.obstacle,
        workspace=workspace if workspace and workspace.is_served else None,
        ssh_port=_client_port(route.outermost) if route.outermost else None,
    )


def remote_route(session: Session, remote: Remote, mode: RemoteMode) -> Route:
    """What is left to do here, once the far side has run its mode."""
    try:
        handover = _ask(remote, str(session.pid or session.reading.session_id), mode)
    except Blocked as blocked:
        return Route(obstacle=blocked.obstacle)
    done = (Method(f"{name} on {remote.host}", lambda: None) for name in handover.done)
    return _rest_of(handover, remote).after(*done)


def _rest_of(handover: Handover, remote: Remote) -> Route:
    if obstacle := handover.obstacle:
        return Route(obstacle=Obstacle(f"on {remote.host}, {obstacle.cause}", obstacle.fix))
    if handover.workspace:
        try:
            return Route(windows=(remote_editor(handover.workspace, remote.host),))
        except Blocked as blocked:
            return Route(obstacle=blocked.obstacle)
    if login := login_to(remote, handover.ssh_port):
        return route_from(place_of(login.pid))
    if handover.done:
        return Route()
    cause = f"no terminal here is connected to {remote.host}"
    return Route(obstacle=Obstacle(cause, "Run the session in tmux there, and attach to it from here."))


def _ask(remote: Remote, word: str, mode: RemoteMode) -> Handover:
    command = focus_command_for(remote, word, mode)
    if command is None:
        raise Blocked(
            f"the `command` for {remote.host} does not tell how to run `ringdeck focus` there",
            "Make it the path of ringdeck there, or end it with `status --json --watch`.",
        )
    code, lines = _run(command, remote.host)
    for line in lines:
        # A login script's output may lack its line end.
        if (start := line.find(_HANDOVER_START)) >= 0:
            with contextlib.suppress(ValueError):
                return decode(line[start:], Handover)
    if code == _USAGE_ERROR:
        raise Blocked(f"the ringdeck on {remote.host} is too old to have `focus`", "Upgrade ringdeck there.")
    last_words = lines[-1][:200].decode(errors="replace") if lines else f"exit code {code}"
    raise Blocked(f"`ringdeck focus` gave no answer on {remote.host} ({last_words})")


def _run(command: list[str], host: str) -> tuple[int, list[bytes]]:
    try:
        # A file, since an ssh ControlMaster could hold a pipe open.
        with tempfile.TemporaryFile() as output:
            with started(command, os.environ | NO_DIALOGS, output=output.fileno()) as process:
                code = process.wait(FAR_TIMEOUT)
            output.seek(0)
            return code, output.read(MB).strip().splitlines()
    except subprocess.TimeoutExpired:
        raise Blocked(f"{host} did not answer within {FAR_TIMEOUT:g} s") from None
    except (UserError, OSError) as error:
        raise Blocked(str(error)) from None


def _client_port(place: Place) -> int | None:
    match place.variables.get("SSH_CONNECTION", "").split():
        case [_, port, _, _] if port.isdecimal():
            return int(port)
    return None
