import threading
import time

import pytest

from ringdeck.model.report import ProblemKind, Report
from ringdeck.polling import poller
from ringdeck.polling.follower import Follower
from ringdeck.sources.source import PolledSource, PollThread
from tests.harness.world import until


class FileText(Follower):
    def __init__(self, path):
        super().__init__(path.name)
        self.path = path
        self.may_read = threading.Event()
        self.may_read.set()
        self.reads = 0

    def paths(self):
        return [self.path]

    def read(self, now):
        self.reads += 1
        self.may_read.wait()
        return str(1 // int(self.path.read_text()))


class TwoFiles(PolledSource):
    """The least that a source takes."""

    def __init__(self, world):
        super().__init__(PollThread(tree=None), None)
        self.first, self.second = (FileText(world.write(world.home / name, "1")) for name in "ab")
        self.poller.follow([self.first, self.second])
        self.thread.add(self)

    def build_report(self, now):
        return Report(problems=tuple(self.poller.problems.values()))

    def is_complete(self, since):
        return True

    def stop_reading(self):
        pass

    def kinds_of_problem(self):
        self.wait_until_current()
        return [problem.kind for problem in self.report(time.monotonic()).problems]


@pytest.fixture
def source(world):
    source = TwoFiles(world)
    source.wait_until_current()
    yield source
    source.close()


def test_a_follower_that_hangs_is_named_is_not_polled_twice_and_stops_no_other(source, monkeypatch):
    monkeypatch.setattr(poller, "READ_TIMEOUT", 0.3)
    source.first.may_read.clear()
    source.first.path.write_text("-1")
    until(lambda: source.kinds_of_problem() == [ProblemKind.NOT_ANSWERING])
    reads = source.first.reads
    source.second.path.write_text("22")
    source.wait_until_current()
    assert (source.first.value, source.first.reads, source.second.value) == ("1", reads, "0")
    source.first.may_read.set()
    until(lambda: source.kinds_of_problem() == [])
    assert source.first.value == "-1"


def test_an_error_of_the_system_is_told_from_a_crash_and_both_end(source):
    source.first.path.unlink()
    source.second.path.write_text("0")
    assert source.kinds_of_problem() == [ProblemKind.UNREADABLE, ProblemKind.CRASHED]
    for follower in (source.first, source.second):
        follower.path.write_text("1")
    until(lambda: source.kinds_of_problem() == [])


def test_a_file_is_not_read_again_once_its_time_can_be_trusted(source):
    follower = FileText(source.first.path)
    for now in (0, 0.1, 5):
        follower.poll(now)
    reads = follower.reads
    follower.poll(10)
    assert follower.reads == reads
    follower.path.write_text("22")
    assert follower.poll(11)
