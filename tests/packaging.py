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

from ringdeck.install.launch import read_launch
from tests.harness.homes import contents_of
from tests.harness.hooks import ask
from tests.harness.pixels import arc, has_arc, hue_of
from tests.harness.plugin_app import FOLDER_NAME, MK2, PluginApp
from tests.harness.records import tool_call
from tests.harness.releases import install_release, pip_install
from tests.harness.world import REPOSITORY, RINGDECK, World, until

PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]
RELEASE_0_1 = "57900d4"
RELEASE_0_2 = "969b705"
# As a .pth file, this makes each Python of an environment note its arguments and the modules that it imports.
NOTE_IMPORTS = (
    "import os, sys; sys.addaudithook(lambda event, on, write=os.write, sys=sys,"
    " log=os.open({log!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT):"
    " event == 'import' and write(log, (' '.join([on[0], *sys.argv[1:]]) + chr(10)).encode()))"
)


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


def install_plugin_and_hook(world, ringdeck):
    world.call(ringdeck, "plugin", "install", "--into", world.home).check_returncode()
    world.call(ringdeck, "answer", "install").check_returncode()


def check_plugin_and_hook(world, session, ringdeck, plugins=""):
    """Each through what its `install` wrote: a launcher, and a line in Claude Code's settings."""
    settings = json.loads((world.claude_dir / "settings.json").read_bytes())
    line = settings["hooks"]["PermissionRequest"][0]["hooks"][0]["command"]
    assert str(ringdeck) in line
    with PluginApp(world.home / plugins / FOLDER_NAME, world.home, [MK2]) as app:
        keys = app.fill(MK2, 15)
        app.wait_for(lambda: keys[0].image and arc(keys[0].image)[0] == "green")
        assert str(ringdeck) in psutil.Process(app.process.pid).cmdline()
        until(lambda: "a ringdeck listens" in world.call(ringdeck, "doctor", "--all").stdout)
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
        world.call(ringdeck, "setup", "--yes", "--with", "answer", "control").check_returncode()
        if has_app:
            check_plugin_and_hook(world, session, ringdeck, ".config/opendeck/plugins")
        else:
            check_service(world)
        check_status_line(world, session)
        world.call(ringdeck, "uninstall", "--yes", "--purge").check_returncode()
        changed = contents_of(world.home).items() ^ before.items()
        assert not changed, changed


def check_setup_after(release, released):
    """`setup` takes over each part that the release has installed, with its settings."""
    with new_home() as world:
        session = world.add("api", 138_000)
        before = contents_of(world.home)
        config = world.write(world.home / "mine.toml", "brightness = 35")
        commands = [("statusline", "install"), ("service", "install")]
        if release != RELEASE_0_1:
            commands += [("answer", "install"), ("plugin", "install", "--into", world.home)]
        for command in commands:
            world.call(released, *command, "--config", config).check_returncode()
        saved = world.call(released, "statusline", input=session.payload(138_000, 23))
        saved.check_returncode()

        world.ringdeck("setup", "--yes")
        files = [content for content, _ in filter(None, contents_of(world.home).values())]
        assert not any(bytes(released) in content for content in files)
        assert world.status()["sessions"][0]["pct_used"] == 23, "what the release saved still counts"
        assert world.ringdeck("setup", "--dry-run").stdout.count("is in place") == len(commands)
        assert check_service(world, percent=23) == 35, "the service has kept its config"
        shutil.rmtree(world.state / "snapshots")
        check_status_line(world, session)
        if release != RELEASE_0_1:
            assert read_launch(world.home / FOLDER_NAME / "launch.json").config == str(config)
            check_plugin_and_hook(world, session, RINGDECK)

        world.ringdeck("uninstall", "--yes", "--purge")
        files_left = {name: found for name, found in contents_of(world.home).items() if found}
        assert files_left == {name: found for name, found in before.items() if found}
    print(f"ok setup after {release}")


