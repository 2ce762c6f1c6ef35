"""Stand-ins for what runs in a user's terminals."""

import contextlib
import json
import os
import subprocess
import sys
import threading

import psutil
import pytest

from tests.harness.system import BASE_PYTHON
from tests.harness.world import until

TWO_LOOKS = 4.5  # seconds, in which ringdeck looks at the terminals twice
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="these terminals do not exist on Windows")
can_pose = pytest.mark.skipif(
    sys.platform != "linux", reason="only on Linux does a process's title read as its command line"
)
_TERMINAL = """import json, os, pty, sys
sh, title, env = json.loads(sys.argv[1])
pid, _ = pty.fork()
if not pid:
    os.execve(sh, [title], os.environ | env)
print(pid, flush=True)
os.wait()
"""
_XDOTOOL = """case $1 in
  search) [ -e "$HOME/window-of-$3" ] && echo "$3" ;;
  get_desktop_for_window | getwindowname) echo 0 ;;
  windowactivate) echo "$2" > "$HOME/active-window" ;;
  getactivewindow) cat "$HOME/active-window" ;;
esac"""


def fake_xdotool(world):
    """Returns a function that lists the windows which it was asked to raise."""
    calls = world.recorder("xdotool", then=_XDOTOOL)
    return lambda: [int(call[1]) for call in calls() if call[0] == "windowactivate"]


def fake_zellij(world, version="0.44.1", shown="1 terminal_9 vim", moves=True):
    """Returns a function that lists the calls that were to move it."""
    world.write(world.home / "zellij-clients", f"CLIENT_ID ZELLIJ_PANE_ID RUNNING_COMMAND\n{shown}\n")
    move = 'printf "CLIENT_ID\\n1 terminal_$4 N/A\\n" > "$HOME/zellij-clients"' if moves else ""
    answers = f"""case $1$3 in
      --version) echo zellij {version} ;; *list-clients) cat "$HOME/zellij-clients" ;; *) {move} ;;
    esac"""
    calls = world.recorder("zellij", then=answers)
    return lambda: [call for call in calls() if "focus-pane-id" in call]


def pose_as(world, *command, env=None):
    """A sleeping process with that command line. It is one title, so no word may hold a space."""
    options = {"env": env, "stdin": subprocess.PIPE, "start_new_session": True}
    process = world.spawn(" ".join(command), executable=world.bin / "sh", **options)
    until(lambda: psutil.Process(process.pid).cmdline() == list(command))
    return process


@contextlib.contextmanager
def tmux_client(world, pane):
    """Yields the descriptor of the user's keyboard."""

    def drain():
        with contextlib.suppress(OSError):
            while os.read(keyboard, 65536):
                pass

    keyboard, tty = os.openpty()
    client = world.spawn("tmux", "attach", "-t", pane, preexec_fn=lambda: os.login_tty(tty))
    os.close(tty)
    threading.Thread(target=drain, daemon=True).start()
    until(lambda: world.call("tmux", "list-clients").stdout)
    yield keyboard
    client.kill()
    os.close(keyboard)


def pose_in_terminal(world, *command, env=None, terminal="xterm"):
    """The same on a device of its own, below a posing terminal. Returns its pid, and its window's id."""
    child = json.dumps([str(world.bin / "sh"), " ".join(command), {"DISPLAY": ":7"} | (env or {})])
    options = {"env": {"PYTHONHOME": sys.base_prefix}, "stdout": subprocess.PIPE, "start_new_session": True}
    host = world.spawn(terminal, "-c", _TERMINAL, child, executable=BASE_PYTHON, **options)
    world.write(world.home / f"window-of-{host.pid}", "")
    pid = int(host.stdout.readline())
    until(lambda: psutil.Process(pid).cmdline() == list(command))
    return pid, host.pid
