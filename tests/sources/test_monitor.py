"""The Monitor over real files: what wakes it, and what a disk that stops answering costs."""

import contextlib
import os
import sys
import threading
import time
import uuid

import pytest

from ringdeck.config.values import Config
from ringdeck.model.reading import Note
from ringdeck.model.report import ProblemKind, Report
from ringdeck.polling import notifier, poller, pool
from ringdeck.sources.claude import followers
from ringdeck.sources.claude.sessions import agents, registry
from ringdeck.sources.claude.tracker import Tracker
from ringdeck.sources.claude.transcript.projects import ProjectIndex
from ringdeck.sources.monitor import Monitor
from ringdeck.sources.remote import connection, wire
from tests.harness import other_agents as codex
from tests.harness import system
from tests.harness.other_agents import Codex, StatusWriter
from tests.harness.records import api_error, lines, prompt, reply
from tests.harness.values import config
from tests.harness.world import until

DISK_EVENTS = ("open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "subprocess.Popen")
WATCHES = notifier._InotifyWatches if sys.platform == "linux" else notifier._WatchdogWatches


class Woken:
    """Takes a report only when it has been woken, so a missing call of `wake` shows."""

    def __init__(self, settings=None):
        self._bell = threading.Event()
        self.monitor = Monitor(settings or Config(), self._bell.set)
        self._report = self.monitor.wait_for_report()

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
    for limit in ("READ_TIMEOUT", "FIRST_READ_TIMEOUT"):  # so that a slow machine is not taken for a hung one
        monkeypatch.setattr(poller, limit, 120)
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
def impatient(woken, monkeypatch):
    monkeypatch.setattr(poller, "READ_TIMEOUT", 0.5)
    monkeypatch.setattr(poller, "FIRST_READ_TIMEOUT", 0.5)


def test_the_report_is_the_same_object_until_something_changes(world, woken):
    session = world.add("api", 100_000)
    monitor = woken().monitor
    report = monitor.wait_for_report()
    monitor.configure(Config())
    assert monitor.wait_for_report() is report
    session.append(reply(200_000))
    assert monitor.wait_for_report() is not report


def test_notifications_alone_bring_replies_states_snapshots_and_new_sessions(world, woken, monkeypatch):
    first = world.add("first", 100_000)
    seen = woken()
    monkeypatch.setattr(poller, "WITH_NOTIFICATIONS", 3600)
    monkeypatch.setattr(poller, "WITHOUT_NOTIFICATIONS", 3600)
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


def stay_silent(_, folders):
    return set(folders)


def refuse(*_):
    raise OSError("the watch limit is reached")


@pytest.mark.parametrize("fault", ["silent", "refused", "hung"])
def test_without_notifications_everything_still_shows(world, woken, monkeypatch, fault):
    over = threading.Event()
    adds = {"silent": stay_silent, "refused": refuse, "hung": lambda *_: over.wait()}
    monkeypatch.setattr(WATCHES, "replace_with", adds[fault])
    if fault != "silent":  # where it knows, it must not go by the slow poll
        monkeypatch.setattr(poller, "WITH_NOTIFICATIONS", 3600)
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
def test_polling_alone_sees_everything(world, woken, disk, monkeypatch, what):
    monkeypatch.setattr(WATCHES, "replace_with", stay_silent)
    monkeypatch.setattr(poller, "WITH_NOTIFICATIONS", 0.1)
    session = world.add("api", 100_000)
    session.tell_status_line(100_000, 25)
    seen = woken()
    time.sleep(1.3)  # until then, fresh files are read again at every poll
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
        monkeypatch.setattr(poller, "READ_TIMEOUT", 0.5)
        disk.hang(session.cwd)
        seen.shows(api="stale")


def test_stuck_threads_are_capped_and_another_config_folder_goes_on(
    world, woken, disk, impatient, monkeypatch
):
    monkeypatch.setattr(pool, "_extra_threads", threading.Semaphore(4))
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
    settings = config('claude_dirs = ["~/second"]\n[[key]]\nname = "api"\nwindow = "200k"')
    touched = []
    hooks = [lambda event: event in DISK_EVENTS and touched.append(threading.current_thread())]
    sys.addaudithook(lambda event, _: hooks and hooks[0](event))  # none can be removed
    for name in ("stat", "lstat", "access"):  # which raise no audit event
        call = getattr(os, name)

        def noting(*arguments, call=call, **options):
            touched.append(threading.current_thread())
            return call(*arguments, **options)

        monkeypatch.setattr(os, name, noting)
    with Monitor(Config(), lambda: None) as monitor:
        monitor.configure(settings)
        until(lambda: monitor.report(time.monotonic()).sessions)
    hooks.clear()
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


@pytest.mark.parametrize(
    ("broken", "reader"),
    [
        ("claude", "claude.source.ClaudeFolder._choose_shown"),
        ("codex", "codex.threads.CodexThreads.report"),
        ("pi", "status_files.StatusFiles.report"),
    ],
)
def test_a_reader_that_raises_costs_only_its_own_sessions_until_it_works_again(
    world, woken, monkeypatch, broken, reader
):
    def stale(report):
        return {each.agent: each.stale for each in report.sessions}

    world.add("api", 100_000)
    StatusWriter(world)
    Codex(world).hold(codex.event("task_started"), codex.count(50_000))
    seen = woken()
    working = dict.fromkeys(["claude", "codex", "pi"], False)
    until(lambda: stale(seen.report) == working)
    with monkeypatch.context() as patch:
        patch.setattr(f"ringdeck.sources.{reader}", lambda *_: 1 / 0)
        report = seen.monitor.wait_for_report()
        assert stale(report) == working | {broken: True}
        assert [problem.kind for problem in report.problems] == [ProblemKind.CRASHED]
    until(lambda: stale(seen.report) == working)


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
    assert world.status()["usage"][0]["five_hour"].items() >= {"pct_used": 42, "resets_at": resets_at}.items()
    monkeypatch.setattr(time, "time", lambda: resets_at + 1)
    until(lambda: seen.report.usage[0].five_hour is None)


def test_clear_asks_neither_claude_nor_any_other_project_folder(world, woken, monkeypatch):
    old = world.claude_dir / "projects/old"
    old.mkdir(parents=True)
    os.utime(old, (1, 1))
    session = world.add("api", 100_000)
    seen = woken()
    listed = []
    listdir = os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    session.register(sessionId=str(uuid.uuid4()))
    seen.shows(api=None)
    session.append(reply(40_000))
    seen.shows(api=10)
    (old.parent / "new").mkdir()  # which brings the next look through the folders forward
    until(lambda: {str(session.transcript.parent), str(old.parent / "new")} <= set(listed))
    seen.monitor.wait_for_report()
    assert str(old) not in listed
    assert world.claude_calls().count("agents --json") == 1


def test_a_search_that_hangs_costs_no_session_its_key(world, woken, disk, impatient):
    (world.claude_dir / "projects/old").mkdir(parents=True)
    world.add("api", 100_000)
    disk.hang(world.claude_dir / "projects/old")
    seen = woken()
    seen.shows(api=25)
    assert [problem.subject for problem in seen.report.problems] == [str(world.claude_dir / "projects")]


@pytest.mark.parametrize("when", ["during the first read", "after it"])
def test_a_transcript_that_is_found_late_still_tells_how_its_process_began(world, woken, monkeypatch, when):
    session = world.add("api", statusUpdatedAt=time.time() * 1000 + 60_000)
    world.write(
        world.claude_dir / "projects/moved" / session.transcript.name, lines(prompt(), reply(100_000))
    )
    read, refresh = ProjectIndex.read, Tracker.refresh
    may_list = threading.Event()

    def refresh_and_let_it_list(tracker, *arguments):
        if when == "during the first read":
            may_list.set()
            until(lambda: tracker._projects.contents)
        refresh(tracker, *arguments)
        may_list.set()

    monkeypatch.setattr(ProjectIndex, "read", lambda *arguments: may_list.wait(60) and read(*arguments))
    monkeypatch.setattr(Tracker, "refresh", refresh_and_let_it_list)
    [result] = woken().monitor.folders[world.claude_dir].details.results
    assert (result.session.reading.pct_used, result.evidence.process.in_first_session) == (25, True)


def test_in_a_flood_a_number_waits_for_the_poll_and_a_change_of_state_does_not(world, woken, monkeypatch):
    busy = world.add("busy", 100_000, status="busy")
    failing = world.add("failing", 100_000, status="busy")
    seen = woken()
    monkeypatch.setattr(poller, "WITH_NOTIFICATIONS", 3600)
    monkeypatch.setattr(poller, "IN_A_FLOOD", 3600)
    monkeypatch.setattr(poller, "_FLOOD_WITHIN", 3600)
    monkeypatch.setattr(followers, "_URGENT_FOR", 3600)
    for number in range(poller.FLOOD):
        busy.append(reply(100_000 + number))
        time.sleep(0.02)
    until(lambda: busy.append(reply(100_000)) or seen.monitor.folders[world.claude_dir].poller._is_lagging)
    time.sleep(0.2)
    busy.append(reply(200_000))
    failing.register(status="idle")
    until(lambda: seen.report.sessions[1].state == "idle")
    failing.append(api_error())
    until(lambda: seen.report.sessions[1].state == "error")
    seen.shows(busy=25)
    monkeypatch.setattr(poller, "IN_A_FLOOD", 0.1)
    failing.register(status="busy")
    seen.shows(busy=50)


@pytest.mark.skipif(sys.platform != "linux", reason="only on Linux can a shell pose as Codex")
def test_in_a_flood_the_same_goes_for_agents_whose_state_is_in_the_same_file(world, woken, monkeypatch):
    thread = Codex(world, folder="codex").hold(codex.event("task_started"), codex.count(50_000))
    writer = StatusWriter(world, folder="pi", state="working", tokens_used=10, tokens_total=100)
    seen = woken()
    for name in ("WITH_NOTIFICATIONS", "IN_A_FLOOD", "_FLOOD_WITHIN"):
        monkeypatch.setattr(poller, name, 3600)
    until(lambda: writer.write() or seen.monitor.other_agents.poller._is_lagging)
    time.sleep(0.5)
    thread.append(codex.count(68_000))
    writer.write(tokens_used=20)
    time.sleep(0.5)
    seen.shows(codex=15, pi=10)
    thread.append(codex.event("task_complete"))
    until(lambda: [session.state for session in seen.report.sessions] == ["idle", "working"])
    writer.write(state="waiting")
    until(lambda: [session.state for session in seen.report.sessions] == ["idle", "waiting"])
    writer.write(tokens_used=30)
    time.sleep(0.5)
    monkeypatch.setattr(poller, "IN_A_FLOOD", 0.1)
    writer.write()
    seen.shows(codex=23, pi=30)


def test_one_reply_leaves_every_other_session_the_same_object(world, woken):
    first = world.add("first", 100_000)
    world.add("second", 100_000)
    seen = woken(config('[[key]]\nname = "*"\nwindow = "200k"'))
    before = seen.report.sessions
    first.append(reply(150_000))
    seen.shows(first=75, second=50)
    assert seen.report.sessions[1] is before[1]


def test_a_process_that_could_not_be_read_once_is_asked_about_again(world, woken, monkeypatch):
    session = world.add("api", 100_000)
    with monkeypatch.context() as failing:
        failing.setattr(registry, "registered_identity", lambda *_, **__: None)
        seen = woken()
        assert seen.report.sessions == ()
    session.register(status="busy")
    seen.shows(api=25)


def test_a_connection_goes_stale_as_soon_as_this_machine_wakes_from_a_suspend(world, woken, monkeypatch):
    status = world.write(world.home / "status", wire.encode(Report()) + b"\n")
    command = f"cat {status.as_posix()}; sleep 600"
    monkeypatch.setattr(connection, "SILENCE", 600)
    seen = woken(config(f'[[remote]]\nhost = "far"\nvia = ["env"]\ncommand = "{command}"'))
    assert seen.report.problems == ()
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 3600)
    assert until(lambda: seen.report.problems)[0].kind is ProblemKind.REMOTE_DOWN


@pytest.mark.skipif(sys.platform == "win32", reason="a symlink takes a privilege there")
def test_the_same_config_does_not_bring_back_a_second_name_for_a_folder(world, woken):
    world.add("api", 100_000)
    alias = world.home / "alias"
    alias.symlink_to(world.claude_dir)
    settings = Config(claude_dirs=(alias,))
    monitor = woken(settings).monitor
    assert list(monitor.folders) == [world.claude_dir]
    monitor.configure(settings)  # as `status --watch` does at each turn
    assert list(monitor.folders) == [world.claude_dir]
