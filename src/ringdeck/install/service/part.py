"""Each system's service comes down to a file, and the steps that start and stop it."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import read_small, write_atomically
from ringdeck.base.programs import find_program, output_of, refuse_private_app_data
from ringdeck.install import Blocker, InstallState, PartStatus

log = logging.getLogger(__name__)

RESTART_AFTER = 5  # seconds
_STEP_TIMEOUT = 30.0

ServiceStep = Callable[[], object]  # raises UserError


class ServicePart(Struct, frozen=True):
    """This installs the service that starts `ringdeck run` at login."""

    manager: str  # the system's program for services
    path: Path
    content: bytes
    start: Sequence[ServiceStep]
    stop: Sequence[ServiceStep]  # these fail if it is not running, which is no matter
    log: str  # where to look when it does not start
    encoding: str = "utf-8"

    def blocker(self) -> Blocker | None:
        if find_program(self.manager):
            return None
        return Blocker(f"`{self.manager}` is not on PATH", "Start `ringdeck run` at login in another way.")

    def status(self) -> PartStatus:
        if not self.path.exists():
            return PartStatus(InstallState.ABSENT)
        if read_small(self.path) != self.content:
            return PartStatus(
                InstallState.OUTDATED, ("this shell and this ringdeck would write it otherwise",)
            )
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        refuse_private_app_data()
        try:
            write_atomically(self.path, self.content, 0o644)
        except OSError as error:
            raise UserError(f"cannot write {self.path}: {reason(error)}.") from error
        self._stop_running(logging.DEBUG)  # even if there was no file, which may have been deleted
        try:
            for step in self.start:
                step()
        except UserError as failure:
            raise UserError(f"wrote {self.path}, but could not start it: {failure}.") from failure
        return True

    def uninstall(self) -> bool:
        if not self.path.exists():
            return False
        self._stop_running(logging.WARNING)
        self.path.unlink()
        return True

    def _stop_running(self, log_level: int) -> None:
        """Take every step that stops the service, and log those that fail."""
        for step in self.stop:
            try:
                step()
            except UserError as failure:
                log.log(log_level, "%s.", failure)


def command_step(*command: str) -> ServiceStep:
    """Return a step that runs this command when it is called."""
    return partial(output_of, command, _STEP_TIMEOUT)
