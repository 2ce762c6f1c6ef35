"""Running other programs, which may hang, flood or outlive us."""

import atexit
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import MB

_OUTPUT_LIMIT = 4 * MB
# Under a logon task there is no console, and Windows would flash one for each child.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_running: set[subprocess.Popen[bytes]] = set()


def own_path() -> Path:
    """The `ringdeck` command by its full path, for files that run it without the user's PATH."""
    found = shutil.which(sys.argv[0]) if Path(sys.argv[0]).stem == "ringdeck" else None
    found = found or shutil.which("ringdeck", path=os.path.dirname(sys.executable))
    if found is None:
        raise Failure("cannot find the ringdeck command itself. Install it with `uv tool install .`.")
    return Path(os.path.abspath(found))


@contextlib.contextmanager
def started(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    output: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    """A program with no terminal to prompt on, and its two outputs merged. It ends with the block."""
    try:
        process = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except (OSError, ValueError) as error:
        raise Failure(f"cannot start {command[0]}: {reason(error)}") from None
    _running.add(process)
    try:
        with process:
            try:
                yield process
            finally:
                kill(process)
    finally:
        _running.discard(process)


@atexit.register
def kill_all_started() -> None:
    """A daemon thread's `finally` does not run at exit."""
    for process in list(_running):
        kill(process)


def kill(process: subprocess.Popen[bytes]) -> None:
    """Ends a `started` program together with its children, which may hold its pipe open."""
    if process.returncode is None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def output_of(
    command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None, cwd: str | None = None
) -> str:
    """What a program prints. Raises Failure unless it succeeds in time."""
    name = " ".join([Path(command[0]).stem, *command[1:3]])
    deadline = time.monotonic() + timeout
    try:
        # A file, since a child that the program leaves behind could hold a pipe open for ever.
        with tempfile.TemporaryFile() as output, started(command, env, cwd, output.fileno()) as process:
            while True:
                code = process.poll()
                if os.fstat(output.fileno()).st_size > _OUTPUT_LIMIT:
                    raise Failure(f"`{name}` printed more than {_OUTPUT_LIMIT // MB} MB")
                if code is not None:
                    break
                if time.monotonic() > deadline:
                    raise Failure(f"`{name}` did not answer within {timeout:g} s")
                time.sleep(0.01)
            output.seek(0)
            text = output.read(_OUTPUT_LIMIT).decode(errors="replace")
    except OSError as error:
        raise Failure(f"cannot run `{name}`: {reason(error)}") from None
    if code:
        last_words = text.strip().rpartition("\n")[2][:200]
        raise Failure(f"`{name}` exited with {code}" + (f" ({last_words})" if last_words else ""))
    return text
