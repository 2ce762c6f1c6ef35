"""Each real agent goes through a day's events, and after each one ringdeck must agree with its screen."""

import os
import signal
import time

import pytest

from tests.harness.pixels import has_arc
from tests.harness.world import until

pytestmark = pytest.mark.conformance


def pids_in(watch):
    return [row["pid"] for row in watch.status["sessions"]]


def test_pi(world, others):
    world.remove_program("claude")
    watch = world.watch()
    world.ringdeck("extension", "install", "pi")
    pi, twin = others.start("pi"), others.start("pi")
    first = pi.agrees(watch, state="idle", name="shop", branch="main")
    pi.say(138_000, watch, pct_used=35, tokens_total=400_000, compacts_at=383_616, model="big")
    twin.say(137_600, watch, pct_used=34)
    pi.say(204_000, watch, pct_used=51)

    pi.type("/tree")
    pi.sees("Session Tree")
    pi.keys("Up", "Up", "Enter")
    pi.sees("No summary")
    pi.keys("Enter")
    pi.agrees(watch, tokens_used=138_000, finished_at=None)

    pi.send("+fail=401")
    pi.agrees(watch, state="error", error="auth", finished_at=None)
    pi.type("/compact")
    pi.agrees(watch, tokens_used=None)
    pi.say(383_616, watch)
    pi.send("+use=383617")
    pi.agrees(watch, state="idle", tokens_used=None)
    pi.type("/new")
    until(lambda: watch.shows(pid=pi.pid)["session_id"] != first["session_id"])
    pi.say(40_000, watch, pct_used=10)

    twin.agrees(watch, tokens_used=137_600)
    os.kill(twin.pid, signal.SIGKILL)
    until(lambda: pids_in(watch) == [pi.pid])
    until(lambda: [file.name for file in world.state.glob("agents/*.json")] == [f"pi.{pi.pid}.json"])
    assert watch.status["problems"] == []

    # A status folder that cannot be written costs the key, and nothing of Pi's.
    (world.state / "agents").rename(world.state / "gone")
    world.write(world.state / "agents", "")
    pi.send("+use=80000")
    pi.sees(r"20\.0%/400k")
    assert "ringdeck" not in pi.screen().partition("+use=40000")[2]


def opencode_waits_and_fails(code, watch, first):
    """A subagent's permission, a question and a failed login read the same in both releases."""
    code.send("+use=160000 +call:agent")
    code.agrees(watch, state="waiting", waiting_for="permission", session_id=first["session_id"])
    code.keys("Enter")
    code.agrees(watch, state="idle", tokens_used=160_000)
    code.send("+use=170000 +call:question")
    code.agrees(watch, state="waiting", waiting_for="question")
    code.keys("Enter")
    code.agrees(watch, state="idle", tokens_used=170_000)
    code.send("+fail=401")
    code.agrees(watch, state="error", error="auth", finished_at=None)


def test_opencode(world, others):
    world.remove_program("claude")
    watch = world.watch()
    world.ringdeck("extension", "install", "opencode")
    code, twin = others.start("opencode"), others.start("opencode")
    code.agrees(watch, state="idle", name="shop", tokens_used=None)
    first = code.say(138_000, watch, pct_used=35, tokens_total=400_000, compacts_at=368_000, model="big")
    twin.say(137_999, watch, pct_used=34)
    code.say(204_000, watch, pct_used=51)
    code.type("/undo")
    code.sees("reverted")
    code.agrees(watch, state="idle")
    code.keys("C-c")  # clears the prompt that came back

    opencode_waits_and_fails(code, watch, first)
    code.type("/compact")
    code.agrees(watch, state="idle", tokens_used=7_000)
    code.say(367_999, watch)
    code.send("+use=368000")
    code.agrees(watch, state="idle", tokens_used=7_000)
    code.type("/new")
    code.agrees(watch, tokens_used=None)
    assert code.say(40_000, watch, pct_used=10)["session_id"] != first["session_id"]

    twin.agrees(watch, tokens_used=137_999)
    os.kill(twin.pid, signal.SIGKILL)
    until(lambda: pids_in(watch) == [code.pid])
    assert watch.status["problems"] == []


