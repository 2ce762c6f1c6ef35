"""These tests run hundreds of commands, so on Linux each is a fork, which need not import ringdeck again.

tests/cli runs the same commands as programs.
"""

import logging
import os
import subprocess
import sys
import tempfile
import traceback

import pytest

from ringdeck.__main__ import main
from ringdeck.cli import doctor, install, setup, uninstall  # noqa: F401 (so that no fork has to)
from tests.harness.world import RINGDECK


@pytest.fixture(autouse=True)
def _commands_are_forks(world, monkeypatch):
    as_a_program = world.call

    def call(*command, env=None, **options):
        if sys.platform != "linux" or command[0] != RINGDECK or options:
            return as_a_program(*command, env=env, **options)
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            if not (child := os.fork()):
                become_ringdeck(command, world.env | (env or {}), world.home, output, errors)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            output.seek(0)
            errors.seek(0)
            return subprocess.CompletedProcess(command, code, output.read(), errors.read())

    monkeypatch.setattr(world, "call", call)


def become_ringdeck(command, env, folder, output, errors):
    code = 1
    try:
        sys.stdin, sys.stdout, sys.stderr = open(os.devnull), output, errors  # noqa: SIM115
        sys.argv = list(map(str, command))
        os.environ.clear()
        os.environ.update(env)
        os.chdir(folder)
        logging.root.handlers.clear()
        code = main()
    except SystemExit as leaving:
        code = leaving.code
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
    finally:
        output.flush()
        errors.flush()
        os._exit(code or 0)
