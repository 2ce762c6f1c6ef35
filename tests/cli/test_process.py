import platform
import sys

import pytest

THREADS_THAT_ALLOCATE = """
import ctypes, threading
from ringdeck.cli.process import long_running

def allocate():
    held = bytearray(10_000)
    together.wait()

with long_running(log_file=None):
    together = threading.Barrier(5)
    for _ in range(4):
        threading.Thread(target=allocate).start()
    together.wait()
    ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc gives each thread a heap")
def test_all_threads_share_one_heap(world):
    run = world.call(sys.executable, "-c", THREADS_THAT_ALLOCATE, check=True)
    assert run.stderr.count("Arena ") == 1
