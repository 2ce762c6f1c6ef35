"""The way to a session on this machine."""

from ringdeck.desktop.jobs import route_to_job
from ringdeck.desktop.terminals.method import Blocked, Obstacle
from ringdeck.desktop.terminals.place import place_of
from ringdeck.desktop.terminals.route import Route, route_from
from ringdeck.model.session import Kind, Session

_EDITOR_PANEL = "claude-vscode"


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
