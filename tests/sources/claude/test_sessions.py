import json
import os
import time
import uuid
import weakref

import pytest

from ringdeck.config.values import Config
from ringdeck.model.report import Report
from ringdeck.sources.monitor import Monitor
from ringdeck.sources.remote import wire
from tests.harness import system
from tests.harness.records import (
    HAIKU,
    OPUS,
    api_error,
    command_output,
    lines,
    prompt,
    record,
    reply,
    turn_end,
)
from tests.harness.values import config
from tests.harness.world import until


class Watcher:
    def __init__(self, config=None):
        self.monitor = Monitor(config or Config())
        weakref.finalize(self, self.monitor.close)
        self.monitor.wait_for_report()

    @property
    def sessions(self):
        return self.monitor.wait_for_report().sessions

    @property
    def readings(self):
        return [(session.reading.pct_used, session.reading.window_source) for session in self.sessions]


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        ({"status": "busy"}, "working"),
        ({"status": "shell"}, "error"),
        ({"status": "waiting", "waitingFor": "permission prompt"}, "waiting"),
        ({"status": "waiting", "waitingFor": "dialog open"}, "error"),
        ({"status": None}, "unknown"),
    ],
)
def test_states_after_an_api_error(world, fields, state):
    world.add("api", 68_000, **fields).append(api_error())
    assert [session.state for session in Watcher().sessions] == [state]


def test_only_a_name_that_was_given_is_used(world):
    world.add("a", name="release", nameSource="user")
    world.add("b", name="about the conversation", nameSource="auto")
    world.add("c", name="by a hook", nameSource="hook")
    world.add("d", name="release-2", nameSource="collision")
    assert [session.name for session in Watcher().sessions] == ["release", "b", "by a hook", "release-2"]


def stopping_for(reason, **fields):
    line = reply(68_000, **fields)
    line["message"]["stop_reason"] = reason
    return line


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        (lambda: [stopping_for("refusal")], ("waiting", "other")),
        (lambda: [stopping_for("max_tokens")], ("waiting", "other")),
        (lambda: [stopping_for("end_turn")], ("idle", None)),
        (lambda: [stopping_for("refusal"), turn_end()], ("idle", None)),
        (lambda: [stopping_for("refusal"), api_error("refusal")], ("error", None)),
        (
            lambda: [stopping_for("tool_use"), prompt("[Request interrupted by user]", parentUuid="a")],
            ("idle", None),
        ),
        (lambda: [stopping_for("tool_use", at=1)], ("idle", None)),
    ],
)
def test_a_dialog_waits_for_you_only_if_it_holds_up_a_turn_of_this_process(world, ending, state):
    world.add("api", status="waiting", waitingFor="dialog open").append(*ending())
    assert [(session.state, session.waiting_for) for session in Watcher().sessions] == [state]


@pytest.mark.parametrize("count", ["pendingBackgroundAgentCount", "pendingWorkflowCount"])
def test_a_turn_has_not_finished_while_its_work_goes_on(world, count):
    session = world.add("api", 68_000)
    session.append(turn_end(**{count: 1}))
    watcher = Watcher()
    assert watcher.sessions[0].finished_at is None
    session.append(turn_end(at=5, **{count: 0}))
    assert watcher.sessions[0].finished_at == 5


@pytest.mark.parametrize("how", ["touched", "moved", "copied"])
def test_a_title_from_far_back_outlasts_what_only_handles_the_file(world, how):
    session = world.add("api", 68_000)
    session.append(record("ai-title", aiTitle="Fix the login"))
    watcher = Watcher()
    session.append(*[prompt("x" * 500_000), reply(70_000)] * 4)
    assert watcher.sessions[0].title == "Fix the login"
    if how == "touched":
        os.utime(session.transcript, (1, 1))
    elif how == "moved":
        system.patiently(lambda: session.transcript.parent.rename(session.transcript.parent.with_name("b")))
    else:
        system.replace(world.write(world.home / "copy", session.transcript.read_bytes()), session.transcript)
    assert watcher.sessions[0].title == "Fix the login"


def test_two_sessions_in_one_folder_and_two_processes_on_one_session(world):
    first = world.add("api", 100_000)
    world.add("api", 200_000)
    world.add("api", id=first.id, entrypoint="sdk-cli")
    first.append(reply(100_000))
    assert Watcher().readings == [(25, "model_table"), (50, "model_table"), (25, "model_table")]
    world.add("api", id=first.id)
    assert [source for _, source in Watcher().readings] == [
        "default",
        "model_table",
        "model_table",
        "default",
    ]


