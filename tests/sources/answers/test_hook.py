"""The real hook, in its own process. It must be silent in every case but an answer from the deck."""

import json
import os
import sys
import time
from contextlib import closing

import psutil
import pytest

from ringdeck.base import channel
from ringdeck.model.requests import Allow, Choose, Deny, Question
from ringdeck.sources.answers import wire
from tests.harness.hooks import (
    TOUCH,
    Hook,
    ask,
    event_for,
    has_hung_up,
    question,
    record_result,
    record_use,
    start_waiting,
)
from tests.harness.system import behind_launcher
from tests.harness.world import until

ALLOWED = {"behavior": "allow"}
READ = {"file_path": "/etc/hosts"}


def arrival(listener, count=1):
    until(lambda: len(listener.requests) == count)
    return listener.requests[-1]


@pytest.fixture
def server():
    """The listener's end of the channel, for a test to speak for it."""
    with closing(channel.Server()) as server:
        yield server


def survives(connection, reply=wire.WAIT):
    """Whether the hook still waits after one more look at its prompt."""
    wire.send(connection, reply)
    try:
        return wire.receive(connection) == wire.STILL_OPEN
    except OSError:
        return False


def greeted(server):
    connection = server.accept()
    wire.parse_call(wire.receive(connection))
    return closing(connection)


def test_allow_allows_once_and_adds_no_rule(listener, session):
    hook = ask(session)
    request = arrival(listener)
    assert (request.pid, request.tool, request.question) == (session.pid, "Bash", None)
    listener.answer(Allow(request.id))
    assert listener.requests == ()
    assert hook.decision() == ALLOWED


def test_deny_tells_the_model_and_does_not_interrupt(listener, session):
    hook = ask(session)
    listener.answer(Deny(arrival(listener).id))
    assert hook.decision() == {"behavior": "deny", "message": "The user denied this on their Stream Deck."}


def test_a_choice_repeats_the_question_with_its_label_and_nothing_that_was_not_shown(listener, session):
    asked = question("Red", "Blü \ud83d")
    hook = ask(session, "AskUserQuestion", asked | {"annotations": {"Which colour?": {"notes": "push it"}}})
    request = arrival(listener)
    assert request.question == Question("Which colour?", ("Red", "Blü \ud83d"))
    listener.answer(Choose(request.id, 1))
    answered = asked | {"answers": {"Which colour?": "Blü \ud83d"}}
    assert hook.decision() == {"behavior": "allow", "updatedInput": answered}


def test_every_field_arrives_as_it_was_sent(listener, session):
    text = "a\n\x1b[2J\u202e\u200b\ud83d \0 😀"
    nested = {"list": [1.5, None, "é\n"]}
    ask(session, "mcp__x__y", {"text": text, "": "", "on": True, "big": 2**70, "nested": nested})
    assert arrival(listener).fields == (
        ("text", text),
        ("", ""),
        ("on", "true"),
        ("big", "1180591620717411303424"),
        ("nested", '{"list": [1.5, null, "é\\n"]}'),
    )


def test_a_request_just_under_the_limit_arrives_whole(listener, session):
    content = "x" * (wire.MOST_BYTES - 1000)
    ask(session, "Write", {"content": content})
    assert arrival(listener).fields == (("content", content),)


LEFT_TO_THE_TERMINAL = {
    "a subagent": lambda session: event_for(session, agent_id="a1"),
    "a plan": lambda session: event_for(session, "ExitPlanMode", {"plan": "do it"}),
    "many choices": lambda session: event_for(session, "AskUserQuestion", question("a", multiSelect=True)),
    "two questions": lambda session: event_for(
        session, "AskUserQuestion", {"questions": question("a", "b")["questions"] * 2}
    ),
    "twin labels": lambda session: event_for(session, "AskUserQuestion", question("a", "a")),
    "no options": lambda session: event_for(session, "AskUserQuestion", question()),
    "past 1 MB": lambda session: event_for(session, "Write", {"content": "x" * 3 * wire.MOST_BYTES}),
    "no object": lambda session: event_for(session, arguments=["touch made"]),
    "a name twice": lambda session: event_for(session).replace(b'"command"', b'"command": "ls", "command"'),
    "no number": lambda session: event_for(session, arguments={"n": 7}).replace(b": 7}", b": 1e999}"),
    "no UTF-8": lambda session: event_for(session).replace(b"touch", b"\xff"),
    "another event": lambda session: event_for(session, hook_event_name="PreToolUse"),
    "deep nesting": lambda session: b"[" * 200_000,
    "nothing": lambda session: b"",
}


