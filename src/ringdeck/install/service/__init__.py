"""The service starts `ringdeck run` at login, and again after a crash."""

import os
import sys

from ringdeck.base.programs import own_path
from ringdeck.install.service.launchd import launchd_agent
from ringdeck.install.service.part import ServicePart
from ringdeck.install.service.systemd import systemd_unit
from ringdeck.install.service.task_scheduler import logon_task

# With these the service finds `claude`, and every file, as the installing shell did.
_KEPT_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_SERVICE_BY_PLATFORM = {"darwin": launchd_agent, "win32": logon_task}


def service_part(config: str | None) -> ServicePart:
    """Return this system's login service for this ringdeck, with that config file if one is named."""
    command = [str(own_path()), "run"]
    if config:
        command += ["--config", config]
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    return _SERVICE_BY_PLATFORM.get(sys.platform, systemd_unit)(command, variables)
