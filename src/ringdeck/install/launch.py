"""What the service and the plugin keep of the shell that installed them, since they start without one."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small

SETTINGS_NAME = "launch.json"
SSH_AGENT = "SSH_AUTH_SOCK"
FOLDER_VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


class Launch(Struct, frozen=True):
    """The variables and the options with which ringdeck is started. Its fields are those of launch.json."""

    variables: dict[str, str] = {}
    config: str | None = None
    debug: bool = False

    def updated(self, names: Sequence[str], config: str | None, debug: bool = False) -> "Launch":
        """Add those variables of this shell and these options, and lose none, nor a folder on the PATH."""
        variables = dict(self.variables)
        for name in filter(os.environ.get, names):
            value = os.environ[name]
            variables[name] = (
                os.path.abspath(os.path.expanduser(value)) if name in FOLDER_VARIABLES else value
            )
        if "PATH" in self.variables:
            folders = os.pathsep.join([variables["PATH"], self.variables["PATH"]]).split(os.pathsep)
            variables["PATH"] = os.pathsep.join(dict.fromkeys(folders))
        return Launch(variables, config or self.config, debug or self.debug)

    def encode(self) -> bytes:
        # Unlike msgspec's, the standard library's JSON keeps a path that is not valid Unicode.
        return json.dumps(msgspec.structs.asdict(self), indent=2).encode() + b"\n"

    def apply_to_environment(self) -> None:
        variables = dict(self.variables)
        # Most ssh agents have a new socket at each login, and then only the app can know it.
        if SSH_AGENT in os.environ and not os.path.exists(variables.get(SSH_AGENT, "")):
            variables.pop(SSH_AGENT, None)
        os.environ.update(variables)


def read_launch(path: Path) -> Launch:
    try:
        return msgspec.convert(json.loads(read_small(path)), Launch)
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"cannot read {path}: {reason(error)}") from error
