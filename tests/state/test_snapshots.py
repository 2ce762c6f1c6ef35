import json
import os
import subprocess
import time

import pytest

from ringdeck.base.decode import decode
from ringdeck.gauge.evidence import Snapshot, StatusLineSnapshot
from ringdeck.model.report import Allowance, Usage
from ringdeck.sources.claude.followers import read_usage
from ringdeck.sources.claude.payload import Payload
from ringdeck.state import snapshots
from ringdeck.state.usage import load_usage, usage_key, usage_path
from tests.harness.world import RINGDECK

SOON = int(time.time()) + 3_600
LATER = SOON + 86_400
# As release 0.1 wrote it.
RELEASED_SNAPSHOT = (
    '{"format": 1, "saved_at": 1798270151.433711, "model": "claude-haiku-4-5", "tokens": 68000, "pct": 34, '
    '"model_window": 200000, "claude_dir": "/home/dev/.claude"}'
)


def payload(claude_dir, session_id="s", tokens=None, **limits):
    window = {
        "context_window_size": 200_000,
        "used_percentage": tokens and tokens / 2_000,
        "current_usage": tokens and {"input_tokens": tokens},
    }
    fields = {
        "session_id": session_id,
        "transcript_path": str(claude_dir / "projects/shop" / f"{session_id}.jsonl"),
        "model": {"id": "claude-haiku-4-5"},
        "context_window": window,
    }
    return json.dumps(fields | ({"rate_limits": limits} if limits else {})).encode()


def used(pct, resets_at=SOON):
    return {"used_percentage": pct, "resets_at": resets_at}


def usage_of(claude_dir, now=None):
    return read_usage(claude_dir, now or time.time())


def saved_tokens():
    return decode(snapshots.snapshot_path("s", None).read_bytes(), Snapshot).tokens


def test_a_snapshot_of_release_0_1_reads_as_one_of_today(world):
    Payload(payload(world.claude_dir, tokens=68_000, five_hour=used(5)), 1798270151.433711).save()
    saved = snapshots.snapshot_path("s", None).read_bytes()
    assert decode(saved, StatusLineSnapshot) == decode(RELEASED_SNAPSHOT.encode(), StatusLineSnapshot)


@pytest.mark.parametrize(("first_dated", "kept"), [(-1, 2_000), (-3, 4_000), (600, 4_000)])
def test_a_slow_save_yields_to_a_later_payload_but_not_to_a_clock_set_back(world, first_dated, kept):
    Payload(payload(world.claude_dir, tokens=2_000), time.time() + first_dated).save()
    Payload(payload(world.claude_dir, tokens=4_000), time.time() - 2).save()
    assert saved_tokens() == kept


def test_usage_is_saved_without_tokens_and_is_null_after_its_reset(world):
    Payload(payload(world.claude_dir, five_hour=used(23.5), seven_day=used(41, LATER)), 1_000).save()
    week = Allowance(41, LATER, 1_000)
    assert usage_of(world.claude_dir) == Usage(str(world.claude_dir), 1_000, Allowance(24, SOON, 1_000), week)
    assert usage_of(world.claude_dir, SOON) == Usage(str(world.claude_dir), 1_000, None, week)
    assert usage_of(world.claude_dir, LATER) == Usage(str(world.claude_dir), 1_000, None, None)


def test_the_first_word_of_a_session_that_has_long_been_idle_is_not_the_newest(world):
    idle = payload(world.claude_dir, "idle", five_hour=used(23))
    os.utime(world.write(Payload(idle).transcript, ""), (1_000, 1_000))
    Payload(payload(world.claude_dir, "busy", five_hour=used(57)), 2_000).save()
    Payload(idle, 3_000).save()
    assert usage_of(world.claude_dir).five_hour.pct_used == 57


def test_an_api_key_has_no_usage_and_each_folder_has_its_own(world):
    Payload(payload(world.claude_dir, tokens=2_000)).save()
    Payload(payload(world.home / "work", five_hour=used(5))).save()
    assert usage_of(world.claude_dir) is None
    assert usage_of(world.home / "other/../work").five_hour.pct_used == 5


