"""Stand-ins for what runs in a user's terminals."""

import subprocess
import sys

import psutil
import pytest

from tests.harness.world import until

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="these terminals do not exist on Windows")
can_pose = pytest.mark.skipif(
    sys.platform != "linux", reason="only on Linux does a process's title read as its command line"
)


def pose_as(world, *command, env=None):
    """A sleeping process with that command line. It is one title, so no word may hold a space."""
    process = world.spawn(" ".join(command), executable=world.bin / "sh", env=env, stdin=subprocess.PIPE)
    until(lambda: psutil.Process(process.pid).cmdline() == list(command))
    return process
