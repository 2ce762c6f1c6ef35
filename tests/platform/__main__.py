"""Tries the wheel on Windows Python under Wine, and on a real Linux kernel under QEMU.

python -m tests.platform [wine | kernel]
python -m tests.platform wine PYTEST-ARGUMENTS...    # only those tests
python -m tests.platform wine --checks               # only the checks beside Claude Code
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock, Timeout

from tests.packaging import build_wheel
from tests.platform import kernel, wine
from tests.platform.supplies import CACHE

RIGS = {"wine": wine.run, "kernel": kernel.run}


def main(chosen=None, *arguments):
    if chosen not in (None, *RIGS):
        return __doc__
    if sys.platform != "linux" or os.geteuid():
        return "The rigs need Debian on amd64, and root."
    try:
        # A second run would join the first one's Wine server, and lose it when the first ends.
        with FileLock(CACHE / "lock", timeout=0):
            return run([chosen] if chosen else RIGS, arguments)
    except Timeout:
        return f"Another run is using {CACHE}."


def run(names, arguments):
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(Path(folder))
        for name in names:
            start = time.monotonic()
            passed = RIGS[name](wheel, *arguments)
            print(
                f"{name}: {'passed' if passed else 'FAILED'} in {time.monotonic() - start:.0f} s", flush=True
            )
            failed |= not passed
    return int(failed)


sys.exit(main(*sys.argv[1:]))