def test_opencode_2_and_an_uninstall_that_leaves_nothing_of_it(world, others):
    world.remove_program("claude")
    watch = world.watch()
    world.ringdeck("extension", "install", "opencode")
    assert "extension has never reported" in world.ringdeck("doctor").stdout
    code = others.start("opencode2")
    code.agrees(watch, state="idle", name="shop", tokens_used=None)
    assert "never reported" not in world.ringdeck("doctor").stdout
    first = code.say(138_000, watch, pct_used=35, tokens_total=400_000, model="big")
    code.say(137_999, watch, pct_used=34)
    code.type("/undo")
    code.agrees(watch, state="idle", tokens_used=138_000)
    code.keys("C-c")  # clears the prompt that came back

    opencode_waits_and_fails(code, watch, first)
    code.type("/compact")
    code.agrees(watch, state="idle", tokens_used=None)
    code.type("/new")
    assert code.say(40_000, watch, pct_used=10)["session_id"] != first["session_id"]

    config = world.home / "config/opencode"
    assert "ringdeck" in (config / "cli.json").read_text()
    watch.stop()
    world.ringdeck("uninstall", "--yes")
    code.send("+use=80000")
    code.sees("20% used")
    assert "plugin" not in code.screen().lower()
    assert sorted(os.listdir(config)) == ["cli.json", "opencode.json", "service.json"]
    assert "ringdeck" not in (config / "cli.json").read_text()
    assert not world.state.exists()


def test_codex_has_no_number_when_an_early_prompt_is_too_long_and_compacts_at_its_limit(world, others):
    world.remove_program("claude")
    config = others.codex_home / "config.toml"
    config.write_text(f"model_auto_compact_token_limit = 210000\n{config.read_text()}")
    watch = world.watch()
    codex = others.start("codex", "--no-daemon")
    codex.say(200_000, watch, pct_used=76)
    codex.send("+full")
    codex.sees("Context 19% used")  # of 258,400 less 200,000, which measures nothing
    assert watch.shows(60, state="error")["pct_used"] is None
    codex.say(209_999, watch, pct_used=80, compacts_at=210_000)
    codex.say(210_000, watch)
    assert "compacted" not in codex.screen()
    codex.say(30_000, watch)
    codex.sees("Context compacted")