def test_clear_keeps_the_process_and_drops_the_reading(world):
    session = world.add("api", 100_000)
    watcher = Watcher()
    session.register(sessionId=str(uuid.uuid4()))
    assert [(seen.pid, seen.reading.tokens_used, seen.stale) for seen in watcher.sessions] == [
        (session.pid, None, False)
    ]
    session.append(reply(20_000))
    assert watcher.readings == [(5, "model_table")]


def test_of_two_copies_the_newest_counts(world):
    session = world.add("api", 100_000)
    watcher = Watcher()
    os.utime(session.transcript, (1, 1))
    world.write(world.claude_dir / "projects/elsewhere" / session.transcript.name, lines(reply(200_000)))
    assert watcher.readings == [(50, "model_table")]


def test_a_window_written_by_someone_else_is_doubt_and_the_sessions_own_is_not(world):
    own = world.add("own", 150_000, flags=["claude", "--autocompact", "750k"])
    world.add("other", 150_000)
    watcher = Watcher()
    world.write(world.claude_dir / "settings.json", {"modelSettings": {OPUS: {"autoCompactWindow": 600_000}}})
    own.append(command_output("Auto-compact window for Opus 5.6 set to 600k tokens"))
    assert watcher.readings == [(25, "model_table"), (75, "default")]


def test_a_rules_window_and_a_second_config_folder(world):
    world.add("api", 64_000, "glm-5", claude_dir=world.home / "second")
    rules = config('claude_dirs = ["~/second", "~/.claude"]\n[[key]]\nmodel = "glm-*"\nwindow = "128k"')
    assert Watcher(rules).readings == [(50, "config")]


def test_an_override_belongs_to_the_process_that_set_it(world):
    override = {"CLAUDE_CONTEXT_WINDOW": "1000000"}
    world.add("peer", 190_000, HAIKU)
    world.add("own", 190_000, HAIKU, env=override)
    seen = [
        (session["pct_used"], session["window_source"]) for session in world.status(env=override)["sessions"]
    ]
    assert seen == [(95, "model_table"), (19, "env_override")]
    assert world.ringdeck("status", env=override).stderr.count("Ignoring CLAUDE_CONTEXT_WINDOW") == 1


def test_a_snapshot_sizes_later_records(world):
    session = world.add("api", 100_000, "glm-5")
    watcher = Watcher()
    session.tell_status_line(100_000, 10, "glm-5")
    assert watcher.readings == [(10, "statusline")]
    session.tell_status_line(None, None, "glm-5")
    session.append(reply(250_000, "glm-5"))
    assert watcher.readings == [(25, "statusline")]
    assert all("private" not in path.read_text() for path in (world.state / "snapshots").iterdir())


def test_a_new_sessions_first_snapshot_clears_away_those_of_ended_processes(world):
    def save(session):
        caller = {"CLAUDE_CODE_SESSION_ID": session.id, "CLAUDE_PID": str(session.pid)}
        world.ringdeck("statusline", input=session.payload(100_000, 25), env=caller)
        return f"{session.id}.{session.pid}.json"

    ended, live, new = (world.add(name) for name in ("ended", "live", "new"))
    save(ended)
    kept = save(live)
    ended.end()
    assert {kept, save(new)} == set(os.listdir(world.state / "snapshots"))


def test_an_earlier_processs_snapshot_does_not_count(world):
    session = world.add("api", 100_000)
    session.tell_status_line(100_000, 10)
    session.register(startedAt=time.time() * 1000 + 1)
    assert Watcher().readings == [(10, "model_table")]


@pytest.mark.parametrize(
    ("other_replied", "reading"), [(False, (25, "model_table")), (True, (100, "default"))]
)
def test_a_reply_from_a_process_that_has_left_is_not_the_survivors(world, other_replied, reading):
    survivor = world.add("api", 100_000)
    other = world.add("api", id=survivor.id)
    watcher = Watcher()
    if other_replied:
        other.append(reply(360_000))
    assert len(watcher.readings) == 2
    other.end()
    assert watcher.readings == [reading]
    survivor.append(reply(120_000))
    assert watcher.readings == [(30, "model_table")]


def test_doubt_outlasts_a_broken_registry_file(world):
    session = world.add("api", 150_000)
    session.register(procStart=system.proc_start(session.pid))
    watcher = Watcher()
    world.write(world.claude_dir / "settings.json", {"autoCompactWindow": 800_000})
    session.registry.write_text("{")
    until(lambda: watcher.monitor.wait_for_report().problems)
    assert watcher.readings == [(75, "default")]


def test_a_problem_with_a_path_that_is_not_utf8_is_still_json():
    assert json.loads(wire.encode(Report(problems=("a\udcffb",))))["problems"] == ["ab"]
