"""Installs ringdeck outside the checkout, from a wheel and from git, and runs it there."""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness.pixels import has_arc
from tests.harness.world import REPOSITORY, World, until

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]


def check(source, venv):
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/python", *PIP, "install", source], check=True, cwd=venv)
    ringdeck = venv / "bin/ringdeck"
    with contextlib.closing(World()) as world:
        for command in ("--version", "preview --demo", "config init", "config check"):
            done = world.call(ringdeck, *command.split())
            assert done.returncode == 0, done.stderr
        assert (world.home / "ringdeck.png").stat().st_size > 10_000
        # Without the stand-in, this loads the real hidapi wheel. It only lists devices.
        listing = "from ringdeck.surfaces.hid.transport import plugged_decks; plugged_decks()"
        world.call(venv / "bin/python", "-c", listing, env={"PYTHONPATH": ""}).check_returncode()
        world.add("api", 138_000)
        deck = world.plug()
        world.spawn(ringdeck, "run", stderr=subprocess.DEVNULL)
        until(lambda: has_arc(deck, 0, "green", 35))
    print(f"ok {Path(source).name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "-w", folder, REPOSITORY], check=True)
        check(str(next(Path(folder).glob("*.whl"))), Path(folder, "from-wheel"))
        check(f"git+{REPOSITORY.as_uri()}", Path(folder, "from-git"))
