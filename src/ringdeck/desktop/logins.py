"""Finds the user's own connection to another machine, among this one's processes."""

import getopt

import psutil

from ringdeck.config.ssh import IS_FAR_SIDE
from ringdeck.config.values import Remote
from ringdeck.desktop.terminals.place import Process, users_processes

_SSH_FLAGS = "46AaCfGgKkMNnqsTtVvXxYyB:b:c:D:E:e:F:I:i:J:L:l:m:O:o:P:p:Q:R:S:W:w:"
# Tunnels, jump hosts and editors' own connections, none of which a user types into.
_SSH_WITHOUT_TERMINAL = {"-N", "-T", "-W", "-f", "-s"}


def login_to(remote: Remote, port: int | None) -> Process | None:
    """The user's own connection: the very one if its port tells, else the newest to that host."""
    if remote.via:
        return next(iter(users_processes(lambda process: _goes_via(process, remote.via or ()))), None)
    logins = users_processes(lambda process: _destination_of(process) is not None)
    to_host = [login for login in logins if _destination_of(login) == _without_user(remote.host)]
    # The port says nothing behind a jump host, a master or NAT, where it may even be another's.
    exact = [login for login in to_host or logins if port in _local_ports(login)]
    return next(iter(exact or to_host), None)


def _goes_via(process: Process, via: tuple[str, ...]) -> bool:
    """As `docker exec -it dev bash` does for ["docker", "exec", "dev"]."""
    same_program = process.program == Process(0, list(via)).program
    named = {word for word in via[1:] if not word.startswith("-")}
    return same_program and named <= {*process.arguments} and not _is_ours(process)


def _destination_of(process: Process) -> str | None:
    """None unless it is an ssh that a user types into."""
    if process.program != "ssh" or _is_ours(process):
        return None
    try:
        options, words = getopt.getopt(process.arguments[1:], _SSH_FLAGS)
    except getopt.GetoptError:
        return None
    if not words or _SSH_WITHOUT_TERMINAL & {flag for flag, _ in options}:
        return None
    return _without_user(words[0])


def _is_ours(process: Process) -> bool:
    return any(IS_FAR_SIDE in word for word in process.arguments)


def _without_user(destination: str) -> str:
    return destination.rpartition("@")[2].casefold()


def _local_ports(process: Process) -> list[int]:
    try:
        return [link.laddr.port for link in psutil.Process(process.pid).net_connections("tcp")]
    except (psutil.Error, OSError):
        return []
