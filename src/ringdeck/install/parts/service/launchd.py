"""The service on macOS: a launchd agent."""

import contextlib
import plistlib
import time
from collections.abc import Callable
from pathlib import Path

from ringdeck.base.errors import UserError
from ringdeck.install.part import Machine
from ringdeck.install.parts.service.common import RESTART_AFTER, Job, Service

_LABEL = "io.github.ringdeck"
_UNLOAD_TIMEOUT = 25.0  # launchd kills a job 20 s after it has asked it to stop
_BOOTSTRAP_PAUSES = (0.2, 0.5, 1, 2)


class LaunchdAgent(Service):
    manager = "launchctl"
    place = f"{_LABEL}.plist"

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return [Path.home() / "Library/LaunchAgents"]

    @property
    def log(self) -> str:
        return str(Path.home() / "Library/Logs/ringdeck.log")

    def render(self, job: Job) -> bytes:
        keys = {
            "Label": _LABEL,
            "ProgramArguments": job.command,
            "EnvironmentVariables": job.variables,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_AFTER,
            "ProcessType": "Interactive",
            "StandardErrorPath": self.log,
        }
        return plistlib.dumps(keys)

    def parse(self, content: bytes) -> Job:
        match plistlib.loads(content):
            case {"ProgramArguments": list(command), "EnvironmentVariables": dict(variables)}:
                return Job(command, variables)
        return Job([], {})

    def start(self) -> None:
        """Load the job, and retry, since that can fail for a moment after an unload."""
        bootstrap = ("bootstrap", _domain(), str(self.path))
        for pause in _BOOTSTRAP_PAUSES:
            with contextlib.suppress(UserError):
                self.ask_manager(*bootstrap)
                return
            time.sleep(pause)
        self.ask_manager(*bootstrap)

    def steps_to_stop(self) -> list[Callable[[], object]]:
        return [lambda: self.ask_manager("bootout", f"{_domain()}/{_LABEL}"), self._wait_until_unloaded]

    def remove(self) -> bool:
        has_removed = super().remove()
        Path(self.log).unlink(missing_ok=True)
        return has_removed

    def _wait_until_unloaded(self) -> None:
        """Wait for launchd to drop the job. `bootout` returns sooner, and until then `bootstrap` fails."""
        deadline = time.monotonic() + _UNLOAD_TIMEOUT
        while time.monotonic() < deadline:
            try:
                self.ask_manager("print", f"{_domain()}/{_LABEL}")
            except UserError:
                return
            time.sleep(0.1)
        raise UserError(f"{_LABEL} is still running after {_UNLOAD_TIMEOUT:g} s")


def _domain() -> str:
    return f"gui/{Path.home().stat().st_uid}"
