"""What every part of the benchmark needs: its result, and clocks."""

import ctypes
import statistics
import time
from typing import NamedTuple

from tests.harness.records import lines, prompt, reply


class Result(NamedTuple):
    what: str
    figure: str
    budget: str
    holds: bool


def turns(size):
    """Shaped like a real transcript: replies, between tool results of very different lengths."""
    pairs = [(reply(50_000), prompt("x" * length)) for length in (300, 2_000, 60_000)]
    block = lines(*(record for pair in pairs for record in pair))
    return block * (size // len(block) + 1)


def medians(jobs, rounds, pause=0.0):
    """In milliseconds. The jobs take turns, so that a busy moment slows them all alike."""
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            began = time.perf_counter()
            job()
            times[name].append(1000 * (time.perf_counter() - began))
        time.sleep(pause)
    return {name: statistics.median(taken) for name, taken in times.items()}


def cpu_seconds(process):
    """Its own to the nanosecond, and its finished children's to the 10 ms tick."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0
    times = process.cpu_times()
    return time.clock_gettime(clock.value) + times.children_user + times.children_system


def percent_of_a_core(processes, work):
    """For each of the named processes, over the same time."""
    before = {name: cpu_seconds(process) for name, process in processes.items()}
    began = time.monotonic()
    work()
    seconds = time.monotonic() - began
    return {
        name: 100 * (cpu_seconds(process) - before[name]) / seconds for name, process in processes.items()
    }
