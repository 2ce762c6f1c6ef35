"""What a test's world does differently on each operating system.

Stand-in programs are shell scripts everywhere. On Windows each is an .exe that hands its script to the `sh`
of Git for Windows.
"""

import ctypes
import functools
import io
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from importlib import metadata
from pathlib import Path

import psutil

from ringdeck.base.programs import find_program

WINDOWS = sys.platform == "win32"
WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
# So that no test asks this machine about its lock. A session bus is only ever found through variables.
NO_BUSES = {"DBUS_SYSTEM_BUS_ADDRESS": "unix:path=/nonexistent"}
BASE_PYTHON = sys._base_executable  # on Windows an environment's python.exe only starts this one
# Keeps its arguments on its command line, and waits on its stdin. macOS hides the environment of its own sh.
SLEEPER = ("sh", "-c", "read line") if sys.platform == "linux" else (BASE_PYTHON, "-ISc", "open(0).read()")
# On Windows a press would raise the console that a session shared with the tests.
NO_CONSOLE = getattr(subprocess, "DETACHED_PROCESS", 0)
_INHERITED = dict(os.environ)
# Under Wine, that sh greets with a warning on stderr, and often cannot fork. So there, as on any Windows, a
# script's two outputs are merged, and the commonest tools are functions.
_PRELUDE = """exec 2>&1
cat() {
  if [ $# = 1 ]; then cat < "$1"; else IFS= read -rd "" text; printf %s "$text"; fi
}
sleep() { read -t "$1" < /dev/ptmx || :; }
"""
_RUN_SCRIPT = """import os, shlex, subprocess, sys
script = open(os.path.splitext(sys.argv[0])[0] + ".sh", encoding="utf-8").read()
os.environ["STAND_IN"] = f"set -- {{shlex.join(sys.argv[1:])}}\\n{{script}}"
sys.exit(subprocess.call([{sh!a}, "-c", 'eval "$STAND_IN"'], stdin=0, stdout=1, stderr=subprocess.DEVNULL))
"""
_TOOLS = {
    "cat": "import sys\nfor file in sys.argv[1:] or [0]: sys.stdout.buffer.write(open(file, 'rb').read())",
    "env": """import os, shutil, subprocess, sys
while "=" in sys.argv[1]:
    os.environ.update([sys.argv.pop(1).split("=", 1)])
sys.exit(subprocess.call(sys.argv[1:], executable=shutil.which(sys.argv[1])))""",
    "sleep": "import sys, time; time.sleep(float(sys.argv[1]))",
}


def script_in(environment, name):
    return Path(environment, f"Scripts/{name}.exe" if WINDOWS else f"bin/{name}")


def scratch_folder():
    """Short, for the sake of socket paths, and neither under the real home nor in need of quoting."""
    folder = Path(_INHERITED["SYSTEMDRIVE"] + "/Temp" if WINDOWS else "/tmp")
    folder.mkdir(exist_ok=True)
    return folder


def furnish(home, bin_folder):
    """Gives a world its few tools. Returns the further variables that keep programs inside `home`."""
    if not WINDOWS:
        for name in ("sh", "cat", "sleep", "env"):
            (bin_folder / name).symlink_to(shutil.which(name, path=_INHERITED["PATH"]))
        return {}
    for name, code in _TOOLS.items():
        _program_path(bin_folder, name).write_bytes(_exe_that_runs(code))
    put_program(bin_folder, "sh", '[ "$1" = -l ] && shift; line=$2; set -- "${@:4}"; eval "$line"')
    needed = ("COMSPEC", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "USERNAME", "WINDIR")
    if WINE:
        needed += ("WINEUSERNAME",)  # without which it cannot name the user
    folders = {
        "USERPROFILE": home,
        "SHELL": _program_path(bin_folder, "sh"),
        "APPDATA": home / "config",
        "LOCALAPPDATA": home / "state",
        # It must outlast this world: all of Git's shells share the first one's as their /tmp.
        "TEMP": scratch_folder(),
        "TMP": scratch_folder(),
        # platformdirs asks Windows for the folders, and heeds only these.
        "WIN_PD_OVERRIDE_APPDATA": home / "config",
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": home / "state",
    }
    inherited = {name: _INHERITED[name] for name in needed}
    return inherited | {name: str(path) for name, path in folders.items()}


def put_program(bin_folder, name, script):
    if WINDOWS:
        paths_in_home = re.escape(str(bin_folder.parent)) + r"(\\[\w.-]+)*"
        script = _PRELUDE + re.sub(paths_in_home, lambda path: path[0].replace("\\", "/"), script)
    draft = bin_folder / f"{name}.new"
    draft.write_bytes(f"#!/bin/sh\n{script}\n".encode())
    draft.chmod(0o755)
    replace(draft, bin_folder / (f"{name}.sh" if WINDOWS else name))
    program = _program_path(bin_folder, name)
    if not program.exists():
        program.write_bytes(_exe_that_runs(_RUN_SCRIPT.format(sh=str(git_sh()))))
    patiently(program.touch)
    return program


def remove_program(bin_folder, name):
    for program in (_program_path(bin_folder, name), bin_folder / f"{name}.cmd"):
        patiently(functools.partial(program.unlink, missing_ok=True))


def _program_path(bin_folder, name):
    return bin_folder / (f"{name}.exe" if WINDOWS else name)


@functools.cache
def _exe_that_runs(code):
    """Made as pip makes a command: a launcher, a line that names a Python, and a zip of what it runs."""
    launcher = metadata.distribution("distlib").locate_file("distlib/t64.exe").read_bytes()
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w") as archive:
        archive.writestr("__main__.py", code)
    return launcher + f'#!"{BASE_PYTHON}" -IS\n'.encode() + program.getvalue()


@functools.cache
def git_sh():
    found = [find_program(name, _INHERITED["PATH"]) for name in ("git", "sh")]
    places = (folder / "usr/bin/sh.exe" for program in found if program for folder in Path(program).parents)
    sh = next((place for place in places if place.exists()), None)
    assert sh, "on Windows the tests need Git for Windows on PATH, for its sh"
    return sh


def startable(command, env):
    """Windows would look a program up on our PATH, and not on the one that it is given."""
    program = find_program(str(command[0]), env["PATH"]) if WINDOWS else None
    return [program or command[0], *command[1:]]


def behind_launcher(pid):
    """On Windows a command is a chain of launchers, each with one child, down to the real Python."""
    process = psutil.Process(pid)
    while WINDOWS and not os.path.samefile(os.path.dirname(process.exe()), os.path.dirname(BASE_PYTHON)):
        [process] = [child for child in process.children() if child.name().startswith("python")]
    return process.pid


def proc_start(pid):
    """A process's start, in the form that Claude Code registers on this system."""
    if sys.platform == "linux":
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    started = psutil.Process(pid).create_time()
    seconds_from_1601_to_1970 = 11_644_473_600
    if WINDOWS:
        return str(round((started + seconds_from_1601_to_1970) * 1e7))
    return time.asctime(time.gmtime(started))


def replace(draft, target):
    patiently(lambda: draft.replace(target))


def patiently(change):
    """Windows refuses to replace or delete a file for as long as someone is reading it."""
    deadline = time.monotonic() + (30 if WINDOWS else 0)
    while True:
        try:
            return change()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
