"""On Windows, the service is a logon task."""

import getpass
import site
import subprocess
import sys
import zlib
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from ringdeck.base.files import state_folder
from ringdeck.base.stopping import STOP_VARIABLE, ask_to_stop
from ringdeck.install.service.part import ServicePart, command_step

_TASK = "ringdeck"
_KEPT_LOG = 128 * 1024
_SCHEMA = "http://schemas.microsoft.com/windows/2004/02/mit/task"


def logon_task(command: Sequence[str], variables: Mapping[str, str]) -> ServicePart:
    path = state_folder() / "logon-task.xml"
    log = state_folder() / "ringdeck.log"
    stop_event = f"ringdeck-{zlib.crc32(bytes(path)):08x}"
    script = _startup_script(command, {**variables, STOP_VARIABLE: stop_event}, log)
    # An environment's own pythonw.exe opens a console if one of several uv releases made it.
    pythonw = Path(getattr(sys, "_base_executable", sys.executable)).with_name("pythonw.exe")
    return ServicePart(
        "schtasks",
        path,
        _task_xml(pythonw, ["-P", "-S", "-c", script]),
        start=[command_step("schtasks", "/Create", "/F", "/TN", _TASK, "/XML", str(path))],
        stop=[
            # /End kills a program that has no window, which would leave the last rings on the keys.
            partial(ask_to_stop, stop_event),
            command_step("schtasks", "/End", "/TN", _TASK),
            command_step("schtasks", "/Delete", "/F", "/TN", _TASK),
        ],
        log=str(log),
        encoding="utf-16",
    )


def _startup_script(command: Sequence[str], variables: Mapping[str, str], log: Path) -> str:
    """Return Python code that sets up the task's log, environment and packages, and runs ringdeck."""
    packages = [*([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages()]
    statements = [
        "import os,pathlib,runpy,site,sys",
        f"log=pathlib.Path({str(log)!a})",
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
    user = getpass.getuser()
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
    task.attrib = {"version": "1.2", "xmlns": _SCHEMA}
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