def check_service(world, percent=35):
    """Starts the unit's command as systemd would. Returns the deck's brightness."""
    [unit] = [file.read_text() for file in world.home.glob("*config/systemd/user/ringdeck.service")]
    deck = world.plug()
    run = world.spawn(
        *shlex.split(unit.partition("ExecStart=:")[2].splitlines()[0]), stderr=subprocess.DEVNULL
    )
    until(lambda: has_arc(deck, 0, "green", percent))
    brightness = until(lambda: deck.brightness)
    run.terminate()
    run.wait()
    return brightness


def check_status_line(world, session):
    line = json.loads((world.claude_dir / "settings.json").read_bytes())["statusLine"]["command"]
    assert world.call("sh", "-c", line, input=session.payload(138_000, 35)).stdout == "mine\n"
    until(lambda: list(world.state.glob("snapshots/*.json")))


def modules_in(packages):
    names = (
        ".".join(path.relative_to(packages).with_suffix("").parts)
        for path in packages.glob("ringdeck/**/*.py")
    )
    return {name.removesuffix(".__init__") for name in names}


def check_upgrade(wheel, venv):
    """All that the release has installed runs the new code after an upgrade in place, untouched."""
    ringdeck = install_release(RELEASE_0_2, venv)
    [packages] = venv.glob("lib/*/site-packages")
    released_modules = modules_in(packages)
    with contextlib.closing(World()) as world:
        world.program("systemctl", "")
        world.write(
            world.claude_dir / "settings.json", {"statusLine": {"type": "command", "command": "echo mine"}}
        )
        install_plugin_and_hook(world, ringdeck)
        for part in ("statusline", "service"):
            world.call(ringdeck, part, "install").check_returncode()

        pip_install(venv, "--force-reinstall", "--no-deps", wheel)  # its version may be the release's
        pip_install(venv, wheel)
        log = world.home / "imports"
        (packages / "note-imports.pth").write_text(NOTE_IMPORTS.format(log=str(log)))
        session = world.add("api", 138_000)
        check_status_line(world, session)
        check_service(world)
        check_plugin_and_hook(world, session, ringdeck)

        new_modules = modules_in(packages) - released_modules
        imports = [line.partition(" ") for line in log.read_text().splitlines()]
        for command in ("statusline save", "run", "plugin run", "answer hook"):
            imported = {module for module, _, arguments in imports if arguments.startswith(command)}
            assert imported & new_modules, f"`{command}` did not run the new code"
        assert "The plugin is in place" not in world.call(ringdeck, "setup", "--yes").stdout
        manifest = json.loads((world.home / FOLDER_NAME / "manifest.json").read_bytes())
        assert manifest["Version"].startswith(wheel.name.split("-")[1])
    print(f"ok upgrade from {RELEASE_0_2}")


def check_remotes(release, released):
    """A session gets its key with that release at either end of a link."""
    for near, far in ((released, RINGDECK), (RINGDECK, released)):
        with contextlib.closing(World()) as world:
            asking = {"status": "waiting", "waitingFor": "permission prompt"}
            session = world.add("api", claude_dir=world.home / "far", **asking)
            session.append(tool_call("Bash", "call", 138_000, {"command": "git push"}))
            via = json.dumps(["env", f"CLAUDE_CONFIG_DIR={session.claude_dir}"])
            world.write(world.config, f'[[remote]]\nhost = "far"\nvia = {via}\ncommand = "{far}"')
            deck = world.plug()
            world.spawn(near, "run", stderr=subprocess.DEVNULL)
            until(lambda deck=deck: 0 in deck.keys and hue_of(deck.keys[0].getpixel((68, 40))) == "blue")
            [row] = json.loads(world.call(near, "status", "--json").stdout)["sessions"]
            assert (row["host"], row["state"], row["pct_used"]) == ("far", "waiting", 35)
    print(f"ok {release} at either end")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(Path(folder))
        check(str(wheel), Path(folder, "from-wheel"))
        check(f"git+{REPOSITORY.as_uri()}", Path(folder, "from-git"))
        if sys.platform == "linux":  # the service is started from its systemd unit
            for release in (RELEASE_0_1, RELEASE_0_2):
                released = install_release(release, Path(folder, release))
                check_remotes(release, released)
                check_setup_after(release, released)
            check_upgrade(wheel, Path(folder, RELEASE_0_2))
