"""Which sessions exist, as the source for a config folder reports them."""

import os
import sys
import time
from pathlib import Path

import psutil
import pytest

from ringdeck.model.report import ProblemKind
from ringdeck.sources.claude.sessions import agents
from ringdeck.sources.claude.sessions.registry import Registry
from ringdeck.sources.claude.source import ClaudeFolder
from tests.harness import system
from tests.harness.records import record
from tests.harness.world import until


class Folder:
    """The source, with every report that it has published."""

    def __init__(self, world):
        self.world = world
        self.source = None
        self.published = []

    def current_pids(self):
        self.source = self.source or ClaudeFolder(self.world.claude_dir, self._note)
        self.source.wait_until_current()
        return self.pids

    def _note(self):
        if self.source:
            self.published.append([session.pid for session in self.report.sessions])

    @property
    def report(self):
        return self.source.report(time.monotonic())

    @property
    def pids(self):
        return [session.pid for session in self.report.sessions]

    @property
    def asked(self):
        return self.world.claude_calls().count("agents --json")


@pytest.fixture
def folder(world, monkeypatch):
    monkeypatch.setattr(agents, "AFTER_CHANGE", 0.1)
    folder = Folder(world)
    yield folder
    folder.source.close()


def list_only(world, *sessions):
    """Until the next session registers. Replaced whole, so that `claude` never prints half of it."""
    rows = [{"pid": session.pid, "sessionId": session.id} for session in sessions]
    system.replace(world.write(world.claude_dir / "rows", rows), world.claude_dir / "listing")


def add_unlisted(world, monkeypatch, name, **fields):
    with monkeypatch.context() as patch:
        patch.setattr(world, "write_listing", lambda claude_dir: None)
        return world.add(name, **fields)


def test_claude_is_asked_when_sessions_come_or_go_and_not_when_one_changes(world, folder):
    first = world.add("a")
    assert (folder.current_pids(), folder.asked) == ([first.pid], 1)
    second = world.add("b")
    assert (folder.current_pids(), folder.asked) == ([first.pid, second.pid], 2)
    first.register(status="busy")
    folder.current_pids()
    assert (folder.report.sessions[0].state, folder.asked) == ("working", 2)
    assert world.claude_calls().count("--version") == 1


def test_claude_is_also_asked_now_and_then_when_all_is_quiet(world, folder, monkeypatch):
    monkeypatch.setattr(agents, "WHEN_QUIET", 0.1)
    assert folder.current_pids() == []
    world.unregistered.append({"sessionId": "queued", "kind": "background", "state": "working"})
    world.write_listing(world.claude_dir)
    assert until(lambda: folder.pids) == [None]


def test_a_session_that_is_never_listed_gets_no_row_though_claude_is_asked_twice(world, folder):
    world.add("a")
    list_only(world)
    assert folder.current_pids() == []
    assert folder.asked >= 2


@pytest.mark.parametrize("answer", ["empty", "partial"])
def test_a_listing_that_leaves_sessions_out_drops_none_and_is_asked_again(world, folder, monkeypatch, answer):
    old = [world.add("a"), world.add("b")]
    pids = folder.current_pids()
    folder.published.clear()
    list_only(world, *(old[:1] if answer == "partial" else []))
    new = add_unlisted(world, monkeypatch, "new")
    assert folder.current_pids() == pids
    world.write_listing(world.claude_dir)
    until(lambda: folder.pids == [*pids, new.pid])
    assert all(published[:2] == pids for published in folder.published)


def test_sessions_that_the_registry_lacks_are_asked_about_often(world, folder, monkeypatch):
    monkeypatch.setattr(agents, "WHILE_UNREGISTERED", 0.1)
    session = world.add("a")
    session.registry.unlink()
    session.registry.parent.rmdir()
    assert folder.current_pids() == [session.pid]
    session.entry["status"] = "busy"
    world.write_listing(world.claude_dir)
    until(lambda: folder.report.sessions[0].state == "working")
    assert folder.report.problems == ()


def test_dead_zombie_and_reused_pids_are_dropped(world, folder):
    dead, zombie, alive = (world.add(name) for name in ("dead", "zombie", "alive"))
    world.add("reused", startedAt=(time.time() - 3600) * 1000)
    if psutil.LINUX:
        world.add("reused too", procStart="1")
    assert folder.current_pids() == [dead.pid, zombie.pid, alive.pid]
    dead.kill()
    zombie.process.kill()
    until(lambda: folder.pids == [alive.pid])


