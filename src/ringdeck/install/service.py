"""The service starts `ringdeck run` at login and after a crash. On each system it is one file."""

import ast
import logging
import os
import plistlib
import re
import site
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import platformdirs
import psutil
from msgspec import Struct

from ringdeck.base.errors import UserError
from ringdeck.base.files import read_small, state_folder, write_or_explain
from ringdeck.base.programs import find_program, output_of, own_path, refuse_private_app_data
from ringdeck.base.stopping import STOP_VARIABLE, ask_to_stop
from ringdeck.install import Blocker, InstallState, PartStatus, merge_variables
from ringdeck.install.record import remember_install, set_aside

log = logging.getLogger(__name__)

SERVICE_FOLDERS = "service"  # the name under which its folders are remembered
_RESTART_AFTER = 5  # seconds
_STEP_TIMEOUT = 30.0

ServiceStep = Callable[[], object]  # raises UserError

# With these the service finds `claude`, and every file, as the installing shell did.
_KEPT_VARIABLES = ("PATH", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME")

_SYSTEMD_UNIT = "ringdeck.service"

_LAUNCHD_LABEL = "io.github.ringdeck"
_UNLOAD_TIMEOUT = 25.0  # launchd kills a job 20 s after it has asked it to stop
_BOOTSTRAP_PAUSES = (0.2, 0.5, 1, 2)

_TASK = "ringdeck"
_KEPT_LOG = 128 * 1024
_TASK_SCHEMA = "http://schemas.microsoft.com/windows/2004/02/mit/task"


class ServiceLaunch(Struct, frozen=True):
    """This is the command that a service file runs, with the variables that it sets."""

    command: list[str] = []
    variables: dict[str, str] = {}

    @property
    def config(self) -> str | None:
        return self.command[self.command.index("--config") + 1] if "--config" in self.command[:-1] else None

    @property
    def options(self) -> list[str]:
        return self.command[self.command.index("run") + 1 :] if "run" in self.command else []


class ServicePart(Struct, frozen=True):
    """This installs the service that starts `ringdeck run` at login."""

    manager: str  # the system's program for services
    path: Path
    content: bytes
    start: Sequence[ServiceStep]
    stop: Sequence[ServiceStep]  # these fail if it is not running, which is no matter
    log: str  # where to look when it does not start
    parse: Callable[[bytes], ServiceLaunch]  # reads such a file back, also an earlier release's
    encoding: str = "utf-8"

    def blocker(self) -> Blocker | None:
        if find_program(self.manager):
            return None
        return Blocker(f"`{self.manager}` is not on PATH", "Start `ringdeck run` at login in another way.")

    def status(self) -> PartStatus:
        if not self.path.is_file():
            return PartStatus(InstallState.ABSENT)
        if read_small(self.path) != self.content:
            return PartStatus(
                InstallState.OUTDATED, ("this shell and this ringdeck would write it otherwise",)
            )
        return PartStatus(InstallState.CURRENT)

    def install(self) -> bool:
        refuse_private_app_data()
        remember_install(SERVICE_FOLDERS, self.path.parent, self.path)
        if not self._is_edited():
            write_or_explain(self.path, self.content, 0o644)
        elif self.installed_launch().command[:1] == self.parse(self.content).command[:1]:
            log.warning("%s has changes of yours, so it stays as it is.", self.path)
        else:
            set_aside(self.path, "has changes of yours")
            write_or_explain(self.path, self.content, 0o644)
        self._stop_running(logging.DEBUG)  # even if there was no file, which may have been deleted
        try:
            for step in self.start:
                step()
        except UserError as failure:
            raise UserError(f"wrote {self.path}, but could not start it: {failure}.") from failure
        return True

    def uninstall(self) -> bool:
        if not self.path.is_file():
            return False
        self._stop_running(logging.WARNING)
        if self._is_edited():
            set_aside(self.path, "has changes of yours")
        else:
            self.path.unlink()
        return True

    def _is_edited(self) -> bool:
        """Say whether the file holds more than ringdeck would write. A task's own file has no effect."""
        if self.manager == "schtasks" or not self.path.is_file():
            return False
        launch = self.installed_launch()
        program = launch.command[: launch.command.index("run")][-1:] if "run" in launch.command else []
        command = [*program, "run", *(["--config", launch.config] if launch.config else [])]
        variables = {name: value for name, value in launch.variables.items() if name in _KEPT_VARIABLES}
        define = systemd_unit if self.manager == "systemctl" else launchd_agent
        return read_small(self.path) != define(command, variables).content

    def installed_launch(self) -> ServiceLaunch:
        """Return what the installed file runs, which is nothing if it is absent or damaged."""
        try:
            return self.parse(read_small(self.path))
        except (OSError, ValueError, SyntaxError, ExpatError):
            return ServiceLaunch()

    def _stop_running(self, log_level: int) -> None:
        """Take every step that stops the service, and log those that fail."""
        for step in self.stop:
            try:
                step()
            except UserError as failure:
                log.log(log_level, "%s.", failure)


def _step_that_runs(*command: str) -> ServiceStep:
    return partial(output_of, command, _STEP_TIMEOUT)


def service_part(config: str | None, earlier: ServiceLaunch | None = None) -> ServicePart:
    """Return this system's login service for this ringdeck, with that config file if one is named.

    Of an `earlier` install, it keeps each option and variable for which this shell has no value.
    """
    earlier = earlier or ServiceLaunch()
    options = earlier.options
    if config and earlier.config:
        options[options.index("--config") + 1] = config
    elif config:
        options += ["--config", config]
    variables = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    define = {"darwin": launchd_agent, "win32": logon_task}.get(sys.platform, systemd_unit)
    return define([str(own_path()), "run", *options], merge_variables(earlier.variables, variables))


def installed_service_launch() -> ServiceLaunch:
    return service_part(None).installed_launch()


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
        f"RestartSec={_RESTART_AFTER}",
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
        platformdirs.user_config_path("systemd", appauthor=False) / "user" / _SYSTEMD_UNIT,
        os.fsencode("\n".join(lines)),
        start=[
            _step_that_runs(*systemctl, "daemon-reload"),
            _step_that_runs(*systemctl, "enable", "--now", _SYSTEMD_UNIT),
        ],
        stop=[_step_that_runs(*systemctl, "disable", "--now", _SYSTEMD_UNIT)],
        log="journalctl --user -u ringdeck",
        parse=_parse_unit,
    )