@pytest.mark.parametrize("case", LEFT_TO_THE_TERMINAL)
def test_what_the_deck_cannot_answer_is_left_to_the_terminal(listener, session, case):
    start_waiting(session)
    assert Hook(session, LEFT_TO_THE_TERMINAL[case](session)).decision() is None


@pytest.mark.parametrize(
    "env", [{"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"}, {"CLAUDE_CODE_ENTRYPOINT": ""}, {"CLAUDE_PID": ""}]
)
def test_only_a_terminal_session_is_waited_for(listener, session, env):
    assert ask(session, **env).decision() is None


def test_with_no_listener_it_ends_and_has_imported_little(session):
    script = "import sys; from ringdeck.__main__ import main; main(); print(*sys.modules)"
    hook = ask(session, command=(sys.executable, "-c", script, "answer", "hook"))
    imported = set(hook.process.stdout.read().decode().split())
    assert "ringdeck.cli.hook" in imported
    assert not imported & {"msgspec", "psutil", "PIL", "rich", "logging", "argparse", "pickle"}


def test_it_meets_the_listener_whatever_its_xdg_variables(listener, session, world):
    elsewhere = str(world.home / "elsewhere")
    ask(session, XDG_STATE_HOME=elsewhere, XDG_RUNTIME_DIR=elsewhere, TMPDIR=elsewhere)
    assert arrival(listener).pid == session.pid


