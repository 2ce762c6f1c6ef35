"""Parts as another ringdeck would install them, and what `doctor` says of one."""

from unittest import mock

from ringdeck.cli.checks import parts as checks
from ringdeck.install import record
from ringdeck.install.part import Machine
from ringdeck.model.report import Report


def running(program):
    machine = Machine()
    machine.program = program
    return machine


def write_as_an_older_release(file, content):
    record.remember_contents({file: content})
    file.write_bytes(content)


def findings_of(kind, report=None, machine=None):
    with mock.patch.object(checks, "PARTS", [kind]):
        return list(checks.check_parts(report or Report(), machine or Machine()))
