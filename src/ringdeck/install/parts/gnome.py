"""The extension by which a press raises a window of GNOME's under Wayland."""

import ast
import json
import os
import re
from functools import cached_property
from importlib import resources
from pathlib import Path

import platformdirs

from ringdeck.base.programs import find_program, output_of
from ringdeck.install.part import Blocker, FilesPart, Machine

_UUID = "ringdeck@ringdeck"
_TIMEOUT = 10.0
# Up to 44, GNOME Shell loads no ES module.
_BEFORE_MODULES = {
    'import Gio from "gi://Gio"': "const { Gio } = imports.gi",
    'import * as Main from "resource:///org/gnome/shell/ui/main.js"': "const Main = imports.ui.main",
    "export default class": "var init = () => new Extension();\n\nclass",
}


class GnomePart(FilesPart):
    name = "gnome"
    title = "The GNOME extension"
    place = _UUID
    job = "let a press raise a window on GNOME"
    not_found = "GNOME was not found. Run this in a terminal on that desktop."
    gives = "lets a press raise a session's window. It gives out no window's title."
    next_step = "Log out and in again: GNOME finds a new extension only then."
    mark = b"ringdeck's extension for GNOME Shell"
    check_timeout = _TIMEOUT

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        is_gnome = "GNOME" in os.environ.get("XDG_CURRENT_DESKTOP", "") and find_program("gnome-shell")
        return [platformdirs.user_data_path() / "gnome-shell/extensions"] if is_gnome else []

    def is_default(self) -> bool:
        return "WAYLAND_DISPLAY" in os.environ

    @cached_property
    def _loads_modules(self) -> bool:
        shell = find_program("gnome-shell")
        release = re.search(r"Shell (\d+)", output_of([shell, "--version"], _TIMEOUT) if shell else "")
        return release is None or int(release[1]) >= 45

    def files(self) -> dict[Path, bytes]:
        script = (resources.files("ringdeck.desktop") / "extensions/gnome.js").read_text("utf-8")
        if not self._loads_modules:
            for new, old in _BEFORE_MODULES.items():
                script = script.replace(new, old)
        releases = range(45, 70) if self._loads_modules else range(42, 45)
        metadata = {
            "uuid": _UUID,
            "name": "ringdeck",
            "description": f"It {self.gives}",
            "shell-version": [str(release) for release in releases],
        }
        return {
            self.path / "extension.js": script.encode(),
            self.path / "metadata.json": json.dumps(metadata).encode(),
        }

    def blocker(self) -> Blocker | None:
        if _gsettings("get", "disable-user-extensions") == "true":
            return Blocker("GNOME's extensions are all turned off", "Turn them on in its Extensions app.")
        return None

    def write(self) -> bool:
        # `gnome-extensions enable` refuses an extension that the running Shell has not found yet.
        changes = (
            super().write(),
            _list_in("enabled-extensions", True),
            _list_in("disabled-extensions", False),
        )
        return any(changes)

    def remove(self) -> bool:
        if self._is_ours() and find_program("gnome-shell"):
            _list_in("enabled-extensions", False)
            _list_in("disabled-extensions", False)
        return super().remove()


def _list_in(setting: str, is_listed: bool) -> bool:
    """Add the extension to one of the Shell's lists or take it out, and return whether that changed it."""
    before = ast.literal_eval(_gsettings("get", setting).removeprefix("@as "))  # an empty list names its type
    if (_UUID in before) == is_listed:
        return False
    after = [*before, _UUID] if is_listed else [uuid for uuid in before if uuid != _UUID]
    _gsettings("set", setting, repr(after))
    return True


def _gsettings(verb: str, *arguments: str) -> str:
    output = output_of(["gsettings", verb, "org.gnome.shell", *arguments], _TIMEOUT)
    return output.strip().rpartition("\n")[2]  # its warnings come first
