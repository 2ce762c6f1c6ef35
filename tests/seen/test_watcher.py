"""Every ringdeck agrees on what you have seen, by a press or by input to a session's terminal."""

import json
import os
import shlex
import time

import pytest

from tests.harness.pixels import is_black
from tests.harness.records import prompt, reply, turn_end
from tests.harness.snapshots import save_as_the_mod
from tests.harness.system import WINE
from tests.harness.terminals import posix_only
from tests.harness.world import RINGDECK, until

PRESS_RULE = '[[key]]\nname = "*"\npress = ["raise"]\n'


@pytest.fixture(autouse=True)
def presses(world):
    world.write(world.config, PRESS_RULE)
    return world.recorder("raise")


def finish(session, at=None):
    session.append(prompt("a private topic"), reply(50_000), turn_end(at=at))


def seen(world):
    return [row["seen"] for row in world.status()["sessions"]]


def is_done(deck, key):
    return key in deck.keys and min(deck.keys[key].getpixel((4, 4))) > 230


def in_terminal(world, folder, **options):
    """A session whose process reads a terminal, and a function that types into that."""
    controller, tty = os.openpty()
    reader = world.spawn("cat", preexec_fn=lambda: os.login_tty(tty))
    os.utime(tty, (1, 1))

    def type_key(at=None):
        if at:
            os.utime(tty, (at, at))
            return
        os.write(controller, b"\n")
        until(lambda: os.stat(tty).st_atime > 1)

    return world.add(folder, pid=reader.pid, **options), type_key


def test_a_press_and_focus_clear_a_turn_for_every_ringdeck_and_one_from_before_the_start_is_seen(world):
    old, first, second = (world.add(name, 50_000) for name in ("old", "first", "second"))
    finish(old)
    deck, _ = world.plug(), world.start("run")
    until(lambda: 2 in deck.keys and not is_black(deck.keys[2]))
    finish(first)
    finish(second)
    until(lambda: is_done(deck, 1) and is_done(deck, 2) and seen(world) == [True, False, False])
    world.ringdeck("focus")
    until(lambda: not is_done(deck, 2))
    assert (is_done(deck, 0), is_done(deck, 1)) == (False, True)
    deck.press(1)
    until(lambda: seen(world) == [True, True, True])
    stored = (world.state / "seen.json").read_text()
    assert (json.loads(stored)["format"], "first" in stored, "private" in stored) == (1, False, False)


def test_a_press_that_fails_leaves_its_session_unseen_and_last_until_one_works(world, presses):
    world.write(world.config, f'[[key]]\nname = "lost"\npress = ["missing"]\n{PRESS_RULE}')
    world.add("lost", status="waiting", statusUpdatedAt=1000)
    world.add("near", status="waiting", statusUpdatedAt=2000)
    world.ringdeck("focus", code=1)
    assert seen(world) == [False, False]
    world.ringdeck("focus")
    assert (seen(world), len(presses())) == ([False, True], 1)
    world.recorder("missing")
    world.ringdeck("focus", "lost")
    assert seen(world) == [True, True]


def test_a_key_whose_press_fails_still_says_done(world):
    world.write(world.config, '[[key]]\nname = "*"\npress = ["missing"]')
    session = world.add("api", 50_000)
    deck, run = world.plug(), world.start("run")
    until(lambda: 0 in deck.keys and not is_black(deck.keys[0]))
    finish(session)
    until(lambda: is_done(deck, 0))
    deck.press(0)
    until(lambda: "cannot start missing" in run.log and not is_done(deck, 0))  # it says that it has failed
    until(lambda: is_done(deck, 0) and seen(world) == [False])


@posix_only
def test_input_to_a_terminal_counts_unless_a_press_has_just_left_it(world):
    (typed, type_key), (left, lose_focus) = (in_terminal(world, name) for name in ("typed", "left"))
    for session in (typed, left):
        finish(session, at=time.time() - 60)
    watch = world.watch()
    watch.shows(name="typed", seen=False)
    type_key()
    watch.shows(name="typed", seen=True)
    world.ringdeck("focus", "typed")
    lose_focus()
    assert seen(world) == [True, False]