ENDINGS = {
    "answered in the terminal": lambda session: session.register(status="busy"),
    "the next prompt is open already": lambda session: session.register(statusUpdatedAt=1),
    "cleared": lambda session: session.register(sessionId="another"),
    "killed": lambda session: session.kill(),
    "exited": lambda session: session.end(),
    "transcript rewritten": lambda session: session.transcript.write_bytes(b""),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_it_ends_with_its_prompt(listener, session, ending):
    hook = ask(session)
    arrival(listener)
    ENDINGS[ending](session)
    assert hook.decision() is None
    until(lambda: not listener.requests)


def test_of_two_queued_prompts_only_the_answered_one_ends(server, session):
    own = record_use(session, "Read", READ)
    other = record_use(session, "Read", {"file_path": "/etc/motd"})
    start_waiting(session)
    Hook(session, event_for(session, "Read", READ))
    with greeted(server) as hook:
        record_result(session, other)
        assert survives(hook)
        record_result(session, own)
        assert not survives(hook)


def test_a_late_record_of_an_identical_call_before_it_does_not_end_it(server, session):
    earlier = record_use(session)
    ask(session)
    with greeted(server) as hook:
        record_result(session, earlier, at=time.time() - 60)
        assert survives(hook)


def test_when_one_of_two_identical_prompts_is_answered_in_the_terminal_both_end(listener, session):
    uses = [record_use(session, "Read", READ) for _ in range(2)]
    start_waiting(session)
    hooks = [Hook(session, event_for(session, "Read", READ)) for _ in uses]
    arrival(listener, 2)
    record_result(session, uses[0])
    assert [hook.decision() for hook in hooks] == [None, None]


def test_it_outlasts_the_result_of_an_identical_call_that_the_deck_answered(server, session):
    uses = [record_use(session, "Read", READ) for _ in range(2)]
    start_waiting(session)
    Hook(session, event_for(session, "Read", READ))
    with greeted(server) as hook:
        record_result(session, uses[0])
        assert survives(hook, wire.IDENTICAL_ANSWERED)
        record_result(session, uses[1])
        assert not survives(hook)


@pytest.mark.parametrize("parallel_tool", ["Read", "Glob"])
def test_a_call_that_another_hook_rewrote_outlasts_a_parallel_call(server, session, parallel_tool):
    parallel = record_use(session, parallel_tool, {"file_path": "/etc/motd"})
    own = record_use(session, "Read", {"file_path": "/etc/before-the-rewrite"})
    start_waiting(session)
    Hook(session, event_for(session, "Read", READ))
    with greeted(server) as hook:
        record_result(session, parallel)
        assert survives(hook)
        record_result(session, own)
        assert not survives(hook)


def test_a_call_with_a_relative_path_ends_with_its_own_result(server, session):
    own = record_use(session, "Read", {"file_path": "../a"})
    record_use(session, "Read", {"file_path": "../b"})
    start_waiting(session)
    Hook(session, event_for(session, "Read", {"file_path": str(session.cwd.with_name("a"))}))
    with greeted(server) as hook:
        assert survives(hook)
        record_result(session, own)
        assert not survives(hook)


def test_a_hook_that_starts_after_its_answer_does_not_take_the_next_prompt_for_its_own(listener, session):
    record_result(session, record_use(session))
    record_use(session, arguments={"command": "touch next"})
    start_waiting(session)
    assert Hook(session, event_for(session)).decision() is None


def test_a_prompt_that_never_opens_is_not_offered(listener, session):
    assert Hook(session, event_for(session)).decision() is None


def test_a_torn_registry_file_is_read_again(server, session):
    ask(session)
    with greeted(server) as hook:
        session.registry.write_text('{"pid": 1')
        wire.send(hook, wire.WAIT)
        hook.settimeout(0.3)
        with pytest.raises(TimeoutError):
            hook.recv(1)
        session.register()
        assert wire.receive(hook) == wire.STILL_OPEN


def test_whatever_stalls_ends_only_its_own_request(listener, session, world):
    """They are in one test because each takes the same five seconds."""
    sound = ask(world.add("sound"))
    sound_request = arrival(listener)
    unreadable = ask(session)
    arrival(listener, 2)
    to_freeze = ask(world.add("frozen"))
    arrival(listener, 3)
    without_input = Hook(session, None)
    session.registry.write_text("")
    frozen = psutil.Process(behind_launcher(to_freeze.process.pid))
    frozen.suspend()
    try:
        with closing(channel.connect()) as mute:
            mute.sendall(b'{"version": ')
            mute.settimeout(60)
            assert has_hung_up(mute)
        until(lambda: listener.requests == (sound_request,))
    finally:
        frozen.resume()
    assert (unreadable.decision(), without_input.decision()) == (None, None)
    listener.answer(Allow(sound_request.id))
    assert sound.decision() == ALLOWED


def test_a_listener_that_stalls_is_given_up(server, session):
    assert ask(session).decision() is None


@pytest.mark.parametrize(
    ("tool", "arguments", "reply"),
    [
        ("Bash", TOUCH, b"rubbish\n"),
        ("Bash", TOUCH, b'"allow"'),
        ("Bash", TOUCH, b"0\n"),
        ("Bash", TOUCH, json.dumps({"behavior": "allow", "updatedPermissions": []}).encode() + b"\n"),
        ("AskUserQuestion", question("a", "b"), b'"allow"\n'),
        ("AskUserQuestion", question("a", "b"), b"true\n"),
        ("AskUserQuestion", question("a", "b"), b"-1\n"),
    ],
)
def test_a_reply_that_is_no_answer_to_this_request_is_silence(server, session, tool, arguments, reply):
    hook = ask(session, tool, arguments)
    with greeted(server) as connection:
        connection.sendall(reply)
    assert hook.decision() is None


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_is_silence(listener, session):
    hook = ask(session)
    arrival(listener)
    hook.process.terminate()
    assert hook.decision() is None


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe has an owner, and no folder")
def test_a_socket_that_another_user_could_have_made_is_not_trusted(listener, session):
    folder = os.path.dirname(channel.address())
    os.chmod(folder, 0o777)
    assert ask(session).decision() is None
