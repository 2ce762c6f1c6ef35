import sys
import time

import psutil
import pytest

from ringdeck.sources.claude.sessions import agents
from ringdeck.sources.claude.sessions.roster import Roster
from tests.harness.world import until


class Clocked:
    """A roster on a clock that the test moves."""

    def __init__(self, world):
        self.roster, self.now, self.world = Roster(world.claude_dir), 0.0, world

    def after(self, seconds=0.0):
        self.now += seconds
        self.roster.refresh(self.now, sweep=True)
        until(lambda: [self.roster.refresh(self.now, sweep=False)] and not self.roster.asking)
        return [entry.pid for entry in self.roster.entries]

    @property
    def asked(self):
        return self.world.claude_calls().count("agents --json")


@pytest.fixture
def clocked(world):
    return Clocked(world)


def test_claude_is_asked_only_when_sessions_come_or_go_and_every_two_minutes(world, clocked):
    first = world.add("a")
    assert (clocked.after(), clocked.asked) == ([first.pid], 1)
    second = world.add("b")
    assert (clocked.after(1), clocked.asked) == ([first.pid], 1)
    assert (clocked.after(1), clocked.asked) == ([first.pid, second.pid], 2)
    first.register(status="busy")
    clocked.after(119)
    assert (clocked.roster.entries[0].status, clocked.asked) == ("busy", 2)
    clocked.after(1)
    assert clocked.asked == 3
    assert world.claude_calls().count("--version") == 1


def test_the_listing_decides_which_sessions_exist(world, clocked):
    world.add("a")
    world.write(world.claude_dir / "listing", [])
    assert clocked.after() == []


def test_sessions_that_the_registry_lacks_are_asked_about_every_five_seconds(world, clocked):
    session = world.add("a")
    session.registry.unlink()
    session.registry.parent.rmdir()
    assert clocked.after() == [session.pid]
    clocked.after(5)
    assert (clocked.asked, clocked.roster.problems) == (2, [])


def test_dead_zombie_and_reused_pids_are_dropped(world, clocked):
    dead, zombie, alive = world.add("dead"), world.add("zombie"), world.add("alive")
    world.add("reused", startedAt=(time.time() - 3600) * 1000)
    if psutil.LINUX:
        world.add("reused too", procStart="1")
    assert clocked.after() == [dead.pid, zombie.pid, alive.pid]
    dead.kill()
    zombie.process.kill()
    until(lambda: psutil.Process(zombie.pid).status() == psutil.STATUS_ZOMBIE)
    assert clocked.after(1) == [alive.pid]


def test_jobs_and_doubled_rows(world, clocked):
    world.unregistered += [
        {"sessionId": "queued", "kind": "background", "state": "working"},
        {"sessionId": "over", "kind": "background", "state": "done"},
        {"sessionId": "../escape"},
    ]
    moved = world.add("a")
    job = world.add("a", id=moved.id, kind="bg")
    assert clocked.after() == [None, job.pid]
    assert len(clocked.roster.problems) == 1


def test_a_torn_registry_file_changes_nothing_and_a_broken_one_is_reported(world, clocked):
    session = world.add("a")
    clocked.after()
    session.registry.write_text('{"pid": 1')
    assert (clocked.after(1), clocked.roster.problems) == ([session.pid], [])
    assert clocked.after(3) == [session.pid]
    assert str(session.registry) in str(clocked.roster.problems[0])


def test_key_files_are_never_opened(world):
    session = world.add("a")
    world.write(session.registry.with_suffix(".key"), "secret")
    spy = "import sys; sys.addaudithook(lambda event, on: event == 'open' and print(on[0]))"
    run = "from ringdeck.cli.main import dispatch; dispatch(['status', '--json'])"
    opened = world.call(sys.executable, "-c", f"{spy}; {run}").stdout.splitlines()
    assert [path for path in opened if "/.claude/sessions/" in path and path != str(session.registry)] == []
    assert str(session.registry) in opened


def test_a_child_that_claude_leaves_behind_holds_nothing_up(world, clocked):
    stay = f"import os, time; os.setsid()\nwhile os.path.exists('{world.home}'): time.sleep(0.2)"
    world.mend_claude(before=f'{sys.executable} -c "{stay}" &')
    session = world.add("a")
    assert (clocked.after(), clocked.roster.problems) == ([session.pid], [])


def test_a_claude_without_agents_is_never_given_the_word(world, clocked):
    calls = world.recorder("claude", then="echo '2.1.100 (Claude Code)'")
    session = world.add("a")
    assert clocked.after() == [session.pid]
    assert calls() == [["--version"]]
    assert "too old" in str(clocked.roster.problems[0])


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("sleep 600", "did not answer"),
        ("while :; do printf %0999999d 1; done", "more than 4 MB"),
        ("exit 3", "with 3"),
    ],
)
def test_a_claude_that_hangs_floods_or_fails_leaves_the_registry(world, clocked, monkeypatch, fault, words):
    monkeypatch.setattr(agents, "TIMEOUT", 1 if "sleep" in fault else 30)
    world.mend_claude(before=fault)
    session = world.add("a")
    assert clocked.after() == [session.pid]
    assert words in str(clocked.roster.problems[0])
    world.mend_claude(before="echo '[warn] node 18.1.0 is old'")
    assert (clocked.after(120), clocked.roster.problems) == ([session.pid], [])
