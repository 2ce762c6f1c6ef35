"""What a part declares. `setup`, `uninstall`, `doctor` and the part's own command know no more of it."""

import os
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from ringdeck.base.errors import UserError
from ringdeck.base.files import read_small, write_or_explain
from ringdeck.base.programs import own_path, refuse_private_app_data
from ringdeck.config.file import ConfigFile
from ringdeck.config.values import Config
from ringdeck.install import record
from ringdeck.sources.claude.sessions.agents import find_claude
from ringdeck.surfaces.hid.manager import DeckSelection
from ringdeck.surfaces.hid.transport import PluggedDeck, plugged_decks


@dataclass
class Machine:
    """What one command knows of this machine, and of the user's wishes."""

    options: Namespace = field(
        default_factory=lambda: Namespace(command=None, action=None, config=None, debug=False)
    )
    config_file: ConfigFile = field(default_factory=ConfigFile)
    config: Config = field(default_factory=Config)
    present: set[str] = field(default_factory=set)  # the parts found or accepted so far, by name

    @cached_property
    def program(self) -> Path:
        return own_path()

    @cached_property
    def decks(self) -> list[PluggedDeck]:
        return DeckSelection(self.config.decks).in_order(plugged_decks())

    @cached_property
    def claude_version(self) -> str | None:
        try:
            return find_claude(at_least="0")[1]
        except UserError:
            return None

    @property
    def has_only_the_plugin(self) -> bool:
        return "plugin" in self.present and "service" not in self.present

    @property
    def is_removing(self) -> bool:
        """Whether parts are being removed. An agent's or app's folder is then usual although it is gone."""
        return "uninstall" in (self.options.command, self.options.action)

    def is_about(self, kind: "type[Part]") -> bool:
        """Say whether the command is that part's own."""
        return self.options.command == kind.command and getattr(self.options, "agent", kind.name) == kind.name


class Blocker(NamedTuple):
    """Why a part cannot work on this machine, and what to do about it."""

    cause: str
    fix: str


class PartState(Enum):
    ABSENT = auto()
    CURRENT = auto()
    OUTDATED = auto()  # it runs, but an install would write something else
    BROKEN = auto()  # it is there, and cannot run
    RETIRED = auto()  # an earlier release's, which does nothing: `setup` renews or removes it


class Status(NamedTuple):
    state: PartState
    fault: str = ""  # follows the title


class Part(ABC):
    """A subclass declares a part, and an instance is that part in one folder.

    An instance's methods may raise UserError or OSError. Making one touches no disk.
    """

    name: ClassVar[str]  # is stored, and so must not change
    command: ClassVar[str] = ""  # for `--with` and its own command, if that is not its name
    record_name: str = ""  # under which its folders are remembered, if that is not its name
    goes_with: ClassVar[str] = ""  # another part, whose own `uninstall` removes this one too
    title: ClassVar[str]
    place: ClassVar[str]  # the file or folder that it writes, within its folder
    job: ClassVar[str] = ""  # its line in the help; with none it has no command
    arguments: ClassVar[dict[str, dict[str, Any]]] = {}  # more for its command, as argparse takes them
    not_found: ClassVar[str] = "it does not apply here."  # why it has no usual folder
    gives: str  # follows the title, in one sentence
    lack: str = ""  # what is worse without it; `doctor` then warns if it is a default, and absent
    first_step: str = ""  # comes before its next step, and is said once for all the parts that share it
    next_step: str = ""
    after_removal: str = ""
    stays: str = ""  # for a part that no uninstall removes: how the user can
    root_commands: tuple[str, ...] = ()  # what its install runs with `sudo`
    needs_valid_config = False  # its own `install` refuses a broken one
    is_always_due = False  # `setup` installs it again although it is current
    check_timeout = 1.5  # seconds after which `doctor` takes its folder for hung

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "name"):
            cls.command = cls.command or cls.name
            cls.record_name = cls.record_name or cls.name

    def __init__(self, folder: Path, machine: Machine | None = None, is_usual: bool = True) -> None:
        self.folder = folder
        self.machine = machine or Machine()
        self.is_usual = is_usual

    @classmethod
    @abstractmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        """Return where it belongs on this machine, which is nowhere if its agent or app is not here."""

    @property
    def path(self) -> Path:
        return self.folder / self.place

    @abstractmethod
    def status(self) -> Status: ...

    @abstractmethod
    def write(self) -> bool:
        """Install it or bring it up to date, and return whether anything was written."""

    def remove(self) -> bool:
        """Put back what was there before, and return whether there was anything to remove."""
        return False

    def is_default(self) -> bool:
        return True

    def why_needless(self) -> str | None:
        """Return why `setup` need not ask about it, given the parts before it. It follows the title."""
        return None

    def blocker(self) -> Blocker | None:
        return None

    def blocker_in(self, project: Path) -> Blocker | None:
        return None

    def remarks(self) -> Iterable[str | Blocker]:
        """Yield what else `doctor` should say while it is installed. A blocker is a warning."""
        return ()

    def leftovers(self) -> list[Path]:
        """Find what an uninstall has left, since it is the user's."""
        return record.copies_of(self.path)

    @property
    def install_command(self) -> str:
        return f"ringdeck {self.command} install" if self.job else "ringdeck setup"

    @classmethod
    def everywhere(cls, machine: Machine) -> list[Self]:
        """Return the part in each usual folder, and in each other one that it may have been put into."""
        parts = [cls(folder, machine) for folder in cls.usual_folders(machine)]
        for folder in record.remembered_folders(cls.record_name):
            other = cls(folder, machine, is_usual=False)
            if all(part.path != other.path for part in parts):
                parts.append(other)
        return parts

    def applies(self) -> bool:
        return self.is_usual or self.is_installed()

    def is_installed(self) -> bool:
        """Say whether it is there in any state. One whose files cannot be read may be."""
        try:
            return self.status().state is not PartState.ABSENT
        except (UserError, OSError):
            return True

    def install(self) -> bool:
        refuse_private_app_data()
        if not self.root_commands:
            record.remember_missing_parents(self.path)
        if not self.stays:
            self.folder.mkdir(parents=True, exist_ok=True)
            record.remember_folder(self.record_name, self.folder)
        record.remove_drafts(self.path)
        return self.write()

    def uninstall(self) -> bool:
        if not self.is_usual:
            record.require_reachable(self.record_name, self.folder)
        record.remove_drafts(self.path)
        has_removed = self.remove()
        if self.path.parent != self.folder and self.path.parent in record.created_folders():
            record.remove_if_empty(self.path.parent)
        return has_removed

    def _status_running(self, program: Path) -> Status:
        """Return the status of an installed part that starts that program."""
        if not (os.path.isfile(program) and os.access(program, os.X_OK)):
            return Status(PartState.BROKEN, f"runs {program}, which is gone or cannot be run")
        if program.resolve() != self.machine.program.resolve():  # either may be a symlink to the other
            return Status(PartState.OUTDATED, f"runs another ringdeck, {program}")
        return Status(PartState.CURRENT)


