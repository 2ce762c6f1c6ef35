"""The listener, with tests that speak for the hooks over the real channel."""

import logging
import os
import stat
import sys
import threading
from contextlib import ExitStack, closing, suppress
from subprocess import PIPE

import psutil
import pytest

from ringdeck.base import channel
from ringdeck.model.report import ProblemKind
from ringdeck.model.requests import Allow, Choose, Deny
from ringdeck.sources.answers import wire
from ringdeck.sources.answers.listener import MOST_HOOKS, RequestListener
from tests.harness.hooks import TOUCH, ask, has_hung_up, question
from tests.harness.system import behind_launcher
from tests.harness.world import until

on_a_socket = pytest.mark.skipif(sys.platform == "win32", reason="a named pipe is no file")
LISTEN_FOR_EVER = """
import sys
from ringdeck.sources.answers.listener import RequestListener
listener = RequestListener(lambda: print(len(listener.requests), flush=True))
listener.listen(True)
sys.stdin.read()
"""


@pytest.fixture
def call(listener):
    """Sends a call, and returns its connection and its request."""
    with ExitStack() as connections:

        def call(tool="Bash", arguments=TOUCH, pid=7):
            known = {request.id for request in listener.requests}
            connection = connections.enter_context(closing(channel.connect()))
            wire.send(connection, wire.validate_call(pid, tool, arguments).message)
            [request] = until(lambda: [request for request in listener.requests if request.id not in known])
            return connection, request

        yield call


def next_news(connection):
    while (reply := wire.receive(connection)) == wire.WAIT:
        wire.send(connection, wire.STILL_OPEN)
    return reply


def test_requests_come_oldest_first_and_each_gets_its_own_answer(listener, call):
    first_hook, first = call(pid=1)
    second_hook, second = call(pid=2)
    assert listener.requests == (first, second)
    assert listener.requests is listener.requests
    assert first.id < second.id
    listener.answer(Deny(second.id))
    assert listener.requests == (first,)
    listener.answer(Allow(first.id))
    assert (next_news(first_hook), next_news(second_hook)) == (wire.ALLOW, wire.DENY)


def test_only_the_first_answer_counts(listener, call):
    hook, request = call()
    listener.answer(Deny(request.id))
    listener.answer(Allow(request.id))
    assert next_news(hook) == wire.DENY
    assert has_hung_up(hook)


def test_an_answer_of_the_wrong_kind_or_id_does_nothing(listener, call):
    _, command = call()
    _, asked = call("AskUserQuestion", question("Red", "Blue"))
    before = listener.requests
    for answer in (
        Choose(command.id, 0),
        Allow(asked.id),
        Choose(asked.id, 2),
        Choose(asked.id, -1),
        Allow(99),
    ):
        listener.answer(answer)
    assert listener.requests is before


def test_a_hook_is_told_when_the_deck_answers_its_twin_and_only_then(listener, call):
    hook, request = call()
    twin, *others = call()[1], call(pid=8)[1], call(arguments={"command": "ls"})[1]
    for answered in (*others, twin):
        listener.answer(Allow(answered.id))
    listener.answer(Deny(request.id))
    assert next_news(hook) == wire.IDENTICAL_ANSWERED
    wire.send(hook, wire.STILL_OPEN)
    assert next_news(hook) == wire.DENY


def test_it_wakes_the_loop_when_a_request_comes_and_goes(session):
    counts = []
    with closing(RequestListener(lambda: counts.append(len(listener.requests)))) as listener:
        listener.listen(True)
        until(channel.is_anyone_listening)
        ask(session)
        until(lambda: counts == [1])
        session.register(status="busy")
        until(lambda: counts == [1, 0])


@pytest.mark.parametrize(
    "garbage",
    [
        b"\xff\0\n",
        b"[]\n",
        b'{"version": 2, "pid": 7, "tool": "Bash", "input": {}}\n',
        b'{"version": 1, "pid": true, "tool": "Bash", "input": {}}\n',
        b'{"version": 1, "pid": 7, "tool": "Bash", "input": "secret"}\n',
        b'{"version": 1, "pid": 7, "tool": "Bash", "input": {"a": "secret", "a": 2}}\n',
        b'{"version": 1, "pid": 7, "tool": "Bash", "input": {"a": NaN}}\n',
        b'{"version": 1, "pid": 7, "tool": "AskUserQuestion", "input": {}}\n',
        b"[" * 100_000 + b"\n",
        b" " * 2 * wire.MOST_BYTES,
    ],
    ids=lambda garbage: ascii(garbage[:70]),
)
def test_garbage_is_dropped_without_a_word_of_it(listener, call, garbage, caplog):
    caplog.set_level(logging.DEBUG, "ringdeck")
    with closing(channel.connect()) as connection:
        with suppress(ConnectionError):
            connection.sendall(garbage)
        assert has_hung_up(connection)
    assert call()[1].id == 1
    assert "secret" not in caplog.text


