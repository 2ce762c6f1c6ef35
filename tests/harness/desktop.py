"""Real terminals on a private display, with sessions in them, and a way to see who has the keyboard."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import time
import uuid

import psutil

from ringdeck.board.text import describe
from ringdeck.config.values import Config
from ringdeck.desktop.actions import predict_focus
from ringdeck.desktop.terminals.context import context_of
from ringdeck.model.focus import Reach
from tests.harness.pixels import has_arc, shows
from tests.harness.values import session
from tests.harness.world import SYSTEM_PATH, until

# What goes before the program to run, where that is not -e.
_BEFORE_PROGRAM = {
    "kitty": "--",
    "gnome-terminal": "--",
    "xfce4-terminal": "-x",
    "terminator": "-x",
    "foot": "",
}
_I3_CONFIG = """# i3 config file (v4)
font pango:DejaVu Sans 8
focus_follows_mouse no
exec --no-startup-id touch ready
"""


class Desktop:
    """What all desktops share. Each session copies its input to a file, and has a key of a virtual deck."""

    def __init__(self, world):
        self.world = world
        self.pids = {}
        self._run = self._deck = None
        self.runtime = world.home / "run"
        self.runtime.mkdir(mode=0o700)
        # ringdeck is given none of these, as under a login service.
        self.env = {
            "PATH": SYSTEM_PATH,
            "SHELL": "/bin/sh",
            "XDG_RUNTIME_DIR": str(self.runtime),
            "TMUX_TMPDIR": str(self.runtime),
            "TMPDIR": str(self.runtime),
            "SCREENDIR": f"{self.runtime}/screen",
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.runtime}/bus",
            "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={self.runtime}/none",
            "LIBGL_ALWAYS_SOFTWARE": "1",
            "NO_AT_BRIDGE": "1",
            "GTK_USE_PORTAL": "0",
        }

    def start_bus(self):
        self.start('dbus-daemon --session --nofork --address="$DBUS_SESSION_BUS_ADDRESS"')
        until((self.runtime / "bus").exists)

    def start_xvfb(self):
        """Returns its display."""
        number = self.world.home / "display"
        # Without -noreset, it restarts whenever its last client leaves.
        self.start("Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1280x800x24 3> display")
        until(lambda: number.exists() and number.read_text().endswith("\n"))
        return f":{number.read_text().strip()}"

    def start(self, command):
        """Starts a shell command, as a launcher would."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        return self.world.spawn("sh", "-c", f"exec {command}", env=self.env, start_new_session=True, **quiet)

    def call(self, *command):
        return self.world.call(*command, env=self.env).stdout.strip()

    def script(self, commands):
        """A program that runs these shell commands. Its path is one word, which all terminals read alike."""
        # Alacritty resets HOME to the real one.
        text = f"#!/bin/sh\nexport HOME={self.world.home}\n{commands}\n"
        path = self.world.write(self.world.home / f"run-{uuid.uuid4().hex[:8]}", text)
        path.chmod(0o755)
        return path

    def pose(self, name):
        """A program that poses as the session `name`, below a shell, and sets a title as Claude Code does."""
        folder = self.world.home / "work" / name
        self.world.write(folder / "typed", "")
        program = self.script("echo $$ > pid; exec tee -a typed")
        return self.script(f"cd {folder}; printf '\\033]0;✳ {name}\\007'; {program}; exit")

    def window(self, terminal, commands):
        """The shell command that opens a terminal, which may have options, on these commands."""
        program = terminal.split()[0]
        assert shutil.which(program, path=SYSTEM_PATH), f"{program} is not installed; see docs/testing.md"
        return f"{terminal} {_BEFORE_PROGRAM.get(program, '-e')} {self.script(commands)}"

    def launch(self, command, *names):
        """Waits until the command has a new window in front and has started these posing sessions."""
        before = self.windows()
        process = self.start(command)
        until(lambda: self.focused() in self.windows().keys() - before.keys(), 60)
        for name in names:
            self.adopt(name)
        return process

    def open(self, terminal, name):
        """Opens a window with one session in it, and returns the window's id."""
        self.launch(self.window(terminal, self.pose(name)), name)
        return self.focused()

    def adopt(self, name):
        file = self.world.home / "work" / name / "pid"
        self.pids[name] = int(until(lambda: file.exists() and file.read_text()))
        self.world.add(name, 100_000, pid=self.pids[name])

    def terminal_of(self, name):
        """The pid of the program that provides a session's device."""
        return context_of(self.pids[name]).hosts[0].pid

    def predict(self, name):
        return predict_focus(session(self.pids[name]), Config())

    def press(self, name):
        """Presses a session's key, and returns the outcome, once the key and the prediction agree with it."""
        if self._run is None:
            rules = (
                f'[[key]]\ncwd = "~/work/{one}"\nposition = {at}\n' for at, one in enumerate(self.pids, 1)
            )
            self.world.write(self.world.config, "".join(rules))
            self._deck = self.world.plug()
            self._run = self.world.start("run", "--debug")
        key = list(self.pids).index(name)
        until(lambda: has_arc(self._deck, key, "green", 25), 60)
        focused = self.focused()
        predicted = self.predict(name)
        assert self.focused() == focused

        earlier = len(self._run.err)
        self._deck.press(key)
        [line] = until(lambda: [line for line in self._run.err[earlier:] if "The press on" in line], 60)
        reach = Reach(line.partition(" ended ")[2].rstrip(".\n"))
        assert reach is predicted.reach, (predicted, self._run.err[earlier:])
        if reach is not Reach.THERE:
            face = describe.PICK_THE_TAB if reach is Reach.NEAR else describe.CANNOT_FOCUS
            until(lambda: shows(self._deck, key, face))
        return reach

    def keyboard(self, seconds=10):
        """The session that gets a word which is typed now, with nothing stray before it."""
        word = str(uuid.uuid4().int)[-8:]
        self.type(f"{word}\n")
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for file in self.world.home.glob("work/*/typed"):
                if word.encode() in file.read_bytes().split(b"\n"):
                    return file.parent.name
            time.sleep(0.02)
        return None

    def wait_for_keyboard_in(self, name):
        until(lambda: self.keyboard(1) == name)

    def lands_in(self, *names):
        """Each press says that it got there, and the very next word proves it."""
        for name in names:
            reached = self.press(name), self.keyboard()
            assert reached == (Reach.THERE, name), (name, reached)

    def tmux_with(self, *names):
        return "tmux -f /dev/null new-session " + r" \; new-window ".join(
            str(self.pose(name)) for name in names
        )

    def titles_once_set(self, *names):
        until(lambda: all(any(name in title for title in self.windows().values()) for name in names))
        return self.windows()

    def keeps_its_titles(self, before):
        until(lambda: self.windows() == before, 5)

    def close(self):
        """Ends all that this desktop has started, which includes daemons that are no longer our children."""
        ours = [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("XDG_RUNTIME_DIR") == str(self.runtime)
        ]
        for end in (psutil.Process.terminate, psutil.Process.kill):  # Xvfb removes its socket if it is asked
            for process in ours:
                with contextlib.suppress(psutil.NoSuchProcess):
                    end(process)
            _, ours = psutil.wait_procs(ours, timeout=1)