def _parse_unit(content: bytes) -> ServiceLaunch:
    command: list[str] = []
    assignments: list[str] = []
    for line in os.fsdecode(content).splitlines():
        key, _, value = line.partition("=")
        if key == "ExecStart":
            command = _words_in_unit_file(value.removeprefix(":"))
        elif key == "Environment":
            assignments += _words_in_unit_file(value)
    return ServiceLaunch(command, dict(assignment.split("=", 1) for assignment in assignments))


def _words_in_unit_file(value: str) -> list[str]:
    """Split a value into words, which are quoted unless someone has added them by hand."""

    def unescape(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else escape[0][1]

    words = [quoted or bare for quoted, bare in re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', value)]
    return [re.sub(r"\\x([0-9a-f]{2})|\\.|%%", unescape, word) for word in words]


def _quote_for_unit_file(word: str) -> str:
    word = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return '"' + "".join(f"\\x{ord(letter):02x}" if letter < " " else letter for letter in word) + '"'


def launchd_agent(command: Sequence[str], variables: Mapping[str, str]) -> ServicePart:
    path = Path.home() / f"Library/LaunchAgents/{_LAUNCHD_LABEL}.plist"
    log_file = Path.home() / "Library/Logs/ringdeck.log"
    keys = {
        "Label": _LAUNCHD_LABEL,
        "ProgramArguments": list(command),
        "EnvironmentVariables": dict(variables),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": _RESTART_AFTER,
        "ProcessType": "Interactive",
        "StandardErrorPath": str(log_file),
    }
    domain = f"gui/{Path.home().stat().st_uid}"
    job = f"{domain}/{_LAUNCHD_LABEL}"
    return ServicePart(
        "launchctl",
        path,
        plistlib.dumps(keys),
        start=[partial(_load_job, domain, path)],
        stop=[_step_that_runs("launchctl", "bootout", job), partial(_wait_until_unloaded, job)],
        log=str(log_file),
        parse=_parse_plist,
    )


def _parse_plist(content: bytes) -> ServiceLaunch:
    match plistlib.loads(content):
        case {"ProgramArguments": list(command), "EnvironmentVariables": dict(variables)}:
            return ServiceLaunch(command, variables)
    return ServiceLaunch()


def _wait_until_unloaded(job: str) -> None:
    """Wait for launchd to drop the job. `bootout` returns sooner, and until then `bootstrap` fails."""
    deadline = time.monotonic() + _UNLOAD_TIMEOUT
    while _is_job_loaded(job):
        if time.monotonic() > deadline:
            raise UserError(f"{job} is still running after {_UNLOAD_TIMEOUT:g} s")
        time.sleep(0.1)


def _is_job_loaded(job: str) -> bool:
    try:
        _step_that_runs("launchctl", "print", job)()
    except UserError:
        return False
    return True


def _load_job(domain: str, path: Path) -> None:
    """Load the job into launchd, and retry, since that can fail for a moment after an unload."""
    bootstrap = _step_that_runs("launchctl", "bootstrap", domain, str(path))
    for pause in _BOOTSTRAP_PAUSES:
        try:
            bootstrap()
            return
        except UserError:
            time.sleep(pause)
    bootstrap()


def logon_task(command: Sequence[str], variables: Mapping[str, str]) -> ServicePart:
    path = state_folder() / "logon-task.xml"
    log_file = state_folder() / "ringdeck.log"
    stop_event = f"ringdeck-{zlib.crc32(bytes(path)):08x}"
    script = _startup_script(command, {**variables, STOP_VARIABLE: stop_event}, log_file)
    # An environment's own pythonw.exe opens a console if one of several uv releases made it.
    pythonw = Path(getattr(sys, "_base_executable", sys.executable)).with_name("pythonw.exe")
    return ServicePart(
        "schtasks",
        path,
        _task_xml(pythonw, ["-P", "-S", "-c", script]),
        start=[_step_that_runs("schtasks", "/Create", "/F", "/TN", _TASK, "/XML", str(path))],
        stop=[
            # /End kills a program that has no window, which would leave the last rings on the keys.
            partial(ask_to_stop, stop_event),
            _step_that_runs("schtasks", "/End", "/TN", _TASK),
            _step_that_runs("schtasks", "/Delete", "/F", "/TN", _TASK),
        ],
        log=str(log_file),
        parse=_parse_task,
        encoding="utf-16",
    )


def _parse_task(content: bytes) -> ServiceLaunch:
    arguments = ElementTree.fromstring(content).findtext(".//{*}Arguments", "")
    # This undoes `list2cmdline`, which doubles the backslashes before a quote, and adds one.
    quoted = arguments.partition("-c ")[2].removeprefix('"').removesuffix('"')
    script = re.sub(r'(\\*)\1\\"', r'\1"', quoted)
    command: list[str] = []
    variables: dict[str, str] = {}
    for statement in ast.parse(script).body:
        match statement:
            case ast.Assign([ast.Attribute(attr="argv")], value):
                command = ast.literal_eval(value)
            case ast.Expr(ast.Call(ast.Attribute(attr="update"), [value])):
                variables = ast.literal_eval(value)
    variables.pop(STOP_VARIABLE, None)
    return ServiceLaunch(command, variables)


def _startup_script(command: Sequence[str], variables: Mapping[str, str], log_file: Path) -> str:
    """Return Python code that sets up the task's log, environment and packages, and runs ringdeck."""
    packages = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    statements = [
        "import os,pathlib,runpy,site,sys",
        f"log=pathlib.Path({str(log_file)!a})",
        "log.touch()",
        f"log.write_bytes(log.read_bytes()[-{_KEPT_LOG}:])",
        "sys.stdout=sys.stderr=log.open('a',1,'utf-8')",
        f"os.environ.update({dict(variables)!a})",
        *(f"site.addsitedir({folder!a})" for folder in packages),
        f"sys.argv={list(command)!a}",
        "runpy.run_module('ringdeck',run_name='__main__')",
    ]
    return ";".join(statements).replace("%", r"\x25")  # Task Scheduler would expand %NAME%


def _task_xml(program: Path, arguments: Sequence[str]) -> bytes:
    user = psutil.Process().username()  # as DOMAIN\name: Task Scheduler can refuse a bare name
    # RestartOnFailure covers only a failure to start. This is what brings it back after a crash.
    every_minute = {"Repetition": {"Interval": "PT1M"}}
    fields = {
        "Triggers": {"LogonTrigger": {**every_minute, "UserId": user}, "RegistrationTrigger": every_minute},
        "Principals": {"Principal": {"UserId": user, "LogonType": "InteractiveToken"}},
        "Settings": {
            "MultipleInstancesPolicy": "IgnoreNew",
            "DisallowStartIfOnBatteries": "false",
            "StopIfGoingOnBatteries": "false",
            "ExecutionTimeLimit": "PT0S",
            "Priority": "5",  # the default is below normal, and so would be all that a press starts
            "RestartOnFailure": {"Interval": "PT1M", "Count": "255"},
        },
        "Actions": {"Exec": {"Command": str(program), "Arguments": subprocess.list2cmdline(arguments)}},
    }
    task = _xml_element("Task", fields)
    task.attrib = {"version": "1.2", "xmlns": _TASK_SCHEMA}
    ElementTree.indent(task)
    text = ElementTree.tostring(task, "unicode")
    return f'<?xml version="1.0" encoding="UTF-16"?>\n{text}\n'.encode("utf-16")


def _xml_element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend([_xml_element(*child) for child in content.items()])
    else:
        element.text = str(content)
    return element
