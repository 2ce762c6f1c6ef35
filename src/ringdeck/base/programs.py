"""Other programs, which may hang, flood or outlive ringdeck. Each is ended with its children."""

import atexit
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ringdeck.base.errors import UserError, reason
from ringdeck.base.files import MB

_OUTPUT_LIMIT = 4 * MB
# Under a logon task there is no console, and Windows would flash one for each child.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_START_WITHIN = 2.0  # a program on a dead mount never starts
_starts: set[threading.Event] = set()  # under way; each is set when it is over
_running: set[subprocess.Popen[bytes]] = set()
_ending = threading.Event()

_ON_WINDOWS = sys.platform == "win32"
_BATCH_FILES = (".bat", ".cmd")
_STARTABLE = (".com", ".exe", *_BATCH_FILES)  # PATHEXT also lists scripts, which only a shell can open
# cmd reads a batch file's arguments as code, and no quoting holds for all of these.
_CMD_SYNTAX = re.compile(r'["%!^&|<>\r\n]')


def find_program(name: str, path: str | None = None) -> str | None:
    """Return a program's full path. A bare name is never taken from the current folder, such as a clone.

    `shutil.which` and Windows itself both look there first, and so does an empty entry in PATH.
    """
    if os.path.dirname(name):
        places = [os.path.abspath(name)]
    else:
        entries = (os.environ.get("PATH", os.defpath) if path is None else path).split(os.pathsep)
        folders = [entry.strip('"') for entry in entries]
        places = [os.path.join(folder, name) for folder in folders if os.path.isabs(folder)]
    files = (place + ending for place in places for ending in _file_extensions_to_try(name))
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)


def _file_extensions_to_try(name: str) -> Sequence[str]:
    if not _ON_WINDOWS or name.lower().endswith(_STARTABLE):
        return [""]
    listed = os.environ.get("PATHEXT", "").lower().split(";")
    return [ending for ending in listed if ending in _STARTABLE] or _STARTABLE


def resolved(
    command: Sequence[str], env: Mapping[str, str] | None = None, cwd: str | None = None
) -> list[str]:
    """Return a command with its program's full path, or raise UserError unless each argument stays text."""
    name, *arguments = command
    is_path = bool(os.path.dirname(name))
    wanted = os.path.join(cwd or "", name) if is_path else name
    program = find_program(wanted, env.get("PATH") if env else None)
    if program is None:
        cause = "there is no such program" if is_path else "it is not on PATH"
        raise UserError(f"cannot start {name}: {cause}")
    is_batch_file = _ON_WINDOWS and program.lower().endswith(_BATCH_FILES)
    if is_batch_file and (syntax := _CMD_SYNTAX.search(" ".join([program, *arguments]))):
        raise UserError(
            f"cannot start {program}: cmd would read the {syntax[0]!r} in its command line as code. "
            "Use the program's .exe instead"
        )
    return [program, *arguments]


def own_path() -> Path:
    """Return the full path of the `ringdeck` command, for files that run it without the user's PATH."""
    found = find_program(sys.argv[0]) if Path(sys.argv[0]).stem == "ringdeck" else None
    found = found or find_program("ringdeck", os.path.dirname(sys.executable))
    if found is None:
        raise UserError("cannot find the ringdeck command itself. Install it with `uv tool install`.")
    return Path(found)


def refuse_private_app_data() -> None:
    """Raise UserError under the Microsoft Store's Python, whose AppData no other program sees."""
    if "WindowsApps" in Path(sys.base_prefix).parts:
        raise UserError(
            "the Microsoft Store's Python keeps what it writes to AppData to itself. "
            "Install ringdeck with `uv tool install --reinstall --managed-python .`, and try again."
        )