@posix_only
def test_input_that_reaches_several_terminals_at_once_is_not_yours_and_never_becomes_so(world):
    (first, to_first), (second, to_second), (_, to_busy) = (in_terminal(world, name) for name in "abc")
    now = time.time()
    for session in (first, second):
        finish(session, at=now - 60)
    for send in (to_first, to_second):
        send(at=now - 50)
    assert seen(world) == [False, False, None]
    for send in (to_second, to_busy):
        send(at=now - 40)
    assert seen(world) == [False, False, None]
    to_second(at=now - 30)
    assert seen(world) == [False, True, None]


@posix_only
def test_where_the_mod_runs_its_word_counts_and_the_access_time_does_not(world):
    (in_a_terminal, send), in_an_editor = in_terminal(world, "terminal"), world.add("editor")
    now = time.time()

    def seen_with(**keyboard):
        for session in (in_a_terminal, in_an_editor):
            save_as_the_mod(session, 50_000, **keyboard)
        return seen(world)

    for session in (in_a_terminal, in_an_editor):
        session.register(status="waiting", statusUpdatedAt=(now - 60) * 1000)
    send()
    assert seen_with(has_keyboard=True, used_at=now - 70) == [False, False]
    assert seen_with(has_keyboard=True, used_at=now + 3600) == [False, False]
    assert seen_with(has_keyboard=False, used_at=now - 50) == [True, True]


@posix_only
@pytest.mark.skipif(WINE, reason="under Wine, sh cannot start a program and then go on")
def test_input_on_a_remote_counts_here(world):
    far, type_key = in_terminal(world, "far", claude_dir=world.home / "far")
    finish(far, at=time.time() - 60)
    via = ["env", f"CLAUDE_CONFIG_DIR={world.home}/far", f"XDG_STATE_HOME={world.home}/far-state"]
    command = json.dumps(shlex.quote(str(RINGDECK)))
    world.write(world.config, f'[[remote]]\nhost = "box"\nvia = {json.dumps(via)}\ncommand = {command}')
    watch = world.watch()
    watch.shows(host="box", seen=False)
    type_key()
    watch.shows(host="box", seen=True)


@pytest.mark.parametrize("damage", [b"\0{", b'{"format": 1, "marks": {"a": 5}}', "a folder"])
def test_a_bad_file_costs_only_what_it_held(world, presses, damage):
    if damage == "a folder":
        (world.state / "seen.json").mkdir(parents=True)
    else:
        world.write(world.state / "seen.json", damage)
    for name, since in (("one", 1000), ("two", 2000)):
        world.add(name, status="waiting", statusUpdatedAt=since)
    world.write(
        world.config, PRESS_RULE.replace('"]', '", "{cwd}"]') + '[[key]]\nposition = 5\nshow = "next"'
    )
    deck, run = world.plug(), world.start("run")
    until(lambda: 1 in deck.keys and not is_black(deck.keys[1]))
    deck.press(4)
    deck.press(4)
    until(lambda: len(presses()) == 2)
    assert sorted(os.path.basename(folder) for [folder] in presses()) == ["one", "two"]
    if damage == "a folder":
        until(lambda: "Cannot write" in run.log)
    else:
        until(lambda: seen(world) == [True, True])


def test_run_notifies_with_the_name_as_text_though_the_command_hangs_and_preview_does_not(world, presses):
    notices = world.recorder("tell", then="exec sleep 60")
    world.write(world.config, f'notify = ["tell", "{{name}}", "{{why}} {{other}}"]\n{PRESS_RULE}')
    world.add("before", status="waiting", statusUpdatedAt=1000)
    session = world.add("api", 50_000, name="$(x) {why}; y", nameSource="user")
    deck, _ = world.plug(), world.start("run")
    preview = world.start("preview", "--watch")
    until(lambda: 1 in deck.keys and not is_black(deck.keys[1]) and preview.out)
    finish(session)
    until(notices)
    session.register(status="waiting", statusUpdatedAt=time.time() * 1000)
    until(lambda: any("waiting {other}" in notice for notice in notices()))
    deck.press(1)
    until(presses)
    assert notices() == [["$(x) {why}; y", f"{why} {{other}}"] for why in ("finished", "waiting")]
