"""Installs ringdeck outside the checkout, from a wheel, from git and over a release, and runs it there."""

import contextlib
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.harness.homes import contents_of
from tests.harness.pixels import arc, has_arc
from tests.harness.plugin_app import FOLDER_NAME, MK2, PluginApp
from tests.harness.releases import install_release, pip_install
from tests.harness.world import REPOSITORY, World, until

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
LAST_RELEASE = "03d0002"


def build_wheel(folder):
    subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "-w", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


def check_plugin(world, ringdeck):
    """Through the launcher that its install wrote."""
    with PluginApp(world.home / ".config/opendeck/plugins" / FOLDER_NAME, world.home, [MK2]) as app:
        [key] = app.fill(MK2, 1)
        app.wait_for(lambda: key.image and arc(key.image)[0] == "green")
        assert str(ringdeck) in psutil.Process(app.process.pid).cmdline()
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
    if sys.platform == "linux":  # the service is started from its systemd unit
        for has_app in (False, True):
            check_new_user(ringdeck, has_app)
    print(f"ok {Path(source).name}")


def new_home():
    """A user with a status line of their own, and none of the variables that move folders."""
    world = World()
    del world.env["XDG_CONFIG_HOME"], world.env["XDG_STATE_HOME"]
    world.state = world.home / ".local/state/ringdeck"
    world.program("systemctl", "")
    world.write(world.claude_dir / "settings.json", '{"statusLine":{"type":"command","command":"echo mine"}}')
    return contextlib.closing(world)


def check_new_user(ringdeck, has_app):
    """`setup` leads to rings, and `uninstall --purge` to the home folder as it was."""
    with new_home() as world:
        if has_app:
            (world.home / ".config/opendeck").mkdir(parents=True)
        session = world.add("api", 138_000)
        before = contents_of(world.home)
        world.call(ringdeck, "setup", "--yes", "--with", "statusline", "answer", "control").check_returncode()
        if has_app:
            check_plugin(world, ringdeck)
        else:
            check_service(world)
        check_status_line(world, session)
        world.call(ringdeck, "uninstall", "--yes", "--purge").check_returncode()
        changed = contents_of(world.home).items() ^ before.items()
        assert not changed, changed


def check_service(world, then=lambda deck: None):
    """Starts the unit's command as systemd would, and waits for its ring."""
    unit = (world.home / ".config/systemd/user/ringdeck.service").read_text()
    deck = world.decks[0] if world.decks else world.plug()
    deck.keys.clear()
    run = world.spawn(
        *shlex.split(unit.partition("ExecStart=:")[2].splitlines()[0]), stderr=subprocess.DEVNULL
    )
    until(lambda: any(has_arc(deck, key, "green", 35) for key in range(3)))
    then(deck)
    run.terminate()
    run.wait()


def check_status_line(world, session):
    line = json.loads((world.claude_dir / "settings.json").read_bytes())["statusLine"]["command"]
    limits = {"rate_limits": {"five_hour": {"used_percentage": 42, "resets_at": int(time.time()) + 9000}}}
    payload = json.dumps(json.loads(session.payload(138_000, 35)) | limits)
    assert world.call("sh", "-c", line, input=payload).stdout == "mine\n"
    until(lambda: list(world.state.glob("snapshots/*.json")) and (world.state / "usage.json").exists())


def check_upgrade(wheel, venv):
    """A home that the last release set up and used, with every part, opens whole and uninstalls clean."""
    ringdeck = install_release(LAST_RELEASE, venv)

    def says(*arguments):
        done = world.call(ringdeck, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def see_the_session(deck):
        deck.press(0)
        until(lambda: json.loads(says("status", "--json"))["sessions"][0]["seen"])

    with new_home() as world:
        for folder in (".config/opendeck", ".pi/agent"):
            (world.home / folder).mkdir(parents=True)
        world.write(world.home / ".config/opencode/tui.json", '{"theme":   "dark"}')
        session = world.add("api", 138_000, status="waiting", waitingFor="permission prompt")
        before = contents_of(world.home)
        says("setup", "--yes", "--with", "plugin", "service", "answer", "control")
        check_status_line(world, session)
        check_service(world, then=see_the_session)
        check_plugin(world, ringdeck)
        then = json.loads(says("status", "--json"))

        pip_install(venv, "--force-reinstall", "--no-deps", wheel)  # its version may be the release's
        pip_install(venv, wheel)
        now = json.loads(says("status", "--json"))
        for name in ("sessions", "usage"):
            assert then[name][0].items() <= now[name][0].items(), (then[name], now[name])
        assert (now["sessions"][0]["window_source"], now["problems"]) == ("statusline", [])
        assert says("doctor").count("until you renew it") == 2
        for _ in ("as the release installed them", "as setup has updated them"):
            shutil.rmtree(world.state / "snapshots")
            check_status_line(world, session)
            check_service(world)
            check_plugin(world, ringdeck)
            says("setup", "--yes")
        consents = json.loads((world.claude_dir / "skills/ringdeck/consents.json").read_bytes())
        assert (consents["answer"], consents["control"]) == (True, True)
        assert "hooks" not in json.loads((world.claude_dir / "settings.json").read_bytes())
        assert says("setup", "--dry-run").count("Update it?") == 1, "only the service is always due"

        said = says("uninstall", "--yes", "--purge")
        assert "yours" not in said, said
        changed = contents_of(world.home).items() ^ before.items()
        assert not changed, changed
    print(f"ok upgrade from {LAST_RELEASE}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(Path(folder))
        check(str(wheel), Path(folder, "from-wheel"))
        check(f"git+{REPOSITORY.as_uri()}", Path(folder, "from-git"))
        if sys.platform == "linux":  # the service is started from its systemd unit
            check_upgrade(wheel, Path(folder, LAST_RELEASE))
