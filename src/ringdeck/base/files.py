"""Files that other programs write or read. No FIFO blocks a read, and nobody sees half of a write."""

import contextlib
import errno
import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable
from io import BufferedReader, FileIO
from pathlib import Path

import platformdirs

from ringdeck.base.errors import UserError, raise_if_out_of_files, reason

MB = 1024 * 1024
_BUFFER = 64 * 1024  # most lines of a transcript then take one read
# Windows refuses to replace a file while anyone has it open: our own reader, or a virus scanner.
_PAUSES_FOR_READERS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if sys.platform == "win32" else ()


def state_folder() -> Path:
    return platformdirs.user_state_path("ringdeck", appauthor=False)


def make_folder(folder: Path) -> None:
    """Make a folder to write into. The state folder is the user's alone, whoever has made it."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.resolve().is_relative_to(state_folder().resolve()):
        with contextlib.suppress(PermissionError):  # some file systems have no modes
            state_folder().chmod(state_folder().stat().st_mode & 0o700)


def open_regular(path: Path) -> BufferedReader:
    """Open a file for reading. A FIFO or a device is refused, since reading one can block for ever."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    try:
        file = FileIO(path, opener=lambda name, flags: os.open(name, flags | no_wait))
    except OSError as error:
        raise_if_out_of_files(error)
        if isinstance(error, PermissionError) and os.path.isdir(path):  # all that Windows says of a folder
            raise IsADirectoryError(errno.EISDIR, "Is a directory", str(path)) from error
        raise
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return BufferedReader(file, _BUFFER)


def read_small(path: Path, limit: int = MB) -> bytes:
    """Return a regular file's whole content, or raise OSError if it is larger than the limit."""
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > limit:
            size = f"{limit / MB:g} MB" if limit >= MB else f"{limit // 1024} KB"
            raise OSError(errno.EFBIG, f"Larger than the limit of {size}", str(path))
        return file.read()


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file so that readers see the old content or the new, never a part. A symlink stays one."""
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() or target.is_dir()):  # the system guards only a folder
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    make_folder(target.parent)
    handle, name = tempfile.mkstemp(".tmp", f".{target.name}.", target.parent)
    draft = Path(name)
    try:
        with open(handle, "wb") as file:
            file.write(content)
        draft.chmod(mode)
        despite_readers(lambda: os.replace(draft, target))
    finally:
        draft.unlink(missing_ok=True)


def write_or_explain(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Write a file atomically, or raise a UserError that says why it cannot be written."""
    try:
        write_atomically(path, content, mode)
    except OSError as error:
        raise UserError(f"cannot write {path}: {reason(error)}.") from error


def despite_readers(change: Callable[[], object]) -> None:
    """Replace or delete a file, and on Windows try again for a moment while it is refused."""
    for pause in _PAUSES_FOR_READERS:
        try:
            change()
            return
        except PermissionError:
            time.sleep(pause)
    change()