@contextlib.contextmanager
def started(
    command: Sequence[str],
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    output: int = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a program for the length of a block, with no terminal to ask on and its two outputs merged."""
    if _ON_WINDOWS:
        # A batch file would look in the current folder for what it runs, as npm's do for `node`.
        env = {**(os.environ if env is None else env), "NoDefaultCurrentDirectoryInExePath": "1"}
    start = threading.Event()
    _starts.add(start)
    try:
        if _ending.is_set():
            raise UserError(f"cannot start {command[0]}: ringdeck is ending")
        process = subprocess.Popen(
            resolved(command, env, cwd),
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            creationflags=NO_WINDOW,
        )
        _running.add(process)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot start {command[0]}: {reason(error)}") from error
    finally:
        _starts.discard(start)
        start.set()
    try:
        with process:
            try:
                yield process
            finally:
                kill(process)
    finally:
        _running.discard(process)


def start_and_leave(
    command: Sequence[str], wait: float, has_console: bool = False, **options: Any
) -> subprocess.Popen[bytes] | None:
    """Start a program that may stay open, and return it if it outlasts the wait. A failure raises."""
    # No pipes, which a desktop window of its own would hold. A new console brings its own three streams.
    streams = None if has_console else subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            resolved(command),
            stdin=streams,
            stdout=streams,
            stderr=streams,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_CONSOLE", 0) if has_console else NO_WINDOW,
            **options,
        )
        code = process.wait(wait)
    except subprocess.TimeoutExpired:
        return process
    except (OSError, ValueError) as error:
        raise UserError(f"cannot start {command[0]}: {reason(error)}") from error
    if code:
        raise UserError(f"{command[0]} exited with {code}")
    return None


@atexit.register
def kill_all_started() -> None:
    """Kill every program that still runs, and start no more. A daemon thread's `finally` never runs."""
    _ending.set()
    deadline = time.monotonic() + _START_WITHIN
    for start in list(_starts):
        start.wait(deadline - time.monotonic())
    for process in list(_running):
        kill(process)


def kill(process: subprocess.Popen[bytes]) -> None:
    """End a `started` program together with all that it has started, which may hold its pipe open."""
    if process.returncode is not None:
        return
    import psutil  # most programs end by themselves, and short commands are spared the import

    try:
        descendants = psutil.Process(process.pid).children(recursive=True)
    except (psutil.Error, OSError):
        descendants = []
    with contextlib.suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)  # its group also holds those whose parent has ended
    for descendant in descendants:
        with contextlib.suppress(psutil.Error, OSError):
            descendant.kill()


def output_of(
    command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None, cwd: str | None = None
) -> str:
    """Return what a program prints, or raise UserError unless it succeeds in time."""
    code, text = exit_code_and_output_of(command, timeout, env, cwd)
    if code:
        last_words = text.strip().rpartition("\n")[2][:200]
        said = f" ({last_words})" if last_words else ""
        raise UserError(f"`{_command_name_for_errors(command)}` exited with {code}{said}")
    return text


def exit_code_and_output_of(
    command: Sequence[str], timeout: float, env: Mapping[str, str] | None = None, cwd: str | None = None
) -> tuple[int, str]:
    """Run a program to its end, and raise UserError if it cannot start, takes too long or prints too much."""
    name = _command_name_for_errors(command)
    deadline = time.monotonic() + timeout
    try:
        # A file, since a child that the program leaves behind could hold a pipe open for ever.
        with tempfile.TemporaryFile() as output, started(command, env, cwd, output.fileno()) as process:
            while True:
                code = process.poll()
                if os.fstat(output.fileno()).st_size > _OUTPUT_LIMIT:
                    raise UserError(f"`{name}` printed more than {_OUTPUT_LIMIT // MB} MB")
                if code is not None:
                    break
                if time.monotonic() > deadline:
                    raise UserError(f"`{name}` did not answer within {timeout:g} s")
                time.sleep(0.01)
            output.seek(0)
            return code, output.read(_OUTPUT_LIMIT).decode(errors="replace")
    except OSError as error:
        raise UserError(f"cannot run `{name}`: {reason(error)}") from error


def _command_name_for_errors(command: Sequence[str]) -> str:
    return " ".join([Path(command[0]).stem, *command[1:3]])
