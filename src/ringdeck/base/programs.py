"""Running other programs, which may hang, flood or outlive us."""

import atexit
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import MB

_OUTPUT_LIMIT = 4 * MB
# Under a logon task there is no console, and Windows would flash one for each child.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def own_path() -> Path:
    """The `ringdeck` command by its full path, for files that run it without the user's PATH."""
    found = shutil.which(sys.argv[0]) if Path(sys.argv[0]).stem == "ringdeck" else None
    found = found or shutil.which("ringdeck", path=os.path.dirname(sys.executable))
    if found is None:
        raise Failure("cannot find the ringdeck command itself. Install it with `uv tool install .`.")
    return Path(os.path.abspath(found))


@contextlib.contextmanager
def started(
    command: Sequence[str], env: Mapping[str, str] | None = None, cwd: str | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A program with no terminal to prompt on, and both its outputs on one pipe. It ends with the block."""
    try:
        process = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
    except (OSError, ValueError) as error:
        raise Failure(f"cannot start {command[0]}: {reason(error)}") from None
    # A daemon thread's `finally` does not run at exit.
    atexit.register(stop := partial(kill, process))
    try:
        with process:
            try:
                yield process
            finally:
                stop()
    finally:
        atexit.unregister(stop)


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
    late = threading.Event()
    with started(command, env, cwd) as process:
        assert process.stdout

        def give_up() -> None:
            late.set()
            kill(process)

        timer = threading.Timer(timeout, give_up)
        timer.daemon = True
        timer.start()
        try:
            output = process.stdout.read(_OUTPUT_LIMIT)
            if len(output) == _OUTPUT_LIMIT:
                raise Failure(f"`{name}` printed more than {_OUTPUT_LIMIT // MB} MB")
            code = process.wait()
        finally:
            timer.cancel()
    text = output.decode(errors="replace")
    if late.is_set():
        raise Failure(f"`{name}` did not answer within {timeout:g} s")
    if code:
        last_words = text.strip().rpartition("\n")[2][:200]
        raise Failure(f"`{name}` exited with {code}" + (f" ({last_words})" if last_words else ""))
    return text
