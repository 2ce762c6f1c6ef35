"""What the service is on every system: one file, which is never lost once the user has edited it."""

import itertools
import logging
from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple
from xml.parsers.expat import ExpatError

from ringdeck.base.errors import UserError
from ringdeck.base.files import read_small, state_folder, write_or_explain
from ringdeck.base.programs import find_program, output_of
from ringdeck.config.file import ConfigFile
from ringdeck.install import record
from ringdeck.install.apps import found_apps
from ringdeck.install.launch import FOLDER_VARIABLES, Launch
from ringdeck.install.part import Blocker, Part, PartState, Status

log = logging.getLogger(__name__)

RESTART_AFTER = 5  # seconds
_STEP_TIMEOUT = 30.0
# With these the service finds `claude`, and every file, as the installing shell did.
_VARIABLES = ("PATH", *FOLDER_VARIABLES)


class Job(NamedTuple):
    """What a service file runs."""

    command: list[str]
    variables: dict[str, str]


class Service(Part):
    name = "service"
    title = "The service"
    job = "start `ringdeck run` at login"
    arguments: ClassVar = {"--print": {"action": "store_true", "help": "only show the service file"}}
    gives = "draws your sessions on the whole deck, from now and at each login."
    next_step = "Look at the deck, or plug one in: each session has a key."
    needs_valid_config = True  # or it would restart for ever
    is_always_due = True  # its file does not show whether it runs, or runs an earlier release
    manager: str  # the system's program for services
    encoding = "utf-8"

    @abstractmethod
    def render(self, job: Job) -> bytes: ...

    @abstractmethod
    def parse(self, content: bytes) -> Job: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def steps_to_stop(self) -> Sequence[Callable[[], object]]:
        """Return the steps that stop it. They fail if it is not running, which is no matter."""

    @property
    @abstractmethod
    def log(self) -> str:
        """Where to look when it does not start."""

    @classmethod
    def ask_manager(cls, *arguments: str) -> str:
        return output_of([cls.manager, *arguments], _STEP_TIMEOUT)

    def is_default(self) -> bool:
        return not found_apps()

    def why_needless(self) -> str | None:
        return "is not needed beside the plugin." if self.machine.has_only_the_plugin else None

    def blocker(self) -> Blocker | None:
        if find_program(self.manager):
            return None
        return Blocker(f"`{self.manager}` is not on PATH", "Start `ringdeck run` at login in another way.")

    def status(self) -> Status:
        if not self.path.is_file():
            return Status(PartState.ABSENT)
        program = self._saved_program()
        return self._status_running(program) if program else Status(PartState.CURRENT)

    def remarks(self) -> list[str]:
        return [f"the service's log: {self.log}"]

    def saved(self) -> Launch:
        job = self.saved_job()
        variables = {name: value for name, value in job.variables.items() if name in _VARIABLES}
        return Launch(variables, dict(itertools.pairwise(job.command)).get("--config"))

    def saved_job(self) -> Job:
        """Return what the installed file runs, which is nothing if it is absent or damaged."""
        try:
            return self.parse(read_small(self.path))
        except (OSError, ValueError, SyntaxError, ExpatError):
            return Job([], {})

    def content(self) -> bytes:
        """Return the file that an install writes. The service's own command starts afresh."""
        earlier = Launch() if self.machine.is_about(type(self)) else self.saved()
        launch = earlier.updated(_VARIABLES, ConfigFile(self.machine.options.config).named_path)
        return self._content_for(self.machine.program, launch)

    def write(self) -> bool:
        content = self.content()
        if self._is_edited() and (self.machine.is_about(type(self)) or self.status().fault):
            record.set_aside(self.path, "has changes of yours")
        if self._is_edited():
            log.warning("%s has changes of yours, so it stays as it is.", self.path)
        else:
            write_or_explain(self.path, content, 0o644)
        self._stop(logging.DEBUG)  # even if there was no file, which may have been deleted
        try:
            self.start()
        except UserError as failure:
            raise UserError(f"wrote {self.path}, but could not start it: {failure}.") from failure
        return True

    def remove(self) -> bool:
        if not self.path.is_file():
            return False
        self._stop(logging.WARNING)
        state = self.saved().variables.get("XDG_STATE_HOME")
        if state and not state_folder().is_relative_to(state):
            log.warning("For the rest, run `ringdeck uninstall` with XDG_STATE_HOME=%s.", state)
        if self._is_edited():
            record.set_aside(self.path, "has changes of yours")
        self.path.unlink(missing_ok=True)
        return True

    def _is_edited(self) -> bool:
        if not self.path.is_file():
            return False
        program = self._saved_program()
        return program is None or read_small(self.path) != self._content_for(program, self.saved())

    def _saved_program(self) -> Path | None:
        pairs = itertools.pairwise(self.saved_job().command)
        return next((Path(word) for word, following in pairs if following == "run"), None)

    def _content_for(self, program: Path, launch: Launch) -> bytes:
        options = ["--config", launch.config] if launch.config else []
        return self.render(Job([str(program), "run", *options], launch.variables))

    def _stop(self, log_level: int) -> None:
        for step in self.steps_to_stop():
            try:
                step()
            except UserError as failure:
                log.log(log_level, "%s.", failure)