class FilesPart(Part):
    """A part that is a set of ringdeck's own files. One that the user has edited is set aside."""

    mark: ClassVar[bytes]  # in the first file, it tells them from the user's of the same names

    @abstractmethod
    def files(self) -> dict[Path, bytes]:
        """Return each file's content. The first is written first and removed last."""

    def status(self) -> Status:
        if not self._is_ours():
            return Status(PartState.ABSENT)
        if self._files_to_write():
            return Status(PartState.OUTDATED, "is not as this ringdeck would write it")
        return Status(PartState.CURRENT)

    def write(self) -> bool:
        for file in self.files():
            record.remove_drafts(file)
        if not self._is_ours() and self._holds_files():
            raise UserError(f"{self.path} is not ringdeck's, so nothing was changed. Rename it.")
        self._set_edits_aside()
        files = self._files_to_write()
        for file, content in files.items():
            write_or_explain(file, content, 0o644)
        return bool(files)

    def remove(self) -> bool:
        is_ours = self._is_ours()
        for file in reversed(self.files()):
            record.remove_drafts(file)
            if is_ours:
                _set_aside_if_edited(file)
                file.unlink(missing_ok=True)
            for folder in file.parents:
                if folder.is_relative_to(self.path):
                    record.remove_if_empty(folder)
        return is_ours

    def leftovers(self) -> list[Path]:
        kept = [copy for file in self.files() for copy in record.copies_of(file)]
        return [self.path, *kept] if self._holds_files() else kept

    def _set_edits_aside(self) -> None:
        """Make way for a write. It is recorded beforehand, since a kill may come between two files."""
        for file in self._files_to_write():
            _set_aside_if_edited(file)
        # What is still there is ringdeck's too, though an earlier release may not have recorded it.
        record.remember_contents({file: content_of(file) for file in self._files_to_write()})
        record.remember_contents(self.files())

    def _is_ours(self) -> bool:
        return self.mark in content_of(next(iter(self.files())))

    def _files_to_write(self) -> dict[Path, bytes]:
        return {file: content for file, content in self.files().items() if content_of(file) != content}

    def _holds_files(self) -> bool:
        if self.path.is_dir():
            return any(record.KEPT not in name for _, _, names in os.walk(self.path) for name in names)
        return os.path.lexists(self.path)


def _set_aside_if_edited(file: Path) -> None:
    if (content := content_of(file)) and record.is_edited(file, content):
        record.set_aside(file, "has changes of yours")


def content_of(file: Path) -> bytes:
    try:
        return read_small(file)
    except (FileNotFoundError, NotADirectoryError):
        return b""
