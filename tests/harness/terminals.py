"""Stand-ins for what runs in a user's terminals."""

import contextlib
import os
import subprocess
import sys
import threading

import psutil
import pytest

from tests.harness.world import until

TWO_LOOKS = 4.5  # seconds, in which ringdeck looks at the terminals twice
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="these terminals do not exist on Windows")
can_pose = pytest.mark.skipif(
    sys.platform != "linux", reason="only on Linux does a process's title read as its command line"
)


def pose_as(world, *command, env=None):
    """A sleeping process with that command line. It is one title, so no word may hold a space."""
    process = world.spawn(" ".join(command), executable=world.bin / "sh", env=env, stdin=subprocess.PIPE)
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
