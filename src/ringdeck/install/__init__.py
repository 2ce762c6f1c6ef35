"""Everything that ringdeck writes outside its own folders is a part, which is installed and removed here."""

import os
from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple, Protocol


class Blocker(NamedTuple):
    """A blocker says why a part cannot work on this machine, and what to do about it."""

    cause: str
    fix: str


class InstallState(Enum):
    ABSENT = auto()
    CURRENT = auto()
    OUTDATED = auto()  # it runs, but `install` would write something else
    BROKEN = auto()  # it is there, and cannot start ringdeck


class PartStatus(NamedTuple):
    """A status says whether a part is installed and current, and what is wrong if it is not current."""

    state: InstallState
    faults: tuple[str, ...] = ()


class Part(Protocol):
    """A part is one thing that ringdeck installs in one place. Its methods may raise UserError."""

    @property
    def path(self) -> Path:
        """This is the file or folder that it writes."""

    def blocker(self) -> Blocker | None:
        """Return why the part cannot work here, or None if it applies."""

    def status(self) -> PartStatus: ...

    def install(self) -> bool:
        """Install the part or bring it up to date, and return whether anything was written."""

    def uninstall(self) -> bool:
        """Put back what was there before, and return whether there was anything to remove."""


def merge_variables(saved: Mapping[str, str], current: Mapping[str, str]) -> dict[str, str]:
    """Update the variables that an install saved, and lose neither one of them nor a folder on their PATH."""
    merged = {**saved, **current}
    if "PATH" in saved and "PATH" in current:
        folders = current["PATH"].split(os.pathsep)
        folders += [folder for folder in saved["PATH"].split(os.pathsep) if folder not in folders]
        merged["PATH"] = os.pathsep.join(folders)
    return merged