def test_jobs_and_doubled_rows(world, folder):
    world.unregistered += [
        {"sessionId": "queued", "kind": "background", "state": "working"},
        {"sessionId": "over", "kind": "background", "state": "done"},
        {"sessionId": "../escape"},
    ]
    moved = world.add("a")
    job = world.add("a", id=moved.id, kind="bg")
    assert folder.current_pids() == [None, job.pid]
    assert [problem.kind for problem in folder.report.problems] == [ProblemKind.UNREADABLE_ROWS]


def test_with_no_listing_spares_and_parked_terminals_get_no_row(world, folder):
    world.mend_claude(before="exit 1")
    spare = world.add("spare", kind="bg", spare=True)
    world.add("parked", parkedJobId="0a1b2c3d")
    assert folder.current_pids() == []
    del spare.entry["spare"]
    spare.register()
    assert folder.current_pids() == [spare.pid]


def queue_job(world, **row):
    """As `claude agents` lists a job whose process has not started."""
    world.unregistered.append({"sessionId": "the-job", "kind": "background", "id": "0a1b2c3d", **row})


@pytest.mark.parametrize("how", ["parked", "ended"])
def test_a_session_goes_in_the_report_in_which_its_job_replaces_it(world, folder, monkeypatch, how):
    old = world.add("a", 138_000)
    ordinary = world.add("b", 138_000)
    folder.current_pids()
    monkeypatch.setattr(agents, "AFTER_CHANGE", 600)
    queue_job(world)
    if how == "parked":
        old.register(parkedJobId="0a1b2c3d")
    else:
        old.append(record("continued-in", continuedInSessionId="the-job"))
        old.end()
    ordinary.end()
    until(lambda: folder.pids == [old.pid])

    monkeypatch.setattr(agents, "AFTER_CHANGE", 0)
    folder.source.poller.request_poll(folder.source._finder)
    world.write(world.claude_dir / "sessions/other", "")  # so that it works out anew when to ask
    until(lambda: folder.pids == [None])
    assert folder.report.sessions[0].replaces.process == old.pid
    job = world.add("a", id="the-job", kind="bg", jobId="0a1b2c3d")
    until(lambda: folder.pids == [job.pid])
    assert folder.report.sessions[0].replaces.process == "the-job"
    assert all(len(set(pids) - {ordinary.pid}) == 1 for pids in folder.published)


def test_a_session_whose_job_is_not_listed_goes_all_the_same(world, folder):
    old = world.add("a", 138_000)
    folder.current_pids()
    old.append(record("continued-in", continuedInSessionId="the-job"))
    old.end()
    until(lambda: folder.pids == [])


def test_a_job_with_no_process_yet_waits_for_its_session_to_leave(world, folder):
    old = world.add("a", 138_000)
    folder.current_pids()
    world.write(world.claude_dir / "jobs/0a1b2c3d/state.json", {"movedFromSessionId": old.id})
    queue_job(world)
    other = world.add("b")  # which calls for a listing
    assert folder.current_pids() == [old.pid, other.pid]
    old.end()
    assert folder.current_pids() == [None, other.pid]
    assert folder.report.sessions[0].replaces.process == old.pid


def test_a_job_that_comes_before_its_session_has_ended_replaces_it_then(world, folder):
    old = world.add("a", 138_000)
    world.write(world.claude_dir / "jobs/0a1b2c3d/state.json", {"movedFromSessionId": old.id})
    job = world.add("a", id="the-job", kind="bg", jobId="0a1b2c3d")
    assert folder.current_pids() == [old.pid, job.pid]
    old.end()
    assert folder.current_pids() == [job.pid]
    assert folder.report.sessions[0].replaces.process == old.pid


def test_a_fork_in_the_background_is_listed_beside_its_original_and_replaces_nobody(world, folder):
    old = world.add("a", 138_000)
    assert folder.current_pids() == [old.pid]
    flags = ["--resume", old.id, "--fork-session"]
    world.write(world.claude_dir / "jobs/0a1b2c3d/state.json", {"respawnFlags": flags})
    fork = world.add("a", kind="bg", jobId="0a1b2c3d")
    assert folder.current_pids() == [old.pid, fork.pid]
    old.end()
    assert folder.current_pids() == [fork.pid]
    assert folder.report.sessions[0].replaces is None


