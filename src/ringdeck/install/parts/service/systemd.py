"""The service on Linux: a systemd user unit."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

import platformdirs

from ringdeck.base.errors import UserError
from ringdeck.install.part import Machine
from ringdeck.install.parts.service.common import RESTART_AFTER, Job, Service

_UNIT = "ringdeck.service"


class SystemdUnit(Service):
    manager = "systemctl"
    place = _UNIT
    log = "journalctl --user -u ringdeck"
    check_timeout = 5.0

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        """Return where systemd has found the unit, since another shell's variables may have placed it."""
        with contextlib.suppress(UserError):
            unit = Path(cls.ask_manager("--user", "show", "--value", "-p", "FragmentPath", _UNIT).strip())
            if unit.name == _UNIT and unit.parent.match("systemd/user") and os.access(unit.parent, os.W_OK):
                return [unit.parent]
        return [platformdirs.user_config_path("systemd", appauthor=False) / "user"]

    def render(self, job: Job) -> bytes:
        command, variables = job
        # systemd refuses quotes and backslashes in a program's path, but not in an argument.
        if any(letter in command[0] for letter in "\"'\\"):
            command = ["/usr/bin/env", *command]
        lines = [
            "[Unit]",
            "Description=ringdeck: Claude Code context rings on a Stream Deck",
            "",
            "[Service]",
            # The colon turns off the expansion of $NAME.
            f"ExecStart=:{' '.join(map(_quote, command))}",
            *(f"Environment={_quote(f'{name}={value}')}" for name, value in variables.items()),
            "Restart=on-failure",
            f"RestartSec={RESTART_AFTER}",
            "# What a press has opened, such as an editor, outlives the service.",
            "KillMode=process",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return os.fsencode("\n".join(lines))

    def parse(self, content: bytes) -> Job:
        command: list[str] = []
        assignments: list[str] = []
        for line in os.fsdecode(content).split("\n"):
            key, _, value = line.partition("=")
            if key == "ExecStart":
                command = _words_in(value.removeprefix(":"))
            elif key == "Environment":
                assignments += _words_in(value)
        return Job(command, dict(assignment.split("=", 1) for assignment in assignments))

    def start(self) -> None:
        self.ask_manager("--user", "daemon-reload")
        self.ask_manager("--user", "enable", "--now", _UNIT)

    def steps_to_stop(self) -> list[Callable[[], object]]:
        return [lambda: self.ask_manager("--user", "disable", "--now", _UNIT)]


def _words_in(value: str) -> list[str]:
    """Split a value into words, which are quoted unless someone has added them by hand."""

    def unescape(escape: re.Match[str]) -> str:
        if escape[0] == "%h":
            return str(Path.home())
        return chr(int(escape[1], 16)) if escape[1] else escape[0][1]

    words = [quoted or bare for quoted, bare in re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', value)]
    return [re.sub(r"\\x([0-9a-f]{2})|\\.|%[%h]", unescape, word) for word in words]


def _quote(word: str) -> str:
    word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return '"' + "".join(f"\\x{ord(letter):02x}" if letter < " " else letter for letter in word) + '"'
