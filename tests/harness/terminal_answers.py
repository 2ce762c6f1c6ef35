"""A user who answers ringdeck's questions on a terminal."""

import os
import select
import signal
import sys

import psutil

from tests.harness.world import until

# The udev rule is the one file outside the home folder.
WITH_A_UDEV_FOLDER = """
import pathlib, signal, sys
from ringdeck.surfaces.hid import access
from ringdeck.__main__ import main
signal.signal(signal.SIGINT, signal.default_int_handler)
access.UDEV_RULE_PATH = pathlib.Path.home() / "work/70-ringdeck.rules"
sys.exit(main())
"""


def answer_on_a_terminal(world, arguments, *answers):
    """Types one answer at each question. Returns the exit code and the screen."""
    controller, tty = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), tty)
    command = (sys.executable, "-c", WITH_A_UDEV_FOLDER, *arguments.split())
    process = world.spawn(*command, start_new_session=True, **streams)
    os.close(tty)
    screen, waiting = b"", list(answers)
    try:
        while select.select([controller], [], [], 60)[0]:
            screen += os.read(controller, 4096)
            if screen.lower().endswith(b"[y/n] "):
                # Python misses a signal that comes between its prompt and its read.
                until(lambda: psutil.Process(process.pid).status() == psutil.STATUS_SLEEPING)
                answer = waiting.pop(0)
                if answer == "^C":
                    os.killpg(process.pid, signal.SIGINT)
                else:
                    os.write(controller, b"\x04" if answer == "^D" else f"{answer}\n".encode())
                screen += b"|"
    except OSError:
        pass  # the terminal's other end has closed
    os.close(controller)
    assert not waiting, screen
    assert b"Traceback" not in screen
    return process.wait(60), screen.decode()
