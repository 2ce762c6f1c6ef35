"""Each system's account of a process's start, simulated from what is documented or was measured."""

import os
import sys
import time

import psutil
import pytest

from ringdeck.base.processes import process_identity
from ringdeck.sources.claude.sessions import registry
from ringdeck.sources.claude.sessions.registry import Entry, registered_identity
from tests.harness.world import until

PID = os.getpid()
START = 1_782_966_415.25
LSTART = "Thu Jul  2 04:26:55 2026"
FILETIME = "134274400152500000"


class Clock:
    step = 0


@pytest.fixture
def clock(monkeypatch):
    """psutil 7.1 and later on macOS: the public start moves when the clock is set, and the raw one stays."""
    clock = Clock()
    monkeypatch.setattr(psutil.Process, "create_time", lambda _: START + abs(clock.step))
    monkeypatch.setattr(psutil.Process, "_get_ident", lambda process: (process.pid, START))
    return clock


@pytest.fixture
def mac(world, monkeypatch):
    ps = world.program("ps", f'[ "$TZ $LC_ALL $*" = "UTC C -o lstart= -p {PID}" ] && echo "{LSTART}    "')
    monkeypatch.setattr(registry, "_PS", str(ps))
    monkeypatch.setattr(sys, "platform", "darwin")


def entry(proc_start, registered=START + 1):
    return Entry(session_id="a", pid=PID, proc_start=proc_start, started_at=registered * 1000)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot start a program while it poses as a Mac")
@pytest.mark.parametrize("step", [0, 1, -3600])
def test_on_macos_setting_the_clock_loses_no_session(mac, clock, step):
    before = process_identity(PID)
    clock.step = step
    assert before is not None
    assert process_identity(PID) == before
    assert registered_identity(entry(LSTART)) == before
    assert registered_identity(entry("Thu Jul  2 04:26:53 2026"), listed=True) is None


def test_on_windows_a_pid_reused_within_seconds_is_noticed(clock, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert registered_identity(entry(FILETIME, registered=START - 3600))
    assert registered_identity(entry(str(int(FILETIME) - 20_000_000)), listed=True) is None


@pytest.mark.parametrize("platform", ["darwin", "win32"])
@pytest.mark.parametrize("proc_start", [None, "4242", "639185632152500000"])
def test_a_start_in_an_unknown_form_leaves_it_to_the_time_of_registering(
    clock, monkeypatch, platform, proc_start
):
    monkeypatch.setattr(sys, "platform", platform)
    assert registered_identity(entry(proc_start))
    assert registered_identity(entry(proc_start, registered=START - 60)) is None


def test_a_process_that_has_ended_has_no_birth_even_before_it_is_reaped(world):
    session = world.add("api")
    assert registered_identity(Entry(session_id="a", pid=session.pid, started_at=time.time() * 1000))
    session.process.kill()
    until(lambda: process_identity(session.pid) is None)
