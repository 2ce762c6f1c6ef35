"""Faults through the real loop. After each one ends, the keys are right again with no restart."""

import json
import os
import shutil
import sys
import time

import psutil
import pytest

from ringdeck.model.faces import DisplayState, Ring, SessionFace
from tests.harness import system
from tests.harness.pixels import has_arc, is_black, shows
from tests.harness.records import lines, reply
from tests.harness.world import until, without_root_powers


def posix(case):
    return pytest.param(case, marks=pytest.mark.skipif(system.WINDOWS, reason="no file modes, and no FIFOs"))


class Scene:
    """A session at 25% and a bystander at 10%, on a deck."""

    def __init__(self, world):
        self.session = world.add("api", 100_000)
        self.bystander = world.add("other", 40_000)
        self.deck = world.plug()
        self.run = world.start("run", preexec_fn=without_root_powers)
        self.reads(25)

    def reads(self, percent, key=0):
        until(lambda: has_arc(self.deck, key, "green", percent) and has_arc(self.deck, 1, "green", 10))

    def carries_on(self):
        self.session.append(reply(240_000))
        self.reads(60)
        assert self.run.stop() == 0
        assert "Traceback" not in self.run.log
        return not self.deck.faults


@pytest.fixture
def scene(world):
    return Scene(world)


def test_the_deck_is_unplugged_in_mid_image(scene):
    scene.deck.unplug_at_page = 1
    scene.session.append(reply(200_000))
    until(lambda: "No Stream Deck" in scene.run.log)
    scene.deck.plug()
    scene.reads(50)
    assert scene.carries_on()


def test_a_write_fails(world, scene):
    world.write(world.usb / "fail-write", "")
    scene.session.append(reply(200_000))
    scene.reads(50)
    assert "Lost" in scene.run.log
    assert scene.carries_on()


def test_the_reader_dies(world, scene):
    world.write(world.usb / "fail-read", "")
    scene.deck.move(14, down=False)
    until(lambda: scene.run.log.count("Drawing on") == 2)
    scene.deck.press(0)
    until(lambda: "api: " in scene.run.log)
    assert scene.carries_on()


@pytest.mark.parametrize("fault", ["missing", "sleep 600", "echo '<html>'; exit"])
def test_claude_fails(world, scene, fault):
    if fault == "missing":
        world.remove_program("claude")
    else:
        world.mend_claude(before=fault)
    world.add("new", 80_000)
    scene.reads(20, key=2)
    until(lambda: "session files alone" in scene.run.log)
    calls = len(world.claude_calls())
    world.mend_claude()
    until(lambda: "agents --json" in world.claude_calls()[calls:])
    told = [line for line in scene.run.log.splitlines() if "session files alone" in line]
    # On Windows the stand-in is replaced in two steps, and a call between them fails for another cause.
    assert len(told) == (len(set(told)) if sys.platform == "win32" else 1)
    assert scene.carries_on()


def test_claude_warns_before_its_json(world, scene):
    world.mend_claude(before="echo '[WARN] Update available'; echo also this >&2")
    world.add("new", 80_000)
    scene.reads(20, key=2)
    assert "session files alone" not in scene.run.log
    assert scene.carries_on()


def test_a_registry_file_is_torn(scene):
    until(lambda: len(scene.deck.keys) == 15)
    scene.deck.drawn.clear()
    scene.session.registry.write_text('{"pid":')
    until(lambda: "Cannot read" in scene.run.log)
    scene.session.register()
    assert scene.deck.drawn == []
    assert scene.carries_on()


@pytest.mark.parametrize("how", ["truncated", "replaced", "moved"])
def test_a_transcript_is_read_afresh(scene, how):
    path = scene.session.transcript
    content = lines(reply(8_000))
    if how == "truncated":
        path.write_bytes(content[:-1])
    elif how == "replaced":
        path.with_suffix(".new").write_bytes(content * 3)
        system.replace(path.with_suffix(".new"), path)
    else:
        system.patiently(lambda: path.parent.rename(path.parent.with_name("elsewhere")))
        (path.parent.with_name("elsewhere") / path.name).write_bytes(content)
    scene.reads(2)
    scene.session.append(b"\n")
    assert scene.carries_on()


@pytest.mark.parametrize("how", ["deleted", posix("unreadable"), posix("a FIFO")])
def test_a_transcript_that_cannot_be_read_is_stale(scene, how):
    path = scene.session.transcript
    if how == "unreadable":
        path.chmod(0)
    elif how == "deleted":
        system.patiently(path.unlink)
    else:
        os.mkfifo(path.with_suffix(".fifo"))
        path.with_suffix(".fifo").replace(path)
    until(lambda: shows(scene.deck, 0, SessionFace(("api",), Ring("stale"), DisplayState.STALE)))
    time.sleep(0.5)  # a few more polls, none of which may report it again
    assert scene.run.log.count(str(path)) == 1
    if how == "unreadable":
        path.chmod(0o600)
        scene.reads(25)
    else:
        path.unlink(missing_ok=True)
    assert scene.carries_on()


@pytest.mark.parametrize("how", [posix("read-only"), *(["full"] if psutil.LINUX else [])])
def test_the_state_folder_cannot_be_written(world, scene, how):
    process = psutil.Process(scene.run.process.pid)
    if how == "full":
        process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    else:
        world.state.chmod(0o500)
    scene.deck.unplug()
    scene.session.append(reply(200_000))
    until(lambda: "Cannot write" in scene.run.log)
    if how == "full":
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    else:
        world.state.chmod(0o700)
    until((world.state / "preview.png").exists)
    scene.deck.plug()
    assert scene.carries_on()


@pytest.mark.skipif(not psutil.LINUX, reason="needs prlimit")
def test_with_no_free_descriptor_sessions_go_stale_in_place_and_come_back(world):
    gone = world.add("gone", 8_000)
    session = world.add("api", 100_000)
    world.write(session.cwd / ".claude/settings.json", {"autoCompactWindow": 200_000})
    os.utime(session.cwd / ".claude/settings.json", (1, 1))
    deck, watch, run = world.plug(), world.watch(), world.start("run")
    until(lambda: has_arc(deck, 1, "green", 50))
    gone.end()
    until(lambda: len(watch.status["sessions"]) == 1 and is_black(deck.keys[0]))
    seen_from = len(watch.out)
    processes = [psutil.Process(running.pid) for running in (watch, run)]
    limits = processes[0].rlimit(psutil.RLIMIT_NOFILE)
    for process in processes:
        process.rlimit(psutil.RLIMIT_NOFILE, (3, limits[1]))
    session.append(reply(120_000))
    watch.shows(stale=True, pct_used=None)
    time.sleep(2.5)  # so that the registry and the processes are polled too
    until(lambda: shows(deck, 1, SessionFace(("api",), Ring("stale"), DisplayState.STALE)))
    for process in processes:
        process.rlimit(psutil.RLIMIT_NOFILE, limits)
    watch.shows(stale=False, pct_used=60)
    until(lambda: has_arc(deck, 1, "green", 60))
    assert {len(json.loads(line)["sessions"]) for line in watch.out[seen_from:]} == {1}
    assert "Too many open files" in run.log
    assert "thread failed" not in run.log


def test_a_deck_is_taken_even_with_no_room_for_its_lock(world):
    shutil.rmtree(world.state, ignore_errors=True)
    world.write(world.state, "a file where the folder should be")
    assert Scene(world).carries_on()
