"""Who needs you among real sessions, what they ask for, and what goes on in the background."""

import json
import os
import sys
import time

import pytest

from ringdeck.base.processes import terminal_device_of
from ringdeck.model.faces import DisplayState, Ring, SessionFace, Tone
from tests.conformance import mcp_server
from tests.conformance.model_api import plan_usage
from tests.conformance.test_numbers import GAINED, LOST, saved
from tests.conformance.test_statusline import SUBSCRIBER
from tests.harness.pixels import shows
from tests.harness.terminals import TWO_LOOKS, tmux_client
from tests.harness.world import until

pytestmark = pytest.mark.conformance

CRON_ROUND = "CRON_ROUND" in os.environ  # to wait for one, which takes up to a minute
SECRET = "sk-hunter2"


def test_with_the_mod_gaining_the_keyboard_or_typing_is_seeing_and_other_input_is_not(world, lab):
    world.ringdeck("mod", "install")
    claude, watch = lab.start(), world.watch()
    claude.say("@use=20000")
    watch.shows(tokens_used=20_000, window_source="agent", seen=False)
    os.utime(terminal_device_of(claude.pid), (1, 1))  # or Linux may not note the next input
    claude.tmux("send-keys", "-l", f"\x1b[?997;1n{LOST}")  # the terminal's theme has turned dark
    until(lambda: saved(claude).get("has_keyboard") is False)
    assert world.status()["sessions"][0]["seen"] is False
    claude.tmux("send-keys", "-l", GAINED)
    watch.shows(seen=True)
    claude.say("@use=30000")
    watch.shows(tokens_used=30_000, state="idle", seen=False)  # though it has the keyboard
    claude.tmux("send-keys", "-l", "a")
    watch.shows(seen=True)


def test_five_presses_of_next_visit_all_five_and_only_typing_clears_a_pane(world, lab):
    def in_front():
        return world.call("tmux", "list-clients", "-F", "#{pane_id}").stdout.strip()

    def seen():
        return {row["name"]: row["seen"] for row in watch.status["sessions"]}

    world.write(world.config, '[[key]]\nposition = 15\nshow = "next"')
    scripts = {
        "done-1": "@use=20000",
        "done-2": "@use=20000",
        "asks-1": "@call:bash",
        "fails": "@fail=500",
        "asks-2": "@call:question",
    }
    sessions = {name: lab.start(folder=name, CLAUDE_CODE_MAX_RETRIES="0") for name in scripts}
    deck, _, watch = world.plug(), world.start("run"), world.watch()
    with tmux_client(world, sessions["done-1"].pane) as keyboard:
        for name, script in scripts.items():
            sessions[name].say(script)
        until(lambda: seen() == dict.fromkeys(scripts, False))
        time.sleep(TWO_LOOKS)
        assert seen() == dict.fromkeys(scripts, False), "done-1 is in front, but nobody has typed"
        for name in ("asks-1", "asks-2", "fails", "done-2", "done-1"):
            assert seen()[name] is False, "leaving a pane is no input to it"
            deck.press(14)
            until(lambda name=name: in_front() == sessions[name].pane and seen()[name])

        for name in ("done-1", "done-2"):
            sessions[name].say("@use=30000")
            watch.shows(name=name, tokens_used=30_000, seen=False)
        time.sleep(TWO_LOOKS)
        os.write(keyboard, b"x")
        watch.shows(name="done-1", seen=True)
        until(
            lambda: shows(
                deck, 0, SessionFace(("done-1",), Ring("8", 8, Tone.CALM, 91.75), DisplayState.IDLE)
            )
        )

        sessions["done-1"].key("C-u")
        sessions["done-1"].say("@use=40000")
        watch.shows(name="done-1", tokens_used=40_000, seen=False)
        time.sleep(1)  # tmux tells whole seconds
        os.write(keyboard, b"\x02")  # tmux's own prefix, which reaches no pane
        watch.shows(name="done-1", seen=True)
        assert seen()["done-2"] is False


