import json
import os
import re
import sys
import time

import pytest

from ringdeck.model.reading import WindowSource
from ringdeck.sources.remote import wire
from tests.harness.other_agents import StatusWriter
from tests.harness.world import until


def gauges(status):
    fields = ("tokens_used", "tokens_total", "pct_used", "window_source")
    return {row["name"]: tuple(row[field] for field in fields) for row in status["sessions"]}


def test_the_number_is_the_agents_own_and_only_a_rule_outranks_it(world):
    world.write(world.config, 'measure_against = "model"\n[[key]]\nagent = "rul*"\nwindow = "100k"')
    StatusWriter(world, name="own", tokens_used=50_000, tokens_total=258_400, pct_used=14.5)
    StatusWriter(world, name="worked out", tokens_used="138000", tokens_total=400_000, state="Working")
    StatusWriter(world, name="clamped", tokens_used=500_000, tokens_total=400_000)
    StatusWriter(world, name="no window", tokens_used=50_000, pct_used=99)
    StatusWriter(world, name="no tokens", tokens_total=400_000)
    StatusWriter(world, "ruled", name="ruled", tokens_used=50_000, tokens_total=400_000, pct_used=13)
    status = world.status()
    assert gauges(status) == {
        "own": (50_000, 258_400, 15, "agent"),
        "worked out": (138_000, 400_000, 35, "agent"),
        "clamped": (500_000, 400_000, 100, "agent"),
        "no window": (50_000, 200_000, 25, "default"),
        "no tokens": (None, 400_000, None, "agent"),
        "ruled": (50_000, 100_000, 50, "config"),
    }
    assert re.search(r"ruled +ruled +idle .* 50%", world.ringdeck("status").stdout)
    from_afar = wire.decode_from("devbox", json.dumps(status).encode())
    assert from_afar.problems == ()
    own = next(session for session in from_afar.sessions if session.name == "own")
    assert (own.agent, own.reading.window_source) == ("pi", WindowSource.AGENT)


def test_an_agent_that_starts_later_gets_a_key_for_as_long_as_its_process_lives(world):
    watch = world.watch()
    until(lambda: watch.out)
    writer = StatusWriter(world, state="waiting", waiting_for="permission", error="auth", finished_at=5)
    watch.shows(agent="pi", name="api", waiting_for="permission", error=None, finished_at=None)
    writer.write(state="error", error="melted")
    watch.shows(state="error", error="other", waiting_for=None)
    writer.process.kill()
    writer.process.wait()
    until(lambda: watch.status["sessions"] == [] and not writer.path.exists())


def test_a_file_from_before_its_pids_process_began_is_cleared_away(world):
    writer = StatusWriter(world)
    os.utime(writer.path, (time.time() - 60,) * 2)
    assert world.status()["sessions"] == []
    assert not writer.path.exists()


def test_each_bad_file_costs_only_itself_and_is_named_with_its_cause(world):
    good = StatusWriter(world, name="good")
    world.write(good.path, b"\xef\xbb\xbf" + good.path.read_bytes() + b"\r\n")
    world.write(good.path.with_suffix(".tmp"), "a draft")
    bad = {
        "reads format 1": StatusWriter(world, format=2, state=[]).path,
        "not those in its name": StatusWriter(world, pid=1).path,
        "one of working, idle": StatusWriter(world, state="busy").path,
        "needs `tokens_used`": StatusWriter(world, pct_used=5).path,
        "not milliseconds": StatusWriter(world, since=time.time() * 1000).path,
        "$.cwd": StatusWriter(world, cwd="/a\0b").path,
        "64 KB": StatusWriter(world, padding="x" * 66_000).path,
        "truncated": world.write(StatusWriter(world).path, '{"format": 1'),
        "AGENT.PID.json": world.write(good.path.with_name("mine.json"), good.status),
    }
    status = world.status()
    assert [row["name"] for row in status["sessions"]] == ["good"]
    assert len(status["problems"]) == len(bad)
    for cause, path in bad.items():
        assert any(str(path) in problem and cause in problem for problem in status["problems"]), cause


@pytest.mark.parametrize("folder", [".codex", "state/ringdeck/agents"])
def test_a_missing_claude_is_no_problem_beside_another_agent_unless_it_has_sessions(world, folder):
    world.remove_program("claude")
    assert "not on PATH" in world.status()["problems"][0]
    (world.home / folder).mkdir(parents=True)
    assert world.status()["problems"] == []
    assert "status line" not in world.ringdeck("doctor", "--all").stdout
    world.add("api", 138_000)
    assert "not on PATH" in world.status()["problems"][0]
    assert "not on PATH" in world.ringdeck("doctor", "--all", code=1).stdout


def test_an_absent_agent_costs_no_import_and_a_present_one_no_thread(world):
    code = (
        "import sys, threading\n"
        "from ringdeck.config.values import Config\n"
        "from ringdeck.sources.monitor import Monitor\n"
        "Monitor(Config()).wait_for_report()\n"
        "print(sum('sources.codex' in name or 'status_files' in name for name in sys.modules))\n"
        "print(sorted(thread.name for thread in threading.enumerate() if thread.name != 'reader'))"
    )
    imports, threads = world.call(sys.executable, "-c", code).stdout.splitlines()
    StatusWriter(world)
    (world.home / ".codex").mkdir()
    imports_then, threads_then = world.call(sys.executable, "-c", code).stdout.splitlines()
    assert int(imports) == 0 < int(imports_then)
    assert threads == threads_then


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_a_file_as_powershell_writes_it_gets_its_key(world, encoding):
    writer = StatusWriter(world, name="café", session_id=7)
    world.write(writer.path, writer.path.read_text().replace("\\u00e9", "é").encode(encoding))
    assert [(row["name"], row["session_id"]) for row in world.status()["sessions"]] == [("café", "7")]


def test_retries_subagents_and_limits_mean_what_they_do_for_any_agent(world):
    retry = {"state": "working", "error": "rate_limit", "failed_at": 1000}
    StatusWriter(world, name="soon", retries_at=1010, **retry)
    StatusWriter(world, name="in hours", retries_at=18_000, **retry)
    StatusWriter(world, name="reset later", retries_at=1900, resets_at=18_000, **retry)
    StatusWriter(world, name="delegating", state="idle", finished_at=5, subagents=2)
    StatusWriter(world, name="serving", state="idle", finished_at=5, background="Shell")
    StatusWriter(world, name="milliseconds", retries_at=time.time() * 1000, **retry)
    fields = ("state", "retrying", "resets_at", "finished_at", "background")
    assert {row["name"]: tuple(map(row.get, fields)) for row in world.status()["sessions"]} == {
        "soon": ("working", True, None, None, None),
        "in hours": ("error", False, 18_000, None, None),
        "reset later": ("error", False, 18_000, None, None),
        "delegating": ("working", False, None, None, None),
        "serving": ("idle", False, None, 5, "shell"),
    }
