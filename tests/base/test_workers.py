import math

from ringdeck.base import workers
from ringdeck.base.workers import Inbox, Worker
from tests.harness.world import until


def test_a_flood_pushes_the_oldest_events_out_of_an_inbox():
    inbox = Inbox()
    for number in range(10_000):
        inbox.post(number)
    assert inbox.take() == list(range(10_000 - 256, 10_000))
    assert (inbox.wait(0), inbox.wait(0), inbox.take()) == (True, False, [])


def test_a_worker_steps_when_woken_and_takes_its_last_step_when_stopped():
    steps = []
    worker = Worker("test", lambda: steps.append("step") or math.inf, lambda: steps.append("last"))
    worker.start()
    until(lambda: steps)
    worker.wake()
    until(lambda: len(steps) == 2)
    worker.stop()
    worker.join(30)
    assert steps == ["step", "step", "last"]


def test_a_worker_that_crashes_says_so_once_without_the_message_and_goes_on(monkeypatch, caplog):
    monkeypatch.setattr(workers, "_RESTART_AFTER", 0.01)
    crashes = []

    def step():
        crashes.append(worker.crash)
        if len(crashes) < 4:
            raise ValueError("a private topic")
        return math.inf

    worker = Worker("test", step)
    worker.start()
    until(lambda: len(crashes) == 4 and worker.crash is None)
    worker.stop()
    assert crashes == [None, "ValueError", "ValueError", "ValueError"]
    assert (caplog.text.count("failed with ValueError"), "private" in caplog.text) == (1, False)
