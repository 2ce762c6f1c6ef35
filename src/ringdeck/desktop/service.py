"""Starts `ringdeck run` at login, and again after a crash."""

import getpass
import os
import plistlib
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

import platformdirs
from msgspec import Struct

from ringdeck.base.errors import Failure, reason
from ringdeck.base.files import state_folder, write_atomically
from ringdeck.base.programs import output_of

# With these the service finds `claude`, and every file, as the installing shell did.
KEPT_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_STATE_HOME")
_RESTART_AFTER = 5
_TIMEOUT = 30.0

Command = Sequence[str]


class Service(Struct, frozen=True):
    path: Path
    content: bytes
    start: Sequence[Command]
    stop: Sequence[Command]  # these fail if it is not running, which is no matter
    log: str
    encoding: str = "utf-8"


def systemd(command: Command, variables: Mapping[str, str]) -> Service:
    def quoted(word: str) -> str:
        word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
        return '"' + "".join(f"\\x{ord(one):02x}" if one < " " else one for one in word) + '"'

    # systemd refuses quotes and backslashes in a program's path, but not in an argument.
    if any(letter in command[0] for letter in "\"'\\"):
        command = ["/usr/bin/env", *command]
    lines = [
        "[Unit]",
        "Description=ringdeck: Claude Code context rings on a Stream Deck",
        "",
        "[Service]",
        # The colon turns off the expansion of $NAME.
        f"ExecStart=:{' '.join(map(quoted, command))}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in variables.items()),
        "Restart=on-failure",
        f"RestartSec={_RESTART_AFTER}",
        "# What a press has opened, such as an editor, outlives the service.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
        "",
    ]
    control, unit = ("systemctl", "--user"), "ringdeck.service"
    return Service(
        platformdirs.user_config_path("systemd") / "user" / unit,
        os.fsencode("\n".join(lines)),
        start=[(*control, "daemon-reload"), (*control, "enable", "--now", unit)],
        stop=[(*control, "disable", "--now", unit)],
        log="journalctl --user -u ringdeck",
    )


def launchd(command: Command, variables: Mapping[str, str]) -> Service:
    label, log = "io.github.ringdeck", Path.home() / "Library/Logs/ringdeck.log"
    path = Path.home() / f"Library/LaunchAgents/{label}.plist"
    agent = {
        "Label": label,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_AFTER,
        "ProcessType": "Interactive",
        "StandardErrorPath": str(log),
    }
    domain = f"gui/{Path.home().stat().st_uid}"
    return Service(
        path,
        plistlib.dumps(agent),
        start=[("launchctl", "bootstrap", domain, str(path))],
        stop=[("launchctl", "bootout", f"{domain}/{label}")],
        log=str(log),
    )


def logon_task(command: Command, variables: Mapping[str, str]) -> Service:
    """A task has no environment, log or working restart of its own, so a windowless Python supplies them."""
    path, log = state_folder() / "logon-task.xml", state_folder() / "ringdeck.log"
    script = (
        f"import os,runpy,sys;os.environ.update({dict(variables)!a});sys.argv={list(command)!a};"
        f"sys.stdout=sys.stderr=open({str(log)!a},'w',encoding='utf-8');"
        "runpy.run_module('ringdeck',run_name='__main__')"
    ).replace("%", r"\x25")  # Task Scheduler would expand %NAME%
    user = escape(getpass.getuser())
    every_minute = "<Repetition><Interval>PT1M</Interval></Repetition>"
    task = f"""<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <LogonTrigger>{every_minute}<UserId>{user}</UserId></LogonTrigger>
    <RegistrationTrigger>{every_minute}</RegistrationTrigger>
  </Triggers>
  <Principals>
    <Principal><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions>
    <Exec>
      <Command>{escape(str(Path(sys.executable).with_name("pythonw.exe")))}</Command>
      <Arguments>{escape(subprocess.list2cmdline(["-c", script]))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
    return Service(
        path,
        task.encode("utf-16"),
        start=[("schtasks", "/Create", "/F", "/TN", "ringdeck", "/XML", str(path))],
        stop=[("schtasks", "/End", "/TN", "ringdeck"), ("schtasks", "/Delete", "/F", "/TN", "ringdeck")],
        log=str(log),
        encoding="utf-16",
    )


def service_for(command: Command) -> Service:
    variables = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    return {"darwin": launchd, "win32": logon_task}.get(sys.platform, systemd)(command, variables)


def install(service: Service) -> None:
    if service.path.exists():
        _stop(service)
    try:
        write_atomically(service.path, service.content, 0o644)
    except OSError as error:
        raise Failure(f"cannot write {service.path}: {reason(error)}.") from None
    try:
        for command in service.start:
            output_of(command, _TIMEOUT)
    except Failure as failure:
        raise Failure(f"wrote {service.path}, but could not start it: {failure}.") from None


def uninstall(service: Service) -> list[Failure] | None:
    """What went wrong in stopping it; None if it was not installed."""
    if not service.path.exists():
        return None
    failures = _stop(service)
    service.path.unlink()
    return failures


def _stop(service: Service) -> list[Failure]:
    failures = []
    for command in service.stop:
        try:
            output_of(command, _TIMEOUT)
        except Failure as failure:
            failures.append(failure)
    return failures
