"""The Monitor over real files: what wakes it, and what a disk that stops answering costs."""

import contextlib
import os
import threading
import time
import uuid

import pytest

from ringdeck.config.values import Config
from ringdeck.model.problems import ProblemKind
from ringdeck.model.reading import Note
from ringdeck.sources.claude.sessions import agents, liveness
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.index import ProjectIndex
from ringdeck.sources.monitor import Monitor
from ringdeck.sources.polling import crew, follower, pace, watches
from ringdeck.sources.remote import link
from tests.harness import system
from tests.harness.records import lines, reply
from tests.harness.values import config
from tests.harness.world import until


class Woken:
    """Takes a report only when it has been woken, so a missing call of `wake` shows."""

    def __init__(self, settings=None):
        self._bell = threading.Event()
        self.monitor = Monitor(settings or Config(), self._bell.set)
        self._report = self.monitor.settled()

    @property
    def report(self):
        self.monitor.report(time.monotonic())  # as the loop does once a second
        if self._bell.is_set():
            self._bell.clear()
            self._report = self.monitor.report(time.monotonic())
        return self._report

    def shows(self, **expected):
        def seen():
            sessions = self.report.sessions
            return {each.name: "stale" if each.stale else each.reading.pct_used for each in sessions}

        until(lambda: expected.items() <= seen().items())


@pytest.fixture
def woken(monkeypatch):
    monkeypatch.setattr(agents, "AFTER_CHANGE", 0.1)
    with contextlib.ExitStack() as monitors:

        def start(settings=None):
            started = Woken(settings)
            monitors.enter_context(started.monitor)
            return started

        yield start


class Disk:
    """Calls about a path in `hung` wait until `mend`. tests/system has the real thing."""

    def __init__(self, monkeypatch):
        self.hung = ()
        self.waiting = set()
        self._mended = threading.Event()
        for name in ("stat", "access", "listdir", "scandir"):
            monkeypatch.setattr(os, name, self._hangable(getattr(os, name)))

    def hang(self, *folders):
        self.hung = tuple(f"{folder}{os.sep}" for folder in folders)

    def mend(self):
        self.hung = ()
        self._mended.set()

    def _hangable(self, call):
        def hangable(path, *arguments, **options):
            is_test = threading.current_thread() is threading.main_thread()
            if not is_test and (os.fsdecode(path) + os.sep).startswith(self.hung):
                self.waiting.add(threading.current_thread())
                self._mended.wait()
            return call(path, *arguments, **options)

        return hangable


@pytest.fixture
def disk(monkeypatch):
    disk = Disk(monkeypatch)
    yield disk
    disk.mend()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(follower, "_SILENT_AFTER", 0.5)
    monkeypatch.setattr(follower, "_FIRST_SILENT_AFTER", 0.5)


def test_the_report_is_the_same_object_until_something_changes(world, woken):
    session = world.add("api", 100_000)
    monitor = woken().monitor
    report = monitor.settled()
    monitor.configure(Config())
    assert monitor.settled() is report
    session.append(reply(200_000))
    assert monitor.settled() is not report


def test_notifications_alone_bring_replies_states_snapshots_and_new_sessions(world, woken, monkeypatch):
    first = world.add("first", 100_000)
    seen = woken()
    monkeypatch.setattr(pace, "WITH_NOTIFICATIONS", 3600)
    monkeypatch.setattr(pace, "WITHOUT_NOTIFICATIONS", 3600)
    monkeypatch.setattr(agents, "AFTER_CHANGE", 0)
    first.append(reply(200_000))
    seen.shows(first=50)
    first.register(status="busy")
    until(lambda: seen.report.sessions[0].state == "working")
    second = world.add("second")
    seen.shows(second=None)
    second.append(reply(40_000))  # its project folder comes with it
    seen.shows(second=10)
    second.append(reply(80_000))
    seen.shows(second=20)
    draft = world.write(second.transcript.with_suffix(".draft"), lines(reply(120_000)))
    system.replace(draft, second.transcript)
    seen.shows(second=30)


def refuse(*_):
    raise OSError("the watch limit is reached")


