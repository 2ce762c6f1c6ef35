import json

import pytest

from ringdeck.base.files import MB
from ringdeck.gauge.resolver import resolve_codex
from ringdeck.model.reading import Note
from ringdeck.model.session import ErrorKind, State
from ringdeck.sources.codex.rollout import RolloutFollower
from tests.harness.other_agents import call, count, event, output, record, turn

META = record("session_meta", session_id="root", cwd="/work/api")
# As Codex 0.177.3 shows them.
SHOWN = {
    258_400: {5_000: 0, 13_232: 0, 13_233: 1, 15_696: 1, 18_160: 2, 133_968: 49, 136_432: 50, 270_000: 100},
    475_000: {45_000: 7, 138_000: 27, 449_999: 95},
    95_000: {20_000: 10, 89_999: 94},
}


def read(world, *records):
    return RolloutFollower(world.write(world.home / "rollout", META + b"".join(records))).read(0)


@pytest.mark.parametrize("window", SHOWN)
def test_the_percentage_is_codexs_own(window):
    assert {tokens: resolve_codex("", None, tokens, window).pct_used for tokens in SHOWN[window]} == SHOWN[
        window
    ]


def test_a_long_turn_is_read_from_its_end_and_only_as_far_back_as_its_last_count(world):
    step = call("a") + output("a", "x" * 50_000) + count(60_000)
    last = call("b") + call("c") + output("c", "x" * MB)
    rollout = read(world, turn(20_000), event("task_started"), step * 100, last)
    assert (rollout.state, rollout.tokens, rollout.cwd) == (State.WORKING, 60_000, "/work/api")
    assert [each.id for each in rollout.open_calls] == ["b"]
    assert rollout.since is None, "the turn's start should lie before what was read"


def test_a_count_in_a_new_form_ends_the_old_number_and_other_junk_changes_nothing(world):
    junk = (b"[]\n", b"\xff\n", event("token_count", info=None), record("new", model={}), b'{"timestamp":')
    assert read(world, turn(20_000), *junk).tokens == 20_000
    assert read(world, turn(20_000), event("token_count", info={"tokens": 5})).tokens is None


@pytest.mark.parametrize(
    ("cause", "kind"),
    [
        ("internal_server_error", ErrorKind.SERVER),
        ({"http_connection_failed": {"http_status_code": 401}}, ErrorKind.AUTH),
        ({"new": ["form"]}, ErrorKind.OTHER),
    ],
)
def test_a_failed_turn_has_a_kind_and_is_not_finished(world, cause, kind):
    rollout = read(world, turn(20_000), event("task_complete", error={"codex_error_info": cause}))
    assert (rollout.state, rollout.error, rollout.finished_at) == (State.ERROR, kind, None)


def test_the_count_that_codex_makes_up_for_a_request_that_is_too_long_is_no_reading(world):
    too_long = count(58_400) + event("task_complete", error={"codex_error_info": "context_window_exceeded"})
    rollout = read(world, turn(200_000), too_long)
    reading = resolve_codex("", None, rollout.tokens, rollout.window)
    assert (rollout.state, reading.pct_used, reading.note) == (State.ERROR, None, Note.TOO_LONG)
    assert read(world, too_long, turn(30_000)).tokens == 30_000


def test_limits_go_by_their_length_and_a_repeat_or_another_models_is_no_news(world):
    week = {"used_percent": 16.5, "window_minutes": 10_080, "resets_at": 2_000_000_000}
    other = count(30_000, limit_id="spark", primary=week | {"used_percent": 99})
    first = read(world, count(20_000, ago=600, primary=week)).usage
    usage = read(world, count(20_000, ago=600, primary=week), count(20_000, primary=week), other).usage
    assert (usage.five_hour, usage.seven_day.pct_used) == (None, 17)
    assert usage.seen_at - first.seen_at < 300


@pytest.mark.parametrize(("minutes", "length"), [(299, 300), (10_500, 10_080), (44_640, 43_200), (60, 60)])
def test_a_period_has_the_length_that_codex_would_name_it_by(world, minutes, length):
    limit = {"used_percent": 64, "window_minutes": minutes, "resets_at": 2_000_000_000}
    periods = read(world, count(20_000, primary=limit)).usage.periods
    assert {length: period.pct_used for length, period in periods.items()} == {length: 64}


def test_a_configured_limit_can_only_lower_the_compaction_point():
    points = [
        resolve_codex("", None, 20_000, 258_400, limit).compacts_at for limit in (50_000, 250_000, None)
    ]
    assert points == [50_000, 244_800, 244_800]


ESCALATED = json.dumps({"cmd": "touch made", "sandbox_permissions": "require_escalated"})
SCRIPT = "await tools.exec_command({cmd: 'touch made', sandbox_permissions: 'require_escalated'})"
CALLS = {
    "one that leaves the sandbox": ([call("a", 2, arguments=ESCALATED)], "permission"),
    "the same in a script": ([call("a", 2, type="custom_tool_call", input=SCRIPT)], "permission"),
    "the same behind another": ([call("a", 9), call("b", 2, arguments=ESCALATED)], "permission"),
    "a question": ([call("a", 2, name="request_user_input")], "question"),
    "any other": ([call("a", 9, arguments="grep require_escalated")], "in doubt"),
    "a young one": ([call("a", -3600, arguments=ESCALATED)], None),
    "one that never asks": ([call("a", 9, name="wait_agent")], None),
    "with approvals off": ([record("turn_context", approval_policy="never"), call("a", 9)], None),
    "with a model to review it": (
        [record("turn_context", approvals_reviewer="auto_review"), call("a", 9, arguments=ESCALATED)],
        None,
    ),
}


@pytest.mark.parametrize(("records", "waits_for"), CALLS.values(), ids=CALLS)
def test_what_an_open_call_waits_for(world, records, waits_for):
    stalled = read(world, event("task_started"), *records).stalled_call
    assert (stalled and (stalled.waits_for or "in doubt")) == waits_for


def test_only_the_newest_calls_are_kept_so_that_many_take_linear_time(world):
    rollout = read(world, *(call(str(number)) for number in range(1_000)))
    assert (len(rollout.open_calls) < 200, rollout.open_calls[-1].id) == (True, "999")


def test_a_compaction_finishes_no_turn_unless_a_reply_follows_it(world):
    done = event("task_started") + event("task_complete", 600, last_agent_message="Done.")
    compaction = event("task_started") + record("compacted")
    alone = read(world, done, compaction, event("task_complete"))
    replied = read(world, done, compaction, event("task_complete", last_agent_message="Done."))
    assert replied.finished_at - alone.finished_at > 300
