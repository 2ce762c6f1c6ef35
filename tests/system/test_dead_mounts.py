"""The real kernel stops answering for a folder. One stuck thing costs only itself."""

import json
import os
import subprocess
import sys

import pytest

from tests.harness.dead_mounts import DeadMounts
from tests.harness.other_agents import StatusWriter
from tests.harness.pixels import arc, has_arc
from tests.harness.records import reply
from tests.harness.world import RINGDECK, Running, until

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(sys.platform != "linux", reason="needs mount namespaces and /dev/fuse"),
]


@pytest.fixture
def mounts(world, needs):
    needs("unshare", "nsenter")
    return DeadMounts(world)


def start(world, mounts, *arguments, before=()):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return Running(world.spawn(*mounts.enter, *before, RINGDECK, *arguments, text=True, **pipes))


def folder_of(session, which):
    return session.cwd if which == "working folder" else session.transcript.parent


@pytest.mark.parametrize("which", ["working folder", "transcript's folder"])
def test_a_hung_session_goes_stale_and_recovers_while_the_other_keys_go_on(world, mounts, which):
    hung = world.add("hung", 100_000)
    other = world.add("other", 40_000)
    deck = world.plug()
    run = start(world, mounts, "run")
    watch = start(world, mounts, "status", "--json", "--watch")
    until(lambda: has_arc(deck, 0, "green", 25) and has_arc(deck, 1, "green", 10))
    watch.shows(name="hung", pct_used=25)

    mounts.hang(folder_of(hung, which))
    assert watch.shows(name="hung", stale=True)["pct_used"] is None
    until(lambda: arc(deck.keys[0]) == (None, 0) and "do not answer" in run.log)
    other.append(reply(200_000))
    world.add("new", 80_000)
    until(lambda: has_arc(deck, 1, "green", 50) and has_arc(deck, 2, "green", 20))

    hung.append(reply(240_000))
    mounts.mend(folder_of(hung, which))
    until(lambda: has_arc(deck, 0, "green", 60))

    mounts.hang(folder_of(hung, which))
    until(lambda: arc(deck.keys[0]) == (None, 0))
    # Both at once: Linux keeps whichever waits behind the other's look-up until that one has ended.
    watch.process.terminate()
    assert (run.stop(), watch.process.wait(30)) == (0, 0)
    assert "Traceback" not in run.log


def test_a_project_that_does_not_answer_from_the_start_costs_only_its_branch_and_settings(world, mounts):
    """That is how macOS holds up a service, until the user has allowed it into Documents."""
    session = world.add("api", 100_000)
    world.write(session.cwd / ".git/HEAD", "ref: refs/heads/main")
    world.write(session.cwd / ".claude/settings.json", {"autoCompactWindow": 200_000})
    for path in session.cwd.glob(".claude/*"):
        os.utime(path, (0, 0))
    writer = StatusWriter(world, tokens_used=40_000, tokens_total=400_000)
    mounts.hang(session.cwd)
    watch = start(world, mounts, "status", "--json", "--watch")
    watch.shows(agent="claude", pct_used=25, stale=False)
    watch.shows(agent="pi", pct_used=10, branch=None, stale=False)
    assert watch.status["problems"] == [f"The files of {session.cwd} do not answer."]
    mounts.mend(session.cwd)
    watch.shows(agent="claude", pct_used=50, branch="main")
    writer.write(state="working")
    watch.shows(agent="pi", branch="main")
    assert watch.status["problems"] == []


def test_commands_answer_though_a_session_does_not(world, mounts):
    hung = world.add("hung", 100_000)
    world.add("other", 40_000)
    mounts.hang(hung.transcript.parent)
    status = start(world, mounts, "status", "--json")
    doctor = start(world, mounts, "doctor")
    context = start(world, mounts, "context", before=["env", f"CLAUDE_CODE_SESSION_ID={hung.id}"])
    assert [command.process.wait(30) for command in (status, doctor, context)] == [0, 1, 1]
    rows = json.loads(until(lambda: status.out)[0])["sessions"]
    assert [(row["name"], row["stale"], row["pct_used"]) for row in rows] == [
        ("hung", True, None),
        ("other", False, 10),
    ]
    until(lambda: any(line.startswith("FAIL hung") and "do not answer" in line for line in doctor.out))
    until(lambda: "did not answer" in context.log)


@pytest.mark.parametrize("which", ["state", "claude_dir"])
def test_a_hung_folder_that_all_need_makes_all_stale_until_it_recovers(world, mounts, which):
    session = world.add("api", 100_000)
    session.tell_status_line(100_000, 25)
    watch = start(world, mounts, "status", "--json", "--watch")
    watch.shows(pct_used=25)
    mounts.hang(getattr(world, which))
    watch.shows(stale=True, pct_used=None)
    # It waits behind the other's look-ups, which no signal can end.
    status = world.call(*mounts.enter, RINGDECK, "status", "--json", timeout=30)
    assert status.returncode == 0
    assert "do not answer" in json.loads(status.stdout)["problems"][0]
    session.append(reply(200_000))
    mounts.mend(getattr(world, which))
    watch.shows(stale=False, pct_used=50)
    until(lambda: watch.status["problems"] == [])


def test_with_the_watch_limit_reached_changes_still_show(world, needs):
    needs("unshare")
    session = world.add("api", 100_000)
    limited = 'echo 0 > /proc/sys/user/max_inotify_watches && exec "$@"'  # in this user namespace alone
    command = ["unshare", "--user", "--map-root-user", "sh", "-c", limited, "sh", RINGDECK]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    watch = Running(world.spawn(*command, "status", "--json", "--watch", "--debug", **pipes))
    watch.shows(pct_used=25)
    until(lambda: "Polling faster" in watch.log)
    session.append(reply(200_000))
    watch.shows(pct_used=50)
    assert watch.status["problems"] == []
