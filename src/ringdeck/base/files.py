"""Reading files that others write, and writing files that others read."""

import errno
import os
import stat
from io import BufferedReader
from pathlib import Path

import platformdirs

MB = 1024 * 1024


def state_folder() -> Path:
    return platformdirs.user_state_path("ringdeck", appauthor=False)


def open_regular(path: Path) -> BufferedReader:
    """Opens a file for reading. A FIFO or a device is refused, since reading one can block for ever."""
    no_wait = getattr(os, "O_NONBLOCK", 0)
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | no_wait))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    return file


def read_small(path: Path) -> bytes:
    with open_regular(path) as file:
        if os.fstat(file.fileno()).st_size > MB:
            raise OSError(errno.EFBIG, "Larger than the limit of 1 MB", str(path))
        return file.read()


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Readers see the old content or the new, never a part. A symlink stays one."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        draft.touch(mode=0o600)
        draft.write_bytes(content)
        draft.chmod(mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
