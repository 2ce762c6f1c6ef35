import itertools
import sys

import pytest

from tests.harness.system import WINDOWS
from tests.harness.world import until


def test_all_is_well_without_a_deck_and_with_one(world):
    world.add("api", 138_000, env={"WEZTERM_PANE": "1"}).tell_status_line(138_000, 35)
    world.add("fresh")
    world.program("wezterm", "")
    report = world.ringdeck("doctor", "--all").stdout
    assert "35% (138k / 400k), from the status line" in report
    assert "a press focuses it through wezterm" in report or WINDOWS
    assert "warn no Stream Deck" in report
    deck = world.plug()
    assert "can be opened" in world.ringdeck("doctor", "--all").stdout
    run = world.start("run")
    until(lambda: deck.keys)
    assert f"pid {run.pid}" in world.ringdeck("doctor", "--all").stdout


def test_what_is_fine_is_one_line_and_what_is_wrong_comes_last_with_its_fix(world):
    for number in range(6):
        world.add(f"api{number}", 138_000)
    world.write(world.config, "brightness = 500")  # the first thing that is checked
    lines = world.ringdeck("doctor", code=1).stdout.splitlines()
    fine = [
        line for line in world.ringdeck("doctor", "--all", code=1).stdout.splitlines() if line[:2] == "ok"
    ]
    assert [line for line in lines if line[:2] == "ok"] == [lines[0]]
    assert lines[0].startswith(f"ok   {len(fine) - 1} checks passed.")
    assert (lines[-2][:4], "brightness" in lines[-2], "Mend it" in lines[-1]) == ("FAIL", True, True)
    presses = [index for index, line in enumerate(lines) if "a press cannot" in line]
    assert presses == list(range(presses[0], presses[0] + 6)), "their one fix is given once"


def test_each_failure_has_its_fix(world):
    world.remove_program("claude")
    world.write(world.config, "brightness = 500")
    world.add("api").append(b"not a record\n")
    world.add("gone", promptedAt=1)
    lines = world.ringdeck("doctor", "--all", code=1).stdout.splitlines()
    fixes = {line: following for line, following in itertools.pairwise(lines) if line.startswith("FAIL")}
    for failure, fix in {
        "brightness": "The checks below use the defaults",
        "not on PATH": "Install Claude Code",
        "No reading from": "mend its permissions",
        "transcript was not found": "the next prompt writes a new one",
    }.items():
        assert any(failure in line and fix in fixes[line] for line in fixes), fixes


WITH_A_HUNG_FOLDER = """
import os, sys, threading
from ringdeck.__main__ import main

def hanging(call):
    def hang_or_call(path, *more, **named):
        if "hung-folder" in str(path):
            threading.Event().wait()
        return call(path, *more, **named)
    return hang_or_call

os.stat, os.lstat, os.open, os.listdir = map(hanging, (os.stat, os.lstat, os.open, os.listdir))
sys.exit(main())
"""


@pytest.mark.parametrize(("command", "code"), [("doctor --all", 1), ("config check", 0)])
def test_a_config_folder_that_hangs_is_named_and_the_checks_go_on(world, command, code):
    hung = world.home / "hung-folder"
    world.write(world.config, f"claude_dirs = ['{hung}']\n[[key]]\nposition = 1\npress = ['cdoe']")
    done = world.call(sys.executable, "-c", WITH_A_HUNG_FOLDER, *command.split(), timeout=40)
    said = done.stdout + done.stderr
    assert (done.returncode, f"{hung} did not answer" in said, '"cdoe"' in said) == (code, True, True), said
    assert ("the log of" in said) == (command == "doctor --all")