@pytest.mark.parametrize("fault", ["silent", "refused", "hung"])
def test_without_notifications_everything_still_shows(world, woken, monkeypatch, fault):
    over = threading.Event()
    adds = {"silent": lambda *_: None, "refused": refuse, "hung": lambda *_: over.wait()}
    monkeypatch.setattr(watches.Watches, "add", adds[fault])
    if fault != "silent":  # where it knows, it must not go by the slow poll
        monkeypatch.setattr(pace, "WITH_NOTIFICATIONS", 3600)
    first = world.add("first", 100_000)
    seen = woken()
    first.append(reply(200_000))
    world.add("second", 40_000)
    seen.shows(first=50, second=10)
    assert seen.report.problems == ()
    over.set()


def test_threads_do_not_grow_with_sessions_or_project_folders(world, woken):
    for number in range(40):
        world.add(f"project-{number}", 40_000)
    before = set(threading.enumerate())
    seen = woken()
    world.sessions[-1].append(reply(200_000))
    seen.shows(**{"project-39": 50})
    until(lambda: len(set(threading.enumerate()) - before) < 20)
    seen.monitor.close()
    until(lambda: set(threading.enumerate()) <= before)


def test_a_first_look_goes_through_the_project_folders_once_for_all_sessions(world, woken, monkeypatch):
    for number in range(300):
        (world.claude_dir / f"projects/old-{number}").mkdir(parents=True)
    for number in range(20):
        world.add(f"unprompted-{number}")
    moved = world.add("moved")
    world.write(world.claude_dir / "projects/old-7" / moved.transcript.name, lines(reply(100_000)))
    asked = []
    for name in ("access", "listdir", "stat"):
        call = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *rest, call=call, **more: asked.append(path) or call(path, *rest, **more)
        )
    assert woken().report.sessions[-1].reading.pct_used == 25
    assert 0 < sum("old-123" in str(path) for path in asked) < 20


def test_a_transcript_that_turns_up_in_an_old_folder_is_found(world, woken):
    old = world.claude_dir / "projects/old"
    old.mkdir(parents=True)
    os.utime(old, (1, 1))
    session = world.add("api")
    seen = woken()
    world.write(old / session.transcript.name, lines(reply(100_000)))
    seen.shows(api=25)


def test_a_hung_session_costs_no_other_its_clear_and_no_new_one_its_key(world, woken, disk, impatient):
    hung = world.add("hung", 100_000)
    other = world.add("other", 40_000)
    seen = woken()
    seen.shows(hung=25, other=10)
    disk.hang(hung.transcript.parent)
    other.register(sessionId=str(uuid.uuid4()))
    other.append(reply(80_000))
    world.add("new", 120_000)
    seen.shows(hung="stale", other=20, new=30)
    assert seen.report.sessions[0].reading.note is Note.NOT_ANSWERING
    disk.mend()
    seen.shows(hung=25)
    until(lambda: not seen.report.problems)


@pytest.mark.parametrize("what", ["reply", "snapshot", "settings", "death", "hang"])
def test_after_a_long_quiet_polling_alone_still_sees_everything(world, woken, disk, monkeypatch, what):
    """By then a cheaper poll has taken over."""
    monkeypatch.setattr(watches.Watches, "add", lambda *_: None)
    monkeypatch.setattr(pace, "WITH_NOTIFICATIONS", 0.1)
    monkeypatch.setattr(pace, "_THOROUGH_AFTER", 0.15)
    session = world.add("api", 100_000)
    session.tell_status_line(100_000, 25)
    seen = woken()
    until(lambda: seen.monitor.folders[world.claude_dir]._poller._post.is_guarded)
    if what == "reply":
        session.append(reply(200_000))
        seen.shows(api=50)
    elif what == "snapshot":
        session.tell_status_line(100_000, 10)
        seen.shows(api=10)
    elif what == "settings":
        world.write(session.cwd / ".claude/settings.json", "{")
        until(lambda: seen.report.problems)
    elif what == "death":
        session.process.kill()
        until(lambda: not seen.report.sessions)
    else:
        disk.hang(session.cwd)
        seen.shows(api="stale")


