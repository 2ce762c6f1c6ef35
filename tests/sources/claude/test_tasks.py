"""What a session asks for, and what goes on beside its turns."""

import time
from functools import reduce
from pathlib import Path

from ringdeck.sources.claude.describe import describe_session
from ringdeck.sources.claude.sessions.registry import Entry
from ringdeck.sources.claude.transcript.activity import Activity, advance_activity
from ringdeck.sources.claude.transcript.records import record_of
from tests.harness.records import api_error, lines, prompt, record, reply, tool_call, tool_result, turn_end
from tests.harness.values import session

MONITOR = tool_result(toolUseResult={"taskId": "m1", "timeoutMs": 60_000})
PUSH = tool_call("Bash", "t1", given={"command": "git push"})
EDIT = tool_call("Edit", "t2", given={"file_path": "a.py"})


def after(*records, status="idle", **entry):
    activity = reduce(
        advance_activity, filter(None, (record_of(lines(each)) for each in records)), Activity()
    )
    entry = Entry(session_id="id", status=status, waiting_for="permission prompt", **entry)
    return describe_session(Path(), entry, activity, session(1).reading)


def news(task, body):
    text = f"<task-notification>\n<task-id>{task}</task-id>\n{body}\n</task-notification>"
    return [record("queue-operation", operation="enqueue", content=text), prompt(text)]


def ended(task):
    return news(task, "<tool-use-id>t</tool-use-id>\n<status>completed</status>\n<summary>over</summary>")


def launched(agent):
    return tool_result(toolUseResult={"status": "async_launched", "agentId": agent})


def wakeup(seconds):
    return tool_result(toolUseResult={"scheduledFor": (time.time() + seconds) * 1000})


def test_it_asks_for_the_one_call_that_can_be_meant():
    def asks_for(*records):
        return after(*records, status="waiting").asks_for

    assert asks_for(PUSH) == "git push"
    assert asks_for(PUSH, EDIT) is None
    assert asks_for(PUSH, EDIT, tool_result("t1")) == "Edit a.py"
    assert asks_for(record("call-started", toolUseId="t1"), PUSH, EDIT) == "Edit a.py"
    assert asks_for(launched("a1"), PUSH) is None, "the subagent may be the one that asks"
    assert after(PUSH, status="busy").asks_for is None


def test_subagents_are_counted_in_the_background_and_the_foreground():
    records = [launched("a1"), launched("a2"), turn_end(pendingBackgroundAgentCount=3)]
    records += [*ended("a1"), *ended("a1"), tool_call("Agent", "t3")]
    counts = [after(*records[:count], status="busy").subagents for count in (1, 2, 3, 5, 7, 8)]
    assert counts == [1, 2, 3, 2, 2, 3]
    assert [after(*records, status=status).subagents for status in ("idle", None)] == [0, None]


def test_what_goes_on_is_the_first_of_a_monitor_a_wakeup_and_a_shell():
    assert after(MONITOR, wakeup(60), status="shell").background == "monitor"
    assert after(MONITOR, wakeup(60), *ended("m1"), status="shell").background == "wakeup"
    assert (
        after(wakeup(60), record("system", subtype="scheduled_task_fire"), status="shell").background
        == "shell"
    )
    assert after(MONITOR, wakeup(-100)).background is None
    assert after(wakeup(60), started_at=time.time() * 1000 + 9000).background is None, "an earlier process's"
    assert after(MONITOR, status="busy").background is None


def test_a_turn_that_claude_began_finishes_anew_only_with_no_monitor_or_wakeup_left():
    event = news("m1", "<summary>event</summary>\n<event><status>up</status></event>")
    records = [prompt(), MONITOR, turn_end(at=10), *event, reply(9), turn_end(at=20), *event, turn_end(at=30)]
    assert after(*records).finished_at == 10
    assert after(*records, *ended("m1"), turn_end(at=40)).finished_at == 40
    assert after(*records, prompt(), turn_end(at=40)).finished_at == 40
    fires = [record("system", subtype="scheduled_task_fire"), prompt(isMeta=True, turnOrigin="scheduled")]
    records = [prompt(), wakeup(60), turn_end(at=10), *fires, reply(9)]
    assert after(*records, wakeup(60), turn_end(at=20)).finished_at == 10
    assert after(*records, turn_end(at=20)).finished_at == 20


def test_a_limit_has_its_reset_if_that_can_be_read():
    assert after(api_error(quotaLimits={"resetsAt": 1_900_000_000})).resets_at == 1_900_000_000
    failed = after(api_error(quotaLimits={"resetsAt": "soon"}))
    assert (failed.error, failed.resets_at) == ("rate_limit", None)


def test_a_cron_job_is_a_wakeup_until_it_is_deleted_and_its_rounds_are_no_news():
    def made(recurring):
        return tool_result(toolUseResult={"id": "c1", "recurring": recurring, "nextFireAt": soon * 1000})

    def fired(at):
        fire = record("system", subtype="scheduled_task_fire", taskId="c1")
        return [fire, prompt(isMeta=True, turnOrigin="scheduled"), reply(9), turn_end(at=at)]

    def told(*records):
        session = after(*records)
        return session.background, session.wakes_at, session.finished_at

    soon = int(time.time()) + 60
    start = [prompt(), made(True), turn_end(at=10)]
    assert told(*start) == ("wakeup", soon, 10)
    assert told(*start, *fired(20), *fired(30)) == ("wakeup", None, 10)
    deleted = [prompt(), tool_result(toolUseResult={"id": "c1"}), turn_end(at=40)]
    assert told(*start, *fired(20), *deleted) == (None, None, 40)
    assert told(prompt(), made(False), turn_end(at=10), *fired(20)) == (None, None, 20)
    assert told(*fired(20), *fired(30)) == ("wakeup", None, 20), "made before the part that was read"


def test_a_turn_that_a_subagent_outlasted_finishes_although_a_wakeup_is_left():
    records = [prompt(), wakeup(60), launched("a1"), turn_end(at=10, pendingBackgroundAgentCount=1)]
    assert after(*records, *ended("a1"), turn_end(at=20)).finished_at == 20
