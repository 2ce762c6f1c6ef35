"""The command lines that run ringdeck on another machine."""

import re
from enum import StrEnum

from ringdeck.config.values import Remote

# Set on the far side, so that two machines that list each other do not connect for ever. It holds the mode.
IS_FAR_SIDE = "RINGDECK_FAR_SIDE"
# BatchMode does not reach a jump host, which would otherwise ask in a dialog.
NO_DIALOGS = {"SSH_ASKPASS_REQUIRE": "never"}
_WATCH = " status --json --watch"
_SSH_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    # The host's entry is meant for the user's logins: leave its ports, command and master to them.
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "ControlMaster=no",
)
# Runs $1 in a login shell, because only that has ~/.local/bin on its PATH. csh and tcsh refuse `-l` with a
# command, and have no exit code for a missing program: they only read their rc file, and hand over to sh.
_IN_USERS_SHELL = (
    'case "$SHELL" in'
    ' *csh) exec "$SHELL" -c "exec sh -c \\$argv:q" "$1";;'
    ' *) exec "${SHELL:-sh}" -l -c "$1";;'
    " esac"
)


class RemoteMode(StrEnum):
    """What the far ringdeck is started for."""

    WATCH = "1"
    FOCUS = "focus"
    LOOK = "look"  # tell what a focus would do, and move nothing


def command_for(remote: Remote) -> list[str]:
    return _running(remote, _watch_line(remote), RemoteMode.WATCH)


def focus_command_for(remote: Remote, word: str, mode: RemoteMode) -> list[str] | None:
    """None if the remote's `command` does not show where its ringdeck is."""
    line = _watch_line(remote)
    if not line.endswith(_WATCH):
        return None
    return _running(remote, f"{line.removesuffix(_WATCH)} focus -- {_quoted(word)}", mode)


def _watch_line(remote: Remote) -> str:
    line = (remote.command or "ringdeck").strip()
    is_only_a_path = re.fullmatch(r"""["']?(.*/)?ringdeck["']?""", line)
    return line + _WATCH if is_only_a_path else line


def _running(remote: Remote, line: str, mode: RemoteMode) -> list[str]:
    command = ["sh", "-c", f"export {IS_FAR_SIDE}={mode}; {_IN_USERS_SHELL}", "sh", line]
    if remote.via:
        return [*remote.via, *command]
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    # ssh hands its words to the user's shell there, whichever that is.
    return ["ssh", "-T", *options, "--", remote.host, " ".join(["exec", *map(_quoted, command)])]


def _quoted(word: str) -> str:
    """For sh, csh and fish alike. Even between single quotes, csh acts on `!` and fish on a backslash."""
    return "'" + re.sub(r"['!\\]", lambda special: f"'\\{special[0]}'", word) + "'"
