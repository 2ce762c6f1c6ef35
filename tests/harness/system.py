"""What a test's world does differently on each operating system.

Stand-in programs are shell scripts everywhere. On Windows each is an .exe that hands its script to the `sh`
of Git for Windows.
"""

import functools
import io
import os
import re
import shutil
import sys
import time
import zipfile
from importlib import metadata
from pathlib import Path

import psutil

from ringdeck.base.programs import find_program

WINDOWS = sys.platform == "win32"
BASE_PYTHON = sys._base_executable  # on Windows an environment's python.exe only starts this one
# Keeps its arguments on its command line, and waits on its stdin. macOS hides the environment of its own sh.
SLEEPER = ("sh", "-c", "read line") if sys.platform == "linux" else (BASE_PYTHON, "-ISc", "open(0).read()")
_INHERITED = dict(os.environ)
_STAND_IN = """import os, shlex, subprocess, sys
script = open(os.path.splitext(sys.argv[0])[0] + ".sh", encoding="utf-8").read()
os.environ["STAND_IN"] = f"set -- {{shlex.join(sys.argv[1:])}}\\n{{script}}"
os.environ["PATH"] += ";" + os.path.dirname({sh!a})
sys.exit(subprocess.call([{sh!a}, "-c", 'eval "$STAND_IN"'], stdin=0, stdout=1, stderr=2))
"""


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
    for name in ("sh", "cat", "sleep", "env"):
        put_program(bin_folder, name, f'exec /usr/bin/{name} "$@"')
    (home / "temp").mkdir()
    needed = ("COMSPEC", "PATHEXT", "SYSTEMDRIVE", "SYSTEMROOT", "USERNAME", "WINDIR")
    folders = {
        "USERPROFILE": home,
        "APPDATA": home / "config",
        "LOCALAPPDATA": home / "state",
        "TEMP": home / "temp",
        "TMP": home / "temp",
        # platformdirs asks Windows for the folders, and heeds only these.
        "WIN_PD_OVERRIDE_APPDATA": home / "config",
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": home / "state",
    }
    return {name: _INHERITED[name] for name in needed} | {name: str(path) for name, path in folders.items()}


def put_program(bin_folder, name, script):
    if WINDOWS:
        paths_in_home = re.escape(str(bin_folder.parent)) + r"(\\[\w.-]+)*"
        script = re.sub(paths_in_home, lambda path: path[0].replace("\\", "/"), script)
    draft = bin_folder / f"{name}.new"
    draft.write_bytes(f"#!/bin/sh\n{script}\n".encode())
    draft.chmod(0o755)
    replace(draft, bin_folder / (f"{name}.sh" if WINDOWS else name))
    program = _program_path(bin_folder, name)
    if not program.exists():
        program.write_bytes(_stand_in_exe())
    patiently(program.touch)
    return program


def remove_program(bin_folder, name):
    patiently(_program_path(bin_folder, name).unlink)


def _program_path(bin_folder, name):
    return bin_folder / (f"{name}.exe" if WINDOWS else name)


@functools.cache
def _stand_in_exe():
    """Made as pip makes a command: a launcher, a line that names a Python, and a zip of what it runs."""
    launcher = metadata.distribution("distlib").locate_file("distlib/t64.exe").read_bytes()
    program = io.BytesIO()
    with zipfile.ZipFile(program, "w") as archive:
        archive.writestr("__main__.py", _STAND_IN.format(sh=str(git_sh())))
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
