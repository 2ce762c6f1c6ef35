"""Folders that stop answering, as on a dead network: FUSE mounts that are never served. Linux only.

They exist in a mount namespace of their own, so the test itself can still write the files beneath them.
"""

import ctypes
import os
import subprocess
import sys

_DETACH = 2


class DeadMounts:
    """Needs `unshare` and `nsenter` on the world's PATH."""

    def __init__(self, world):
        is_root = os.geteuid() == 0
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        as_user = [] if is_root else ["--user", "--map-root-user"]
        self._holder = world.spawn("unshare", *as_user, "--mount", sys.executable, __file__, **pipes)
        assert self._holder.stdout.readline() == "ready\n"
        as_user = [] if is_root else ["--user", "--preserve-credentials"]
        # What to put before a command that should see them.
        self.enter = ["nsenter", f"--target={self._holder.pid}", *as_user, "--mount", f"--wd={world.home}"]

    def hang(self, folder):
        self._order("hang", folder)

    def mend(self, folder):
        self._order("mend", folder)

    def _order(self, verb, folder):
        print(verb, folder, file=self._holder.stdin, flush=True)
        assert self._holder.stdout.readline() == "done\n", "this needs /dev/fuse"


def _hold():
    libc = ctypes.CDLL(None, use_errno=True)
    devices = {}
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        verb, folder = line.rstrip(b"\n").split(b" ", 1)
        if verb == b"hang":
            devices[folder] = os.open("/dev/fuse", os.O_RDWR)
            options = b"fd=%d,rootmode=40000,user_id=0,group_id=0" % devices[folder]
            failed = libc.mount(b"dead", folder, b"fuse", 0, options)
        else:
            failed = libc.umount2(folder, _DETACH)
            os.close(devices.pop(folder))  # which ends the calls that wait on it
        assert not failed, os.strerror(ctypes.get_errno())
        print("done", flush=True)


if __name__ == "__main__":
    _hold()