@pytest.mark.parametrize("mode", ["no daemon", "daemon's files", "connected"])
def test_codex(world, others, mode):
    world.remove_program("claude")
    world.write(world.config, "codex_daemon = true" if mode == "connected" else "")
    flags = ["--no-daemon"] if mode == "no daemon" else []
    asks = {"state": "waiting", "waiting_for": "permission"}
    resets_at = int(time.time()) + 3600
    limit = {"used-percent": 41.5, "window-minutes": 300, "reset-at": resets_at}
    others.api.extra_headers = {f"x-codex-primary-{name}": value for name, value in limit.items()}
    watch = world.watch()

    codex = others.start("codex", *flags)
    thread = codex.thread()
    codex.say(13_232, watch, session_id=thread, pct_used=0, name="shop", branch="main", model="gpt-6.3-astra")
    codex.say(13_233, watch, pct_used=1, tokens_total=258_400, compacts_at=244_800)
    codex.say(50_000, watch, pct_used=15)
    others.attach()
    assert world.ringdeck("focus", thread).stderr == ""
    assert others.pane_in_front() == codex.pane
    [usage] = watch.status["agent_usage"]
    assert (usage["agent"], usage["five_hour"]["pct_used"], usage["seven_day"]) == ("codex", 42, None)

    codex.send("+use=60000 +call:build")
    codex.agrees(watch, tokens_used=50_000, **asks)
    codex.keys("y")
    codex.agrees(watch, state="working")
    (others.work / "shop/built").touch()
    codex.agrees(watch, state="idle", tokens_used=60_000)
    codex.send("+use=68000 +call:agent")
    codex.agrees(watch, tokens_used=68_000, subagents=1, **asks)
    assert len(watch.status["sessions"]) == 1
    codex.keys("y")
    codex.agrees(watch, state="idle", pct_used=23)
    codex.type("/compact")
    codex.agrees(watch, state="idle", pct_used=0)
    codex.say(135_200, watch, pct_used=50)

    codex.keys("Escape", "Escape")
    codex.sees("rewind")
    codex.keys("Enter")
    codex.agrees(watch, session_id=thread, state="idle", tokens_used=None)
    codex.keys("C-c")  # clears the prompt that came back
    codex.say(200_000, watch, pct_used=76)
    codex.send("+full")
    codex.agrees(watch, state="error", tokens_used=None)

    codex.type("/new")
    codex.sees("Where should the new conversation run")
    codex.keys("Enter")
    until(lambda: codex.thread() != thread)
    codex.say(99_999, watch, session_id=codex.thread(), pct_used=36)
    assert "another thread" in world.ringdeck("focus", thread).stderr

    # From its files alone, the daemon's two terminals in one folder cannot be told apart.
    twin = others.start("codex", *flags)
    twins_thread = twin.thread()
    unknown = {"pid": None} if mode == "daemon's files" else {}
    twin.say(18_160, watch, session_id=twins_thread, pct_used=2, **unknown)
    codex.agrees(watch, tokens_used=99_999, **unknown)
    pressed = world.ringdeck("focus", twins_thread, code=1 if unknown else 0)
    assert "which terminal" in pressed.stderr if unknown else others.pane_in_front() == twin.pane
    twin.type("/plan")
    twin.sees("Plan mode")
    twin.send("+use=18160 +call:question")
    twin.agrees(watch, state="waiting", waiting_for="question", **unknown)
    twin.keys("Enter")
    twin.agrees(watch, state="idle", session_id=twins_thread, **unknown)
    assert not [line for line in watch.out if "its daemon" in line or "not on PATH" in line]
    if mode == "connected":
        others.daemon().suspend()
        until(lambda: "its daemon" in "".join(watch.status["problems"]))
        watch.shows(session_id=twins_thread, pct_used=2, pid=None)
        others.daemon().resume()
        twin.agrees(watch, session_id=twins_thread)

    # Connecting renames the daemon's requests. So this shows both that it did, and that it did not.
    assert any("ringdeck" in headers for headers in others.api.headers_seen) == (mode == "connected")

    twin.send("+slow=60")
    twin.agrees(watch, state="working", **unknown)
    for process in (twin.pid, codex.pid) if mode == "no daemon" else (others.daemon().pid,):
        os.kill(process, signal.SIGKILL)
    until(lambda: watch.status["sessions"] == [])
    if mode == "no daemon":  # its lock file is still there, and its turn has no end
        resumed = others.start("codex", "resume", twins_thread, *flags)
        resumed.agrees(watch, session_id=twins_thread, state="idle", pct_used=2)
    assert watch.status["problems"] == []


def test_next_goes_to_each_of_four_agents_on_one_deck(world, lab, others):
    world.write(world.config, '[[key]]\nposition = 15\nshow = "next"')
    for agent in ("pi", "opencode"):
        world.ringdeck("extension", "install", agent)
    deck = world.plug()
    world.start("run")
    watch = world.watch()
    claude = lab.start(folder="claude")
    terminals = [others.start(agent, folder=agent) for agent in ("codex", "pi", "opencode")]
    claude.say("@use=40000")
    for terminal, tokens in zip(terminals, (61_280, 120_000, 160_000), strict=True):
        terminal.say(tokens, watch)
    until(lambda: all(any(has_arc(deck, key, "green", pct) for key in range(4)) for pct in (10, 20, 30, 40)))

    visited = [others.attach()]
    for _ in range(4):
        deck.press(14)
        until(lambda: others.pane_in_front() != visited[-1])
        visited.append(others.pane_in_front())
    assert sorted(visited[1:]) == sorted(each.pane for each in (claude, *terminals))
