import threading
import time

import pytest

from ringdeck.polling import pool
from ringdeck.polling.pool import ReaderPool
from tests.harness.world import until


@pytest.fixture
def readers(monkeypatch):
    monkeypatch.setattr(pool, "_extra_threads", threading.Semaphore(1))
    readers = ReaderPool(on_idle=lambda: None)
    yield readers
    readers.close()


def test_one_thread_runs_jobs_in_order(readers):
    done = []
    readers.submit(*(lambda n=n: done.append((n, threading.current_thread())) for n in range(5)))
    until(lambda: len(done) == 5)
    assert done == [(number, done[0][1]) for number in range(5)]


def test_a_thread_that_was_added_for_a_stuck_job_is_given_back(readers):
    for _ in range(3):  # more than there are to spare
        stuck, done = threading.Event(), threading.Event()
        readers.submit(stuck.wait, done.set)
        until(lambda done=done: readers.grow_if_stuck(time.monotonic()) or done.is_set(), 5)
        stuck.set()
        until(lambda: readers._threads == 1)
