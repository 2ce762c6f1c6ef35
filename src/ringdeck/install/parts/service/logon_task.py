"""The service on Windows: a logon task of Task Scheduler, which is made from a file in the state folder."""

import ast
import re
import site
import subprocess
import sys
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from xml.etree import ElementTree

import psutil

from ringdeck.base.files import state_folder
from ringdeck.base.stopping import STOP_VARIABLE, ask_to_stop
from ringdeck.install.part import Machine
from ringdeck.install.parts.service.common import Job, Service

_TASK = "ringdeck"
_KEPT_LOG = 128 * 1024
_TASK_SCHEMA = "http://schemas.microsoft.com/windows/2004/02/mit/task"


class LogonTask(Service):
    manager = "schtasks"
    place = "logon-task.xml"
    encoding = "utf-16"

    @classmethod
    def usual_folders(cls, machine: Machine) -> list[Path]:
        return [state_folder()]

    @property
    def log(self) -> str:
        return str(self.folder / "ringdeck.log")

    @property
    def _stop_event(self) -> str:
        return f"ringdeck-{zlib.crc32(bytes(self.path)):08x}"

    def render(self, job: Job) -> bytes:
        script = _startup_script(job.command, {**job.variables, STOP_VARIABLE: self._stop_event}, self.log)
        # An environment's own pythonw.exe opens a console if one of several uv releases made it.
        pythonw = Path(getattr(sys, "_base_executable", sys.executable)).with_name("pythonw.exe")
        return _task_xml(pythonw, ["-P", "-S", "-c", script])

    def parse(self, content: bytes) -> Job:
        arguments = ElementTree.fromstring(content).findtext(".//{*}Arguments", "")
        # Undo `list2cmdline`, which doubles the backslashes before a quote, and adds one.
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
        return Job(command, variables)

    def start(self) -> None:
        self.ask_manager("/Create", "/F", "/TN", _TASK, "/XML", str(self.path))

    def steps_to_stop(self) -> list[Callable[[], object]]:
        return [
            # /End kills a program that has no window, which would leave the last rings on the keys.
            lambda: ask_to_stop(self._stop_event),
            lambda: self.ask_manager("/End", "/TN", _TASK),
            lambda: self.ask_manager("/Delete", "/F", "/TN", _TASK),
        ]

    def _is_edited(self) -> bool:
        return False  # a user edits Task Scheduler's copy, and this file has no effect


def _startup_script(command: Sequence[str], variables: Mapping[str, str], log_file: str) -> str:
    """Return Python code that sets up the task's log, environment and packages, and runs ringdeck."""
    packages = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    statements = [
        "import os,pathlib,runpy,site,sys",
        f"log=pathlib.Path({log_file!a})",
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
    # RestartOnFailure covers only a failure to start. Repetition brings it back after a crash.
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
