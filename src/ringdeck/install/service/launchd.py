"""macOS: a launchd agent."""

import plistlib
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.install.service.part import RESTART_AFTER, ServicePart, command_step

_LABEL = "io.github.ringdeck"
_LONGEST_STOP = 25.0  # launchd kills a job 20 s after it has asked it to stop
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
        start=[partial(_bootstrap, domain, path)],
        stop=[command_step("launchctl", "bootout", job), partial(_wait_until_gone, job)],
        log=str(log),
    )


def _wait_until_gone(job: str) -> None:
    """`bootout` returns while the job is still ending, and until it has ended `bootstrap` fails."""
    deadline = time.monotonic() + _LONGEST_STOP
    while _is_loaded(job):
        if time.monotonic() > deadline:
            raise UserError(f"{job} is still running after {_LONGEST_STOP:g} s")
        time.sleep(0.1)


def _is_loaded(job: str) -> bool:
    try:
        command_step("launchctl", "print", job)()
    except UserError:
        return False
    return True


def _bootstrap(domain: str, path: Path) -> None:
    """It can fail for a moment even after the label has gone."""
    bootstrap = command_step("launchctl", "bootstrap", domain, str(path))
    for pause in _BOOTSTRAP_PAUSES:
        try:
            bootstrap()
            return
        except UserError:
            time.sleep(pause)
    bootstrap()
