"""Runs the scripts' own tests, which lie beside this file, under Node."""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

import pytest

NODE = shutil.which("node")  # found before a world replaces the environment


@pytest.mark.skipif(not NODE or sys.platform == "win32", reason="needs Node, and a Unix shell")
@pytest.mark.parametrize("tests", sorted(Path(__file__).parent.glob("*.test.js")), ids=lambda path: path.name)
def test_under_node(world, tests):
    folder = shutil.copytree(files("ringdeck.link") / "scripts", world.home / "scripts")
    world.write(folder / "package.json", {"type": "module"})
    done = world.call(NODE, shutil.copy(tests, folder))
    assert done.returncode == 0, done.stdout + done.stderr