def test_a_claude_that_was_too_old_is_asked_again_though_its_file_is_the_same(world, folder):
    version = world.write(world.home / "version", "2.1.100 (Claude Code)\n")
    world.mend_claude(before=f'[ "$1" = --version ] && cat {version} && exit')
    folder.current_pids()
    assert "too old" in str(folder.report.problems[0])
    version.write_text("2.1.358 (Claude Code)\n")
    until(lambda: not folder.report.problems)


def test_a_torn_registry_file_changes_nothing_and_a_broken_one_is_reported(world, folder):
    session = world.add("a")
    folder.current_pids()
    folder.published.clear()
    session.registry.write_text('{"pid": 1')
    [problem] = until(lambda: folder.report.problems)
    assert problem.subject == str(session.registry)
    assert all(pids == [session.pid] for pids in folder.published)


def test_key_files_are_never_opened(world):
    session = world.add("a")
    world.write(session.registry.with_suffix(".key"), "secret")
    spy = "import sys; sys.addaudithook(lambda event, on: event == 'open' and print(on[0]))"
    run = "from ringdeck.cli.main import dispatch; dispatch(['status', '--json'])"
    opened = world.call(sys.executable, "-X", "utf8", "-c", f"{spy}; {run}").stdout.splitlines()
    assert [
        path
        for path in opened
        if f"{session.registry.parent}{os.sep}" in path and path != str(session.registry)
    ] == []
    assert str(session.registry) in opened


@pytest.mark.skipif(sys.platform == "win32", reason="there is no setsid")
def test_a_child_that_claude_leaves_behind_holds_nothing_up(world, folder):
    stay = f"import os, time; os.setsid()\nwhile os.path.exists('{world.home}'): time.sleep(0.2)"
    world.mend_claude(before=f'{sys.executable} -c "{stay}" &')
    session = world.add("a")
    assert (folder.current_pids(), folder.report.problems) == ([session.pid], ())


def test_a_claude_without_agents_is_never_given_the_word(world, folder):
    calls = world.recorder("claude", then="echo '2.1.100 (Claude Code)'")
    session = world.add("a")
    assert folder.current_pids() == [session.pid]
    assert calls() == [["--version"]]
    assert "too old" in str(folder.report.problems[0])


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("sleep 600", "did not answer"),
        ("while :; do printf %0999999d 1; done", "more than 4 MB"),
        ("exit 3", "with 3"),
    ],
)
def test_a_claude_that_hangs_floods_or_fails_leaves_the_registry(world, folder, monkeypatch, fault, words):
    monkeypatch.setattr(agents, "TIMEOUT", 1 if "sleep" in fault else 30)
    world.mend_claude(before=fault)
    session = world.add("a")
    assert folder.current_pids() == [session.pid]
    assert words in str(folder.report.problems[0])
    monkeypatch.setattr(agents, "TIMEOUT", 30)
    world.mend_claude(before="echo '[warn] node 18.1.0 is old'")
    until(lambda: not folder.report.problems)
    assert folder.pids == [session.pid]


def test_a_registry_file_that_is_still_being_written_is_no_problem_and_an_old_broken_one_is(world):
    registry = Registry(world.claude_dir)
    world.write(registry.folder / "1.json", "")
    os.utime(world.write(registry.folder / "2.json", ""), (1, 1))
    registry.refresh(now=0)
    assert [Path(problem.subject).name for problem in registry.problems] == ["2.json"]
    registry.refresh(now=3)
    assert len(registry.problems) == 2


def empty_with_its_old_time(path):
    """As ext4 shows a file for a moment while it is rewritten in place."""
    path.write_bytes(b"")
    os.utime(path, (1, 1))


def test_a_file_that_is_empty_with_its_old_time_keeps_its_entry(world):
    session = world.add("a")
    registry = Registry(world.claude_dir)
    registry.refresh(now=0)
    empty_with_its_old_time(session.registry)
    registry.refresh(now=100)
    assert ([entry.pid for entry in registry.entries], registry.problems) == ([session.pid], [])


def test_a_file_that_is_first_seen_while_it_is_rewritten_is_read_again(world, monkeypatch):
    session = world.add("a")
    empty_with_its_old_time(session.registry)
    monkeypatch.setattr(time, "sleep", lambda _: session.register())
    registry = Registry(world.claude_dir)
    registry.refresh(now=0)
    assert ([entry.pid for entry in registry.entries], registry.problems) == ([session.pid], [])