def test_what_it_asks_for_and_a_secret_in_a_command_is_nowhere(world, lab):
    asked = {
        "git push…": (
            "Bash",
            {"command": f"TOKEN={SECRET} git push https://{SECRET}@git.test; touch {SECRET}"},
        ),
        "Edit invoice.py": ("Edit", {"file_path": "invoice.py", "old_string": "", "new_string": SECRET}),
        "docs.test": ("WebFetch", {"url": f"https://docs.test/?key={SECRET}", "prompt": "read"}),
        "create_issue": ("mcp__tracker__create_issue", {"token": SECRET}),
    }
    servers = {"mcpServers": {"tracker": {"command": sys.executable, "args": [mcp_server.__file__]}}}
    world.write(world.config, '[[key]]\nname = "*"\npress = ["/bin/true"]')  # there is no window to raise
    deck, run, watch = world.plug(), world.start("run", "--debug"), world.watch()
    claude = lab.start("--mcp-config", json.dumps(servers))
    for words, call in asked.items():
        lab.api.calls["it"] = call
        claude.say("@use=40000 @call:it")
        watch.shows(waiting_for="permission", asks_for=words)
        face = SessionFace(
            ("shop",), Ring("10", 10, Tone.CALM, 91.75), DisplayState.WAITING, f"{words}?", age="<1m"
        )
        until(lambda face=face: shows(deck, 0, face))
        assert SECRET not in world.ringdeck("status").stdout
        claude.sees("Do you want to")
        deck.press(0)
        watch.shows(seen=True)
        claude.key("Escape")
        watch.shows(state="idle", asks_for=None)
    run.stop()
    stored = "".join(path.read_text("latin-1") for path in world.state.rglob("*") if path.is_file())
    assert claude.entry()["sessionId"] in stored
    assert SECRET not in "".join([*watch.out, watch.log, run.log, stored])
    assert not any(words.rstrip("…") in run.log + stored for words in asked)


def test_a_shell_a_wakeup_and_a_cron_job_go_on_after_a_turn(world, lab):
    lab.prepare(world.claude_dir, permissions={"allow": ["Bash", "CronCreate"]})
    lab.api.calls |= {
        "shell": ("Bash", {"command": "sleep 600", "run_in_background": True}),
        "wake": ("ScheduleWakeup", {"delaySeconds": 900, "reason": "later", "prompt": "lab"}),
        "cron": ("CronCreate", {"cron": "* * * * *", "prompt": "lab @use=33000", "recurring": True}),
    }
    watch = world.watch()
    claude = lab.start()
    claude.say("@call:shell")
    watch.shows(background="shell")
    claude.say("@call:wake")
    assert 800 < watch.shows(background="wakeup")["wakes_at"] - time.time() < 1000
    claude.say("@use=20000 @call:cron")
    finished_at = until(lambda: watch.shows(tokens_used=20_000, state="idle")["finished_at"])
    if CRON_ROUND:
        watch.shows(120, tokens_used=33_000, state="idle", background="wakeup", finished_at=finished_at)
    else:
        assert (watch.shows(background="wakeup")["wakes_at"] or 0) < time.time() + 120


def test_a_limit_tells_its_reset_and_a_random_worktree_its_repository(world, lab):
    repository = lab.work / "shop"
    world.call("git", "init", repository)
    author = ("-c", "user.name=dev", "-c", "user.email=dev@shop.test")
    world.call("git", *author, "commit", "--allow-empty", "-m", "Start", cwd=repository)
    trusted = {str(repository): {"hasTrustDialogAccepted": True}}
    world.write(world.claude_dir / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})
    watch = world.watch()
    claude = lab.start("--worktree", CLAUDE_CODE_MAX_RETRIES="0", **SUBSCRIBER)
    lab.api.extra_headers = plan_usage(1, 0.3, status="rejected")
    claude.say("@fail=429")
    reset = int(lab.api.extra_headers["anthropic-ratelimit-unified-reset"])
    assert "worktrees" in watch.shows(error="rate_limit", resets_at=reset)["cwd"]
    row = world.ringdeck("status").stdout.splitlines()[1]
    assert (row.split()[0], f"limit till {time.strftime('%H:%M', time.localtime(reset))}" in row) == (
        "shop",
        True,
    )
