"""The app starts the launcher, and the settings beside it make up for the app's bare environment."""

import json
import os
import shlex
import sys
import sysconfig
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small
from ringdeck.base.programs import own_path

SETTINGS_NAME = "launch.json"
# Not a .cmd: cmd.exe would parse the app's JSON again, and leave Python running when it is killed.
LAUNCHER_NAME = "ringdeck-plugin.exe" if sys.platform == "win32" else "launch.sh"

_AGENT = "SSH_AUTH_SOCK"
_FOLDER_VARIABLES = ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR")

_SCRIPT = """#!/bin/sh
# Written by `ringdeck plugin install`.
case $0 in */*) cd "${{0%/*}}" || exit ;; esac
set -- {ringdeck} plugin run --settings "$PWD/{settings}" "$@"
# OpenDeck's Flatpak starts this in its sandbox, from which no session can be seen.
[ -n "$FLATPAK_ID" ] && exec flatpak-spawn --host --watch-bus "$@"
exec "$@"
"""


class LaunchSettings(Struct, frozen=True):
    """These settings carry what the plugin needs of the shell that installed it."""

    variables: dict[str, str] = {}
    config: str | None = None
    debug: bool = False

    def encode(self) -> bytes:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        return json.dumps(msgspec.structs.asdict(self), indent=2).encode() + b"\n"

    def apply_to_environment(self) -> None:
        variables = dict(self.variables)
        # Most agents have a new socket at each login, and then only the app can know it.
        if _AGENT in os.environ and not os.path.exists(variables.get(_AGENT, "")):
            variables.pop(_AGENT, None)
        os.environ.update(variables)


def variables_of_this_shell() -> dict[str, str]:
    """Return the environment variables that are saved for the plugin."""
    variables = {name: os.environ[name] for name in ("PATH", "LANG", _AGENT) if os.environ.get(name)}
    for name in _FOLDER_VARIABLES:
        if folder := os.environ.get(name):
            variables[name] = os.path.abspath(os.path.expanduser(folder))
    return variables


def read_launch_settings(path: Path) -> LaunchSettings:
    try:
        return msgspec.convert(json.loads(read_small(path)), LaunchSettings)
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"cannot read {path}: {reason(error)}") from error


def launcher_content() -> bytes:
    """Return the bytes of the launcher, which names ringdeck by a path that an upgrade keeps."""
    return _read_windows_launcher() if sys.platform == "win32" else shell_script(own_path())


def shell_script(ringdeck: Path) -> bytes:
    """Return the launcher for Linux and macOS, which starts that ringdeck as the plugin."""
    return os.fsencode(_SCRIPT.format(ringdeck=shlex.quote(str(ringdeck)), settings=SETTINGS_NAME))


def _read_windows_launcher() -> bytes:
    """Read the .exe that was made from our gui-script. It holds its Python's full path, so a copy works."""
    for folder in (Path(sysconfig.get_path("scripts")), own_path().parent):
        if (folder / LAUNCHER_NAME).is_file():
            return (folder / LAUNCHER_NAME).read_bytes()
    raise UserError(f"cannot find {LAUNCHER_NAME} beside the ringdeck command. Install ringdeck again.")
