"""Starts `ringdeck run` at login, and again after a crash."""

import os
import sys
from collections.abc import Sequence

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import write_atomically
from ringdeck.install.service.definition import Service
from ringdeck.install.service.launchd import agent
from ringdeck.install.service.systemd import user_unit
from ringdeck.install.service.task_scheduler import logon_task

# With these the service finds `claude`, and every file, as the installing shell did.
KEPT_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")


def service_for(command: Sequence[str]) -> Service:
    variables = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    return {"darwin": agent, "win32": logon_task}.get(sys.platform, user_unit)(command, variables)


def install(service: Service) -> None:
    _stop(service)  # even with no file, which may have been deleted while the service ran
    try:
        write_atomically(service.path, service.content, 0o644)
    except OSError as error:
        raise UserError(f"cannot write {service.path}: {reason(error)}.") from None
    try:
        for step in service.start:
            step()
    except UserError as failure:
        raise UserError(f"wrote {service.path}, but could not start it: {failure}.") from None


def uninstall(service: Service) -> list[UserError] | None:
    """What went wrong in stopping it; None if it was not installed."""
    if not service.path.exists():
        return None
    failures = _stop(service)
    service.path.unlink()
    return failures


def _stop(service: Service) -> list[UserError]:
    failures = []
    for step in service.stop:
        try:
            step()
        except UserError as failure:
            failures.append(failure)
    return failures