def test_a_flood_of_connections_takes_few_threads_and_spares_a_waiting_request(listener, session):
    hook = ask(session)
    [request] = until(lambda: listener.requests)
    with ExitStack() as flood:
        for _ in range(MOST_HOOKS + 30):
            last = flood.enter_context(closing(until(connection_or_none)))
        assert has_hung_up(last)
        assert sum(thread.name == "hook" for thread in threading.enumerate()) <= MOST_HOOKS + 1
        listener.answer(Allow(request.id))
        assert hook.decision() == {"behavior": "allow"}
    ask(session)
    until(lambda: listener.requests)


def connection_or_none():
    with suppress(OSError):
        return channel.connect()


def test_it_listens_only_while_wanted_and_letting_go_is_silence(listener, session):
    hook = ask(session)
    [request] = until(lambda: listener.requests)
    listener.listen(False)
    assert listener.requests == ()
    listener.answer(Allow(request.id))
    assert hook.decision() is None
    until(lambda: not channel.is_anyone_listening())
    listener.listen(True)
    until(channel.is_anyone_listening)
    ask(session)
    assert until(lambda: listener.requests)[0].id > request.id


def test_another_takes_over_from_one_that_lets_go(listener, session):
    with closing(RequestListener(lambda: None)) as second:
        second.listen(True)
        hook = ask(session)
        until(lambda: listener.requests)
        assert (second.requests, second.problems) == ((), ())
        listener.listen(False)
        assert hook.decision() is None
        until(channel.is_anyone_listening)
        ask(session)
        until(lambda: second.requests)


def test_another_takes_over_from_one_that_is_killed(world, session):
    first = world.spawn(sys.executable, "-c", LISTEN_FOR_EVER, stdin=PIPE, stdout=PIPE)
    until(channel.is_anyone_listening)
    with closing(RequestListener(lambda: None)) as second:
        second.listen(True)
        hook = ask(session)
        assert first.stdout.readline().strip() == b"1"
        psutil.Process(behind_launcher(first.pid)).kill()
        assert hook.decision() is None
        until(channel.is_anyone_listening)
        ask(session)
        until(lambda: second.requests)


@on_a_socket
def test_only_the_user_can_open_the_socket(listener, world):
    assert channel.address() == str(world.home / ".local/state/ringdeck/answers/socket")
    assert stat.S_IMODE(os.stat(channel.address()).st_mode) == 0o600
    assert stat.S_IMODE(os.stat(os.path.dirname(channel.address())).st_mode) == 0o700


@on_a_socket
def test_a_deleted_socket_comes_back(monkeypatch):
    monkeypatch.setattr("ringdeck.base.channel.unix_socket._CHECK_EVERY", 0.05)
    with closing(RequestListener(lambda: None)) as listener:
        listener.listen(True)
        until(channel.is_anyone_listening)
        os.unlink(channel.address())
        until(channel.is_anyone_listening)


@on_a_socket
@pytest.mark.parametrize("mode", [0o755, 0o720, 0o702], ids=oct)
def test_a_folder_that_others_can_enter_is_a_problem_until_it_is_mended(mode):
    folder = os.path.dirname(channel.address())
    os.makedirs(folder)
    os.chmod(folder, mode)
    with closing(RequestListener(lambda: None)) as listener:
        listener.listen(True)
        [problem] = until(lambda: listener.problems)
        assert problem.kind is ProblemKind.NOT_LISTENING
        assert "mode 700" in problem.cause
        os.chmod(folder, 0o700)
        until(lambda: not listener.problems and channel.is_anyone_listening())


@on_a_socket
def test_a_home_too_long_for_a_socket_is_a_problem(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.home / ("long" * 20)))
    with closing(RequestListener(lambda: None)) as listener:
        listener.listen(True)
        assert "too long" in until(lambda: listener.problems)[0].cause
        listener.listen(False)
        until(lambda: not listener.problems)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has named pipes")
def test_a_pipe_that_is_another_users_is_not_trusted(listener, monkeypatch):
    administrators = "S-1-5-32-544"
    monkeypatch.setattr("ringdeck.base.channel.named_pipe._owner_of", lambda _: administrators)
    with pytest.raises(PermissionError, match="another user's"):
        channel.connect()
