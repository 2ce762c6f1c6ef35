"""The listener, with tests that speak for the scripts over the real socket."""

import json
import logging
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from ringdeck.link import channel, http, wire
from ringdeck.model.acts import Stage
from ringdeck.model.requests import Field
from tests.harness.scripts import Script, as_http, bash, read_until_closed
from tests.harness.world import until

SESSION = {"pid": 7, "session_id": "s"}


def say(message):
    connection = channel.connect()
    connection.sendall(as_http(message))
    return closing(connection)


def reply_on(connection):
    return json.loads(read_until_closed(connection).partition(b"\r\n\r\n")[2])


def test_a_command_reaches_only_its_own_script_and_each_stage_is_posted_once(commander):
    with closing(Script(7, "s")) as script, closing(Script(8, "t")) as other:
        request_id = script.ask(bash("half \ud83d"))
        [request] = commander.requests(7)
        assert request.asks.fields == (Field("command", "half \ud83d"),)
        commander.session(8)
        assert wire.ask_who_is_linked() == {7, 8}
        answer = commander.answer(7, request.id, True, (0,), within=30)
        command = script.command()
        assert (command["request_id"], command["allows"], command["choices"]) == (request_id, True, [[0]])
        assert 0 < command["deadline_ms"] / 1000 - time.time() <= 30
        commander.requests(7, 0)
        script.say(turn="next")
        until(lambda: commander.session(7).turn)
        assert (commander.stages(answer), script.commands, other.commands) == ([Stage.ALLOWED], [], [])


def test_a_command_is_repeated_until_its_script_has_heard_it_or_its_time_is_up(commander):
    with say(SESSION) as first:
        commander.act(7, "stop", within=-1)
        act = commander.act(7, "compact", within=30)
        command = reply_on(first)
    with say(SESSION) as second:
        assert (command["kind"], reply_on(second)["id"]) == ("compact", command["id"])
    with say(SESSION | {"stages": {command["id"]: "begun", "an-earlier-ringdecks-1": "ended"}}) as third:
        until(lambda: commander.stages(act))
        commander.act(7, "prompt", within=30)
        assert (reply_on(third)["kind"], len(commander.progress)) == ("prompt", 1)


def test_of_two_messages_the_later_connections_counts(commander):
    with closing(channel.connect()) as earlier, say(SESSION | {"turn": "new"}) as later:
        commander.session(7)
        earlier.sendall(as_http(SESSION | {"turn": "old"}))
        assert read_until_closed(earlier) == b""
        assert commander.session(7).turn == "new"
        with say(SESSION):
            assert read_until_closed(later) == b"", "a script must learn that its message no longer counts"


@pytest.mark.parametrize("part", ["answer", "mod"])
def test_taking_a_consent_away_ends_each_open_message(commander, world, part):
    for each in ("control", "answer"):
        world.ringdeck(each, "install")
    with say(SESSION) as connection:
        commander.session(7)
        world.ringdeck(part, "uninstall")
        assert read_until_closed(connection) == b""


def test_a_session_is_forgotten_once_its_script_has_hung_up(commander, monkeypatch):
    monkeypatch.setattr("ringdeck.link.listener._RETURNS_WITHIN", 0)
    with say(SESSION):
        commander.session(7)
    until(lambda: not commander.listener.linked)


def asking(asks):
    return as_http(SESSION | {"requests": [{"id": "secret", "asks": asks}]})


def test_an_oversized_malformed_or_stalling_client_costs_only_its_own_connection(
    commander, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG, "ringdeck")
    malformed = [
        b"\xff\0 secret\r\n\r\n",
        as_http(b"secret"),
        as_http(b"[" * 100_000),
        as_http([]),
        as_http(SESSION, "/secret"),
        as_http(SESSION | {"pid": "secret"}),
        as_http(SESSION | {"acts": ["secret\ud83d"]}),
        as_http(SESSION | {"stages": {"1": "secret"}}),
        asking({"type": "secret"}),
        asking({"type": "form", "questions": []}),
        as_http(SESSION | {"last_reply": "secret".ljust(http.MOST_BYTES)}),
    ]
    with closing(Script(8, "t")) as script, closing(channel.connect()) as mute:
        script.ask()
        [request] = commander.requests(8)
        mute.sendall(as_http(SESSION)[:-1])
        for garbage in malformed:
            with closing(channel.connect()) as connection:
                with suppress(ConnectionError):
                    connection.sendall(garbage)
                assert read_until_closed(connection) == b""
        assert commander.end_of(commander.answer(8, request.id, within=30)) is Stage.ALLOWED
        assert set(commander.listener.linked) == {8}
    assert "secret" not in caplog.text

    monkeypatch.setattr(channel, "TIMEOUT", 0.2)
    with closing(channel.connect()) as trickle, pytest.raises(ConnectionError):  # noqa: PT012
        for byte in as_http(b" " * 3_000)[:-1]:
            trickle.sendall(bytes([byte]))
            time.sleep(0.01)


def test_the_relay_carries_one_message_and_prints_its_reply(commander, world):
    command = sys.executable, "-I", "-m", "ringdeck.link.relay"
    relay = world.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with relay.stdin:
        relay.stdin.write(json.dumps(SESSION | {"last_reply": "李"}, ensure_ascii=False).encode())
    assert commander.session(7).last_reply == "李"
    commander.act(7, "prompt", "Zoë", within=30)
    assert json.loads(relay.stdout.read())["text"] == "Zoë"
