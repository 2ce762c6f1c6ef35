"""Installs ringdeck outside the checkout, from a wheel and from git, and runs it there."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.harness.hooks import ask
from tests.harness.pixels import arc, has_arc
from tests.harness.plugin_app import FOLDER_NAME, MK2, PluginApp
from tests.harness.world import REPOSITORY, World, until

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]


def build_wheel(folder):
    subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "-w", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


def hold_and_press(app, session_key, answer_key):
    """One try at answering. It is lost if the request has not come yet, or the view is too new."""
    app.down(session_key)
    time.sleep(1.5)
    app.up(session_key)
    time.sleep(1)
    app.press(answer_key)
    time.sleep(1)


def check_plugin_and_hook(world, session, ringdeck):
    """Each through what its `install` wrote: a launcher, and a line in Claude Code's settings."""
    world.call(ringdeck, "plugin", "install", "--into", world.home).check_returncode()
    world.call(ringdeck, "answer", "install").check_returncode()
    settings = json.loads((world.claude_dir / "settings.json").read_bytes())
    line = settings["hooks"]["PermissionRequest"][0]["hooks"][0]["command"]
    assert str(ringdeck) in line
    with PluginApp(world.home / FOLDER_NAME, world.home, [MK2]) as app:
        keys = app.fill(MK2, 15)
        app.wait_for(lambda: keys[0].image and arc(keys[0].image)[0] == "green")
        assert str(ringdeck) in psutil.Process(app.process.pid).cmdline()
        until(lambda: "a ringdeck listens" in world.call(ringdeck, "doctor").stdout)
        hook = ask(session, command=("sh", "-c", line))
        app.wait_for(lambda: hold_and_press(app, keys[0], keys[-1]) or hook.process.poll() is not None)
        assert hook.decision() == {"behavior": "allow"}
        assert app.quit() == 0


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
        session = world.add("api", 138_000)
        deck = world.plug()
        run = world.spawn(ringdeck, "run", stderr=subprocess.DEVNULL)
        until(lambda: has_arc(deck, 0, "green", 35))
        run.terminate()
        run.wait()
        check_plugin_and_hook(world, session, ringdeck)
    print(f"ok {Path(source).name}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        check(str(build_wheel(Path(folder))), Path(folder, "from-wheel"))
        check(f"git+{REPOSITORY.as_uri()}", Path(folder, "from-git"))