def test_stuck_threads_are_capped_and_another_config_folder_goes_on(
    world, woken, disk, impatient, monkeypatch
):
    monkeypatch.setattr(crew, "_extra_threads", threading.Semaphore(4))
    hung = [world.add(f"hung{number}", 100_000) for number in range(12)]
    other = world.add("other", 40_000, claude_dir=world.home / "second")
    seen = woken(config('claude_dirs = ["~/second"]'))
    seen.shows(other=10, **{session.cwd.name: 25 for session in hung})
    disk.hang(*(session.cwd for session in hung))
    seen.shows(**{session.cwd.name: "stale" for session in hung})
    other.append(reply(80_000))
    seen.shows(other=20)
    assert len(disk.waiting) <= 1 + 4
    disk.mend()
    seen.shows(**{session.cwd.name: 25 for session in hung})


def test_nothing_that_the_loop_calls_touches_the_disk(world, monkeypatch):
    world.add("api", 100_000)
    settings = config('claude_dirs = ["~/second"]')
    touched = []
    for name in ("stat", "lstat", "access", "listdir", "scandir", "open"):
        call = getattr(os, name)

        def noting(*arguments, call=call, **options):
            touched.append(threading.current_thread())
            return call(*arguments, **options)

        monkeypatch.setattr(os, name, noting)
    with Monitor(Config(), lambda: None) as monitor:
        monitor.configure(settings)
        until(lambda: monitor.report(time.monotonic()).sessions)
    assert touched
    assert threading.current_thread() not in touched


def test_a_reader_that_fails_costs_only_its_session_and_is_tried_again(world, woken, monkeypatch):
    failing = world.add("failing", 100_000)
    world.add("other", 40_000)
    refresh = Tracker.refresh
    with monkeypatch.context() as patch:
        patch.setattr(
            Tracker,
            "refresh",
            lambda self, entry, shared: 1 / (entry.pid - failing.pid) and refresh(self, entry, shared),
        )
        seen = woken()
        seen.shows(failing="stale", other=10)
        assert [problem.kind for problem in seen.report.problems] == [ProblemKind.CRASHED]
    seen.shows(failing=25)


def test_two_paths_to_one_config_folder_count_once(world, woken):
    world.add("api", 100_000)
    (world.home / "detour").mkdir()
    monitor = woken(Config(claude_dirs=(world.home / "detour/../.claude",))).monitor
    assert list(monitor.folders) == [world.claude_dir]


def test_plan_usage_is_reported_and_a_window_goes_when_its_reset_passes(world, woken, monkeypatch):
    session = world.add("api", 100_000)
    seen = woken()
    resets_at = int(time.time()) + 3600
    limits = f'{{"rate_limits": {{"five_hour": {{"used_percentage": 42, "resets_at": {resets_at}}}}}, '
    world.ringdeck("statusline", input=limits + session.payload(100_000, 25)[1:])
    [usage] = until(lambda: seen.report.usage)
    assert (usage.claude_dir, usage.five_hour.pct_used) == (str(world.claude_dir), 42)
    assert world.status()["usage"][0]["five_hour"] == {"pct_used": 42, "resets_at": resets_at}
    monkeypatch.setattr(time, "time", lambda: resets_at + 1)
    until(lambda: seen.report.usage[0].five_hour is None)


def test_clear_drops_the_number_while_the_search_for_the_new_transcript_still_runs(world, woken, monkeypatch):
    session = world.add("api", 100_000)
    seen = woken()
    seen.shows(api=25)
    monkeypatch.setattr(ProjectIndex, "has_looked_for", lambda *_: False)
    session.register(sessionId=str(uuid.uuid4()))
    seen.shows(api=None)


def test_a_process_that_could_not_be_read_once_is_asked_about_again(world, woken, monkeypatch):
    session = world.add("api", 100_000)
    with monkeypatch.context() as failing:
        failing.setattr(liveness, "registered_start_time", lambda *_, **__: None)
        seen = woken()
        assert seen.report.sessions == ()
    session.register(status="busy")
    seen.shows(api=25)


def test_a_link_goes_stale_as_soon_as_this_machine_wakes_from_a_suspend(world, woken, monkeypatch):
    status = world.write(world.home / "status", '{"schema": 1, "problems": [], "sessions": []}\n')
    command = f"cat {status.as_posix()}; sleep 600"
    monkeypatch.setattr(link, "SILENCE", 600)
    seen = woken(config(f'[[remote]]\nhost = "far"\nvia = ["env"]\ncommand = "{command}"'))
    assert seen.report.problems == ()
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3600)
    assert until(lambda: seen.report.problems)[0].kind is ProblemKind.LINK_DOWN
