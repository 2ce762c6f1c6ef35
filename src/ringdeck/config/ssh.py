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
    """The mode says what the ringdeck on another machine is started for."""

    WATCH = "1"
    FOCUS = "focus"
    LOOK = "look"  # tell what a focus would do, and move nothing


def command_for(remote: Remote) -> list[str]:
    """Return the command that streams a remote machine's sessions."""
    return _remote_command(remote, _watch_line(remote), RemoteMode.WATCH)


def focus_command_for(remote: Remote, word: str, mode: RemoteMode) -> list[str] | None:
    """Return the command that focuses a remote session, or None if the remote's ringdeck is unknown."""
    line = _watch_line(remote)
    if not line.endswith(_WATCH):
        return None
    return _remote_command(remote, f"{line.removesuffix(_WATCH)} focus -- {_quote_for_any_shell(word)}", mode)


def _watch_line(remote: Remote) -> str:
    """Return the shell line that runs `status --json --watch` on the remote machine."""
    line = (remote.command or "ringdeck").strip()
    is_only_a_path = re.fullmatch(r"""["']?(.*/)?ringdeck["']?""", line)
    return line + _WATCH if is_only_a_path else line


def _remote_command(remote: Remote, line: str, mode: RemoteMode) -> list[str]:
    """Return the command that runs a shell line on the remote machine, through ssh or `via`."""
    command = ["sh", "-c", f"export {IS_FAR_SIDE}={mode}; {_IN_USERS_SHELL}", "sh", line]
    if remote.via:
        return [*remote.via, *command]
    options = [word for option in _SSH_OPTIONS for word in ("-o", option)]
    # ssh hands its words to the user's shell there, whichever that is.
    return ["ssh", "-T", *options, "--", remote.host, " ".join(["exec", *map(_quote_for_any_shell, command)])]


def _quote_for_any_shell(word: str) -> str:
    """Quote a word for sh, csh and fish. Even in single quotes, csh acts on `!` and fish on a backslash."""
    return "'" + re.sub(r"['!\\]", lambda special: f"'\\{special[0]}'", word) + "'"
