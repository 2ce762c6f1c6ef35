"""On Linux, the service is a systemd user unit."""

import os
from collections.abc import Mapping, Sequence

import platformdirs

from ringdeck.install.service.part import RESTART_AFTER, ServicePart, command_step

_UNIT = "ringdeck.service"


def systemd_unit(command: Sequence[str], variables: Mapping[str, str]) -> ServicePart:
    # systemd refuses quotes and backslashes in a program's path, but not in an argument.
    if any(letter in command[0] for letter in "\"'\\"):
        command = ["/usr/bin/env", *command]
    lines = [
        "[Unit]",
        "Description=ringdeck: Claude Code context rings on a Stream Deck",
        "",
        "[Service]",
        # The colon turns off the expansion of $NAME.
        f"ExecStart=:{' '.join(map(_quote_for_unit_file, command))}",
        *(f"Environment={_quote_for_unit_file(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        f"RestartSec={RESTART_AFTER}",
        "# What a press has opened, such as an editor, outlives the service.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    systemctl = ("systemctl", "--user")
    return ServicePart(
        "systemctl",
        platformdirs.user_config_path("systemd", appauthor=False) / "user" / _UNIT,
        os.fsencode("\n".join(lines)),
        start=[command_step(*systemctl, "daemon-reload"), command_step(*systemctl, "enable", "--now", _UNIT)],
        stop=[command_step(*systemctl, "disable", "--now", _UNIT)],
        log="journalctl --user -u ringdeck",
    )


def _quote_for_unit_file(word: str) -> str:
    word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return '"' + "".join(f"\\x{ord(letter):02x}" if letter < " " else letter for letter in word) + '"'
