"""On macOS, the service is a launchd agent."""

import plistlib
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.install.service.part import RESTART_AFTER, ServicePart, command_step

_LABEL = "io.github.ringdeck"
_STOP_TIMEOUT = 25.0  # launchd kills a job 20 s after it has asked it to stop
_BOOTSTRAP_PAUSES = (0.2, 0.5, 1, 2)


def launchd_agent(command: Sequence[str], variables: Mapping[str, str]) -> ServicePart:
    path = Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"
    log = Path.home() / "Library/Logs/ringdeck.log"
    keys = {
        "Label": _LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_AFTER,
        "ProcessType": "Interactive",
        "StandardErrorPath": str(log),
    }
    domain = f"gui/{Path.home().stat().st_uid}"
    job = f"{domain}/{_LABEL}"
    return ServicePart(
        "launchctl",
        path,
        plistlib.dumps(keys),
        start=[partial(_load_job, domain, path)],
        stop=[command_step("launchctl", "bootout", job), partial(_wait_until_unloaded, job)],
        log=str(log),
    )


def _wait_until_unloaded(job: str) -> None:
    """Wait for launchd to drop the job. `bootout` returns sooner, and until then `bootstrap` fails."""
    deadline = time.monotonic() + _STOP_TIMEOUT
    while _is_job_loaded(job):
        if time.monotonic() > deadline:
            raise UserError(f"{job} is still running after {_STOP_TIMEOUT:g} s")
        time.sleep(0.1)


def _is_job_loaded(job: str) -> bool:
    try:
        command_step("launchctl", "print", job)()
    except UserError:
        return False
    return True


def _load_job(domain: str, path: Path) -> None:
    """Load the job into launchd, and retry, since that can fail for a moment after an unload."""
    bootstrap = command_step("launchctl", "bootstrap", domain, str(path))
    for pause in _BOOTSTRAP_PAUSES:
        try:
            bootstrap()
            return
        except UserError:
            time.sleep(pause)
    bootstrap()
