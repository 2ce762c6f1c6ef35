"""The command line that runs ringdeck on another machine."""

import re
import shlex

from ringdeck.config.values import Remote

# Set on the far side, so that two machines that list each other do not connect for ever.
IS_FAR_SIDE = "RINGDECK_FAR_SIDE"
_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    # The host's entry is meant for the user's logins: leave its ports, command and master to them.
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",
)


def command_for(remote: Remote) -> list[str]:
    there = remote.command or "ringdeck"
    if re.fullmatch(r"""["']?(.*/)?ringdeck["']?""", there):
        there += " status --json --watch"
    # A login shell, because only that has ~/.local/bin on its PATH.
    login = f"exec env {IS_FAR_SIDE}=1 {{}} -l -c {{}}"
    if remote.via:
        return [*remote.via, "sh", "-c", login.format('"${SHELL:-sh}"', shlex.quote(there))]
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    return ["ssh", "-T", *options, "--", remote.host, login.format('"$SHELL"', shlex.quote(there))]
