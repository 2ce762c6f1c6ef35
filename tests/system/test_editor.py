"""A press on a terminal in the real code-server, shown by a real browser, and then a typed word.

`make editor-test` runs it. No page can raise its own window, so there the user picks the browser's window.
"""

import contextlib
import os
import stat

import psutil
import pytest

from ringdeck.desktop.terminals.editors import socket_folder
from ringdeck.model.focus import Reach
from tests.harness.desktop import X11Desktop
from tests.harness.world import RINGDECK, until

pytestmark = pytest.mark.editor

CODE_SERVER = os.environ.get("CODE_SERVER")  # its conda prefix
SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "terminal.integrated.gpuAcceleration": "off",
}
SERVER = (
    "--auth none --bind-addr 127.0.0.1:0 --disable-telemetry --disable-update-check --disable-workspace-trust"
)
BROWSER = (
    "chromium --no-sandbox --no-first-run --disable-gpu --disable-background-networking "
    "--password-store=basic --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'"
)


def sockets():
    return set(socket_folder().glob("*"))


class Editor(X11Desktop):
    def start_server(self, prefix):
        world = self.world
        # conda-forge's own launcher would keep the extensions in its prefix.
        world.program(
            "code-server", f'exec {prefix}/bin/node {prefix}/share/code-server/out/node/entry.js "$@"'
        )
        world.write(world.home / ".local/share/code-server/User/settings.json", SETTINGS)
        world.ringdeck("editor", "install")
        # Each new terminal runs the program that is named in a file.
        self.env["SHELL"] = str(self.script("read program < $HOME/next; exec $program"))
        world.write(world.home / "next", "true\n")
        server = psutil.Process(self.start(f"{world.bin}/code-server {SERVER}").pid)

        def ports():
            links = [link for child in server.children() for link in child.net_connections("tcp")]
            return [link.laddr.port for link in links if link.status == "LISTEN"]

        [self._port] = until(ports, 90)

    def open_window(self, *names):
        """Opens a folder in a new window, with a terminal for each session, and returns the window's id."""
        folder = self.world.home / f"project-{names[0]}"
        folder.mkdir()
        before = sockets()
        self.launch(f"{BROWSER} --app='http://127.0.0.1:{self._port}/?folder={folder}'")
        until(lambda: sockets() - before, 180)
        for name in names:
            self.world.write(self.world.home / "next", f"{self.pose(name)}\n")
            self.call("xdotool", "key", "ctrl+shift+grave")
            self.adopt(name)
            self.wait_for_keyboard_in(name)
        return self.focused()

    def pick(self, window, name):
        self.call("xdotool", "windowactivate", "--sync", str(window))
        until(lambda: self.predict(name).reach is Reach.THERE)


@pytest.fixture
def editor(world):
    assert CODE_SERVER, "run this with `make editor-test`, which fetches code-server"
    with contextlib.closing(Editor(world)) as editor:
        editor.log_in("openbox")
        editor.start_server(CODE_SERVER)
        yield editor


def test_each_of_two_terminals_in_two_windows(world, editor):
    left = editor.open_window("api", "web")
    right = editor.open_window("docs", "blog")
    assert stat.S_IMODE(os.stat(socket_folder()).st_mode) == 0o700
    editor.lands_in("docs", "blog")
    report = world.call(RINGDECK, "doctor", "--all").stdout
    assert report.count("a press focuses it through code-server") == 2
    assert report.count("a browser lets no page raise itself") == 2

    # The window that is behind shows the terminal, and has it ready for when the user picks that window.
    assert (editor.press("api"), editor.keyboard()) == (Reach.NEAR, "blog")
    editor.pick(left, "api")
    assert editor.keyboard() == "api"
    editor.lands_in("web", "api")

    editor.call("xdotool", "key", "ctrl+j")  # hides the panel
    until(lambda: editor.keyboard(1) is None)
    editor.lands_in("web")

    before = sockets()
    editor.call("xdotool", "key", "F1", "sleep", "1", "type", "Developer: Reload Window")
    editor.call("xdotool", "sleep", "1", "key", "Return")
    until(lambda: sockets() - before, 180)
    editor.pick(left, "api")
    editor.lands_in("api", "web")
    editor.pick(right, "docs")
    editor.lands_in("docs", "blog")
    assert (len(editor.windows()), len(sockets())) == (2, 2)

    world.ringdeck("editor", "uninstall")
    assert "ringdeck" not in world.call("code-server", "--list-extensions").stdout
    assert (editor.press("docs"), editor.keyboard(), len(editor.windows())) == (Reach.NOT_THERE, "blog", 2)