class X11Desktop(Desktop):
    def log_in(self, manager):
        self.manager = manager
        self.world.link_real_programs("xdotool")
        self.env["DISPLAY"] = self.start_xvfb()
        self.start_bus()
        # Each makes `ready` once it manages windows. One that opens sooner may never be shown.
        self.world.write(self.world.home / "i3.conf", _I3_CONFIG)
        self.start({"openbox": "openbox --startup 'touch ready'", "i3": "i3 -c i3.conf"}[manager])
        until((self.world.home / "ready").exists)

    def windows(self):
        """Each window's title, by its id."""
        rows = [line.split(None, 3) for line in self.call("wmctrl", "-l").splitlines()]
        return {int(row[0], 16): "".join(row[3:]) for row in rows}

    def focused(self):
        return int(self.call("xdotool", "getactivewindow") or 0)

    def go_to_another_workspace(self):
        self.call(
            *(("i3-msg", "workspace", "2") if self.manager == "i3" else ("xdotool", "set_desktop", "1"))
        )
        until(lambda: self.focused() not in self.windows())

    def type(self, text):
        self.call("xdotool", "type", text)


class SwayDesktop(Desktop):
    """It has no keyboard, so it tells only which window has the focus."""

    def log_in(self, manager):
        self.world.link_real_programs("swaymsg")
        self.env |= {"SWAYSOCK": str(self.runtime / "sway")}
        headless = "WLR_BACKENDS=headless WLR_RENDERER=pixman WLR_LIBINPUT_NO_DEVICES=1"
        config = self.world.write(self.world.home / "sway.conf", "xwayland disable\nswaybg_command -\n")
        # sway does not run as root. In a user namespace it is an ordinary user, who owns the same files.
        as_user = "unshare --map-user=1000 --map-group=1000" if os.geteuid() == 0 else ""
        self.start(f"env {headless} {as_user} {manager} -c {shlex.quote(str(config))}")
        until(lambda: self.call("swaymsg", "-t", "get_version"), 60)
        self.env["WAYLAND_DISPLAY"] = until(lambda: list(self.runtime.glob("wayland-?")))[0].name
        self.start_bus()

    def _nodes(self):
        nodes = [json.loads(self.call("swaymsg", "-t", "get_tree"))]
        for node in nodes:
            nodes += node["nodes"]
        return nodes

    def windows(self):
        return {node["id"]: node["name"] for node in self._nodes() if "pid" in node}

    def focused(self):
        return next(node["id"] for node in self._nodes() if node["focused"])

    def go_to_another_workspace(self):
        self.call("swaymsg", "workspace", str(uuid.uuid4()))
