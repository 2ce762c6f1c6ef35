"""What may be learned of another process: its identity, name, arguments, variables and terminal."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import psutil

from ringdeck.base.errors import UserError, raise_if_out_of_files
from ringdeck.base.programs import output_of

T = TypeVar("T")

# On macOS, psutil 7.2 raises SystemError for some processes that it may not read.
UNREADABLE = (psutil.Error, OSError, SystemError)
_PSEUDO_TERMINALS = 136  # Linux's major number for /dev/pts
_PS_TIMEOUT = 2.0
_LISTING_TIMEOUT = 10.0
_MACOS_ARG_MAX = 1024 * 1024
_KERN_PROCARGS2 = (1, 49)  # the name under which macOS tells a process's arguments and environment
_LIST_OPEN_FILES = """import contextlib, json, sys, psutil
paths = []
with contextlib.suppress(psutil.Error):
    paths = [file.path for file in psutil.Process(int(sys.argv[1])).open_files()]
print(json.dumps(paths))"""


# On Linux it is the start time in ticks, which one read gives. Elsewhere psutil compares processes itself.
ProcessIdentity = str | psutil.Process


def process_identity(pid: int) -> ProcessIdentity | None:
    """Return a value that tells this process from a later one with its pid, or None if it has ended."""
    try:
        return _start_ticks_unless_zombie(pid) if sys.platform == "linux" else _live_process(pid)
    except (psutil.Error, OSError, IndexError, ValueError, OverflowError) as error:
        raise_if_out_of_files(error)
        return None


def _start_ticks_unless_zombie(pid: int) -> str | None:
    file = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
    try:
        fields = os.read(file, 1024).rpartition(b")")[2].split(maxsplit=20)
    finally:
        os.close(file)
    return None if fields[0] in b"ZX" else fields[19].decode()


def _live_process(pid: int) -> psutil.Process | None:
    process = psutil.Process(pid)
    # Windows has no zombies, and `status` there lists every thread on the machine.
    is_alive = psutil.pid_exists(pid) if sys.platform == "win32" else process.status() != psutil.STATUS_ZOMBIE
    return process if is_alive else None


def _ask(pid: int | None, question: Callable[[psutil.Process], T]) -> T | None:
    """Return what psutil tells of a process, or None if that has ended or may not be read."""
    try:
        return question(psutil.Process(pid)) if pid else None
    except UNREADABLE as error:  # on Windows, any OSError can mean a start or an end
        raise_if_out_of_files(error)
        return None


def started_at(pid: int | None) -> float | None:
    """Return when a process began, in Unix seconds, or None if that cannot be learned."""
    return _ask(pid, psutil.Process.create_time)


def name_of(pid: int) -> str:
    """Return a process's name in lower case, or "" if it cannot be read."""
    return (_ask(pid, psutil.Process.name) or "").casefold()


def variables_of(pid: int | None, names: Iterable[str]) -> dict[str, str]:
    """Return the named variables of a process, and no others: an environment holds credentials too."""
    environment = _ask(pid, psutil.Process.environ) or {}
    if pid and not environment and psutil.MACOS:
        environment = _environment_behind_title(pid)
    return {name: environment[name] for name in names if name in environment}


def _environment_behind_title(pid: int) -> dict[str, str]:
    """Read past the NULs with which Node pads a title, as for Pi. psutil takes them for the end."""
    import ctypes

    name = (ctypes.c_int * 3)(*_KERN_PROCARGS2, pid)
    buffer = ctypes.create_string_buffer(_MACOS_ARG_MAX)
    size = ctypes.c_size_t(len(buffer))
    if ctypes.CDLL(None).sysctl(name, len(name), buffer, ctypes.byref(size), None, ctypes.c_size_t(0)):
        return {}
    entries = (os.fsdecode(entry).partition("=") for entry in buffer.raw[: size.value].split(b"\0"))
    return {variable: value for variable, equals, value in entries if equals}


def open_files_of(process: psutil.Process) -> list[Path]:
    """Return a process's open files. On Windows psutil 7.2 can deadlock whoever asks, so a child does."""
    if not psutil.WINDOWS:
        return [Path(file.path) for file in process.open_files()]
    listing = output_of([sys.executable, "-I", "-c", _LIST_OPEN_FILES, str(process.pid)], _LISTING_TIMEOUT)
    return [Path(name) for name in json.loads(listing)]


def arguments_of(pid: int | None) -> list[str]:
    return _ask(pid, psutil.Process.cmdline) or []


def terminal_device_of(pid: int) -> str | None:
    """Return the path of the pseudo-terminal that a process runs in, or None if it has none.

    psutil lists the devices only once, and would miss every tab that was opened since.
    """
    try:
        if sys.platform == "linux":
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            device = int(fields[4])
            return f"/dev/pts/{os.minor(device)}" if os.major(device) == _PSEUDO_TERMINALS else None
        if sys.platform == "win32":
            return None
        name = output_of(["/bin/ps", "-o", "tty=", "-p", str(pid)], _PS_TIMEOUT).strip()
    except (UserError, OSError, IndexError, ValueError, OverflowError):
        return None
    return f"/dev/{name}" if name.startswith("tty") else None