def test_a_payload_without_a_period_leaves_its_value(world):
    Payload(payload(world.claude_dir, five_hour=used(5))).save()
    Payload(payload(world.claude_dir, seven_day=used(7))).save()
    Payload(payload(world.claude_dir, tokens=2_000)).save()
    assert usage_of(world.claude_dir).five_hour.pct_used == 5


def test_a_repeat_after_clear_is_no_news_and_touches_no_file(world, monkeypatch):
    monkeypatch.setenv("CLAUDE_PID", "77")
    Payload(payload(world.claude_dir, "before", five_hour=used(5)), 1_000).save()
    path = usage_path()
    written = path.stat()
    Payload(payload(world.claude_dir, "after", five_hour=used(5)), 2_000).save()
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    assert usage_of(world.claude_dir).seen_at == 1_000


@pytest.mark.parametrize(
    "odd", [None, [], used("5"), used(-1), used(float("nan")), used(5, SOON * 1000), used(5, float("inf"))]
)
def test_an_odd_period_costs_only_itself(world, odd):
    Payload(payload(world.claude_dir, tokens=2_000, five_hour=odd, seven_day=used(7))).save()
    usage = usage_of(world.claude_dir)
    assert (usage.five_hour, usage.seven_day.pct_used, saved_tokens()) == (None, 7, 2_000)


@pytest.mark.parametrize("damage", ["[NaN, ", '["23", ', "[", "[["])
def test_a_damaged_usage_file_is_replaced(world, damage):
    Payload(payload(world.claude_dir, five_hour=used(23))).save()
    usage_path().write_text(usage_path().read_text().replace("[23, ", damage))
    assert usage_of(world.claude_dir) is None
    Payload(payload(world.claude_dir, five_hour=used(24))).save()
    assert usage_of(world.claude_dir).five_hour.pct_used == 24


def test_only_the_most_recent_folders_are_kept(world):
    for number in range(40):
        Payload(payload(world.home / str(number), five_hour=used(5))).save()
    assert [number for number in range(40) if usage_of(world.home / str(number))] == list(range(8, 40))


def test_savers_at_the_same_moment_lose_nothing(world):
    savers = [world.spawn(RINGDECK, "statusline", "save", stdin=subprocess.PIPE) for _ in range(8)]
    for number, saver in enumerate(savers):
        saver.stdin.write(payload(world.claude_dir, f"s{number}", five_hour=used(number)))
    for saver in savers:
        saver.stdin.close()
    assert [saver.wait(60) for saver in savers] == [0] * 8
    assert len(load_usage()[usage_key(world.claude_dir)]["five_hour"].by_reporter) == 8


@pytest.mark.parametrize(
    ("reports", "resets_earlier_by", "shown"),
    [
        ([(1, 1), (2, 2)], 0, (2, 2)),
        ([(5, 10), (6, 11)], 600, (6, 11)),
        ([(5, 10), (6, 10)], 600, (6, 10)),
        ([(5, 10), (5, 10)], 600, (5, 10)),
    ],
    ids=["same resets", "another account", "one period has changed", "a first reply"],
)
def test_the_newest_reply_wins_over_a_higher_value(world, reports, resets_earlier_by, shown):
    Payload(payload(world.claude_dir, "a", five_hour=used(95), seven_day=used(70, LATER)), 1_000).save()
    for moment, (hours, week) in enumerate(reports, 2_000):
        five_hour = used(hours, SOON - resets_earlier_by)
        seven_day = used(week, LATER - resets_earlier_by)
        Payload(payload(world.claude_dir, "b", five_hour=five_hour, seven_day=seven_day), moment).save()
    usage = usage_of(world.claude_dir)
    assert (usage.five_hour.pct_used, usage.seven_day.pct_used) == shown


def test_a_fresh_period_does_not_hide_the_age_of_the_other(world):
    long_ago = int(time.time()) - 7_300
    Payload(payload(world.claude_dir, "a", seven_day=used(60, LATER)), long_ago).save()
    Payload(payload(world.claude_dir, "b", five_hour=used(5))).save()
    [usage] = world.status()["usage"]
    assert usage["seen_at"] == usage["seven_day"]["seen_at"] == long_ago < usage["five_hour"]["seen_at"]
    five_hour, seven_day = world.ringdeck("status").stdout.split(" · ")
    assert ("seen" in five_hour, "seen 2h" in seven_day) == (False, True)
