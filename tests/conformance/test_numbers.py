"""What the mod saves in the real Claude Code, beyond the steps that test_live.py judges."""

import json
import shutil
import stat
import time

import pytest

from tests.conformance.judge import Judge
from tests.conformance.model_api import plan_usage
from tests.conformance.test_statusline import SUBSCRIBER, has, turn
from tests.harness.records import OPUS, SONNET
from tests.harness.world import until

pytestmark = pytest.mark.conformance
GAINED, LOST = "\x1b[I", "\x1b[O"  # as a terminal tells of the keyboard


@pytest.fixture(autouse=True)
def mod(lab):
    lab.world.ringdeck("mod", "install")


def saved(claude):
    path = claude.lab.world.state / f"snapshots/mod.{claude.pid}.json"
    return json.loads(until(lambda: path.exists() and path.read_text()))


def test_it_leaves_only_plan_usage_and_no_text_and_its_files_are_private(lab):
    world = lab.world
    installed = set(world.state.rglob("*"))
    claude = lab.start(**SUBSCRIBER)
    told = turn(claude, plan_usage(0.25, 0.5), 20_000)
    until(lambda: saved(claude)["tokens"] and (world.state / "usage.json").exists())
    for path in (world.state / "usage.json", world.state / f"snapshots/mod.{claude.pid}.json"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert not any(text in path.read_text() for text in ("@use", "Done"))
    claude.end()
    job = world.call("claude", "-p", "lab @use=20000", cwd=lab.work)
    assert job.returncode == 0
    left = {path.name for path in world.state.rglob("*") if path.is_file() and path not in installed}
    assert left == {"usage.json"}
    assert has(world.status()["usage"][0], told)


def test_an_idle_session_never_repeats_its_old_usage(lab):
    (link := lab.world.home / "link").symlink_to(lab.world.claude_dir)
    watch = lab.world.watch()
    idle, busy = lab.start(**SUBSCRIBER), lab.start_in_editor(**SUBSCRIBER, CLAUDE_CONFIG_DIR=link)
    turn(idle, plan_usage(0.75, 0.5), 20_000)
    first = idle.shown()[0]
    lab.api.extra_headers = plan_usage(0.25, 0.5)
    busy.say("@use=20000")
    until(lambda: [usage["five_hour"]["pct_used"] for usage in watch.status["usage"]] == [25])
    for command, tokens in (("/clear", None), (f"/resume {first}", 20_000)):
        idle.type(command)
        watch.shows(pid=idle.pid, tokens_used=tokens, state="idle", window_source="agent")
    idle.end()
    assert lab.world.status()["usage"][0]["five_hour"]["pct_used"] == 25


def test_it_never_makes_the_state_folder(lab):
    claude = lab.start(**SUBSCRIBER)
    saved(claude)
    shutil.rmtree(lab.world.state)
    turn(claude, plan_usage(0.25, 0.5), 20_000)
    claude.end()
    assert not lab.world.state.exists()


def test_gaining_the_keyboard_and_typing_are_dated_and_losing_it_is_not(lab):
    claude = lab.start()
    assert saved(claude).keys().isdisjoint({"has_keyboard", "used_at"})
    claude.tmux("send-keys", "-l", "a")
    typed_at = until(lambda: saved(claude).get("used_at"))
    assert "has_keyboard" not in saved(claude), "a terminal that never tells would never take it back"
    claude.tmux("send-keys", "-l", LOST)
    until(lambda: saved(claude).get("has_keyboard") is False)
    assert saved(claude)["used_at"] == typed_at
    claude.tmux("send-keys", "-l", GAINED)
    until(lambda: saved(claude)["has_keyboard"])
    assert saved(claude)["used_at"] > typed_at


def test_shortcuts_that_change_the_model(lab):
    watch = lab.world.watch()
    claude = lab.start(model="opusplan", ANTHROPIC_DEFAULT_SONNET_MODEL=SONNET)
    claude.say("@use=40000")

    def shows(pct, **fields):
        until(lambda: claude.shown()[2] == pct)
        watch.shows(pct_used=pct, window_source="agent", **fields)

    shows(20, model=SONNET, compacts_at=167_000)
    for mode in ("accept edits on", "plan mode on"):
        claude.key("BTab")
        claude.sees(mode)
    shows(4, model=OPUS, model_window=1_000_000)
    claude.key("BTab")
    shows(20, model=SONNET)
    claude.key("M-p")
    claude.sees("Select model")
    claude.tmux("send-keys", "Down", "Enter")
    shows(4, model=OPUS)


def test_a_mod_that_stops_gives_way_to_the_files(lab):
    watch = lab.world.watch()
    claude = lab.start()
    claude.say("@use=20000")
    watch.shows(tokens_used=20_000, window_source="agent")
    lab.prepare(lab.world.claude_dir, enabledPlugins={"ringdeck@skills-dir": False})
    claude.type("/reload-plugins")
    watch.shows(tokens_used=20_000, window_source="model_table")


@pytest.mark.parametrize(("account", "lifetime"), [({}, 300), (SUBSCRIBER, 3600)])
def test_the_caches_expiry_is_claude_codes_own_by_both_routes(lab, account, lifetime):
    judge = Judge(lab)
    claude = lab.start(**account)
    for tokens, pct in [(20_000, 5), (60_000, 15)]:
        judge.turn(claude, tokens, pct)
        expires_at = claude.payloads()[-1]["prompt_cache"]["expires_at"]
        assert lifetime - 120 < expires_at - time.time() <= lifetime + 1
        for watch in (judge.with_mod, judge.with_status_line):
            watch.shows(cache_expires_at=expires_at, cache_lifetime=lifetime)
        judge.files_only.shows(cache_expires_at=None)
