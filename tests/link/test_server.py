"""Who has the socket, and that it is the user's alone."""

import os
import stat
import sys
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

from ringdeck.link import channel, http, wire
from ringdeck.model.acts import Stage
from ringdeck.model.report import ProblemKind
from tests.harness.scripts import Commander, Script, is_anyone_listening, read_until_closed
from tests.harness.system import WINE, behind_launcher
from tests.harness.world import until

on_a_socket = pytest.mark.skipif(sys.platform == "win32", reason="Windows has a named pipe")
LISTEN_FOR_EVER = """
import time
from ringdeck.link.listener import Listener
Listener(print, lambda: None).listen(can_answer=True, can_act=True)
time.sleep(600)
"""


@pytest.fixture
def script():
    with closing(Script(7, "s")) as script:
        script.ask()
        yield script


def test_an_open_request_goes_to_whoever_takes_over(world, script):
    killed = world.spawn(sys.executable, "-c", LISTEN_FOR_EVER)
    until(wire.ask_who_is_linked)
    with closing(Commander()) as second:
        assert (http.post(wire.WHO_IS_LINKED), second.listener.linked) == (b"[7]", {})
        psutil.Process(behind_launcher(killed.pid)).kill()
        second.requests(7)
        with closing(Commander()) as third:
            second.listener.listen(can_answer=False, can_act=False)
            third.requests(7)
            assert second.listener.problems == ()


@pytest.mark.skipif(WINE, reason="Wine lets two listen to one pipe, so neither knows of the other")
def test_a_ringdeck_with_too_few_keys_makes_way_for_one_that_can_answer(script):
    with closing(Commander(can_answer=False)) as small:
        small.requests(7)
        with closing(Commander()) as large:
            [request] = large.requests(7)
            with suppress(OSError, ValueError):
                assert http.post(wire.MAKE_WAY) != b"true"
            assert large.end_of(large.answer(7, request.id, within=30)) is Stage.ALLOWED


def test_a_flood_of_connections_is_refused_and_spares_those_that_are_linked(monkeypatch):
    monkeypatch.setattr("ringdeck.link.server.MAX_SESSIONS", 4)
    monkeypatch.setattr(channel, "TIMEOUT", 60)
    with closing(Commander()) as commander, closing(Script(7, "s")) as script, ExitStack() as flood:
        commander.session(7)
        for _ in range(20):
            last = flood.enter_context(closing(channel.connect()))
        assert read_until_closed(last) == b""
        commander.act(7, "stop", within=30)
        assert script.command()["kind"] == "stop"


@on_a_socket
def test_only_the_user_can_open_the_socket(commander, world):
    assert channel.address() == str(world.home / ".local/state/ringdeck/link/socket")
    assert stat.S_IMODE(os.stat(channel.address()).st_mode) == 0o600
    assert stat.S_IMODE(os.stat(os.path.dirname(channel.address())).st_mode) == 0o700


@on_a_socket
def test_a_deleted_socket_comes_back(monkeypatch):
    monkeypatch.setattr("ringdeck.link.channel.unix_socket._CHECK_EVERY", 0.05)
    with closing(Commander()):
        until(is_anyone_listening)
        os.unlink(channel.address())
        until(is_anyone_listening)


@on_a_socket
@pytest.mark.parametrize("mode", [0o755, 0o720, 0o702], ids=oct)
def test_a_folder_that_others_can_enter_is_a_problem_until_it_is_mended(mode):
    folder = os.path.dirname(channel.address())
    os.makedirs(folder)
    os.chmod(folder, mode)
    with closing(Commander()) as commander:
        [problem] = until(lambda: commander.listener.problems)
        assert problem.kind is ProblemKind.NOT_LISTENING
        assert "mode 700" in problem.cause
        os.chmod(folder, 0o700)
        until(lambda: not commander.listener.problems and is_anyone_listening())


@on_a_socket
def test_a_home_too_long_for_a_socket_is_a_problem(world, monkeypatch):
    monkeypatch.setenv("HOME", str(world.home / ("long" * 20)))
    with closing(Commander()) as commander:
        assert "too long" in until(lambda: commander.listener.problems)[0].cause
        commander.listener.listen(can_answer=False, can_act=False)
        until(lambda: not commander.listener.problems)


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has named pipes")
def test_a_pipe_that_is_another_users_is_not_trusted(commander, monkeypatch):
    administrators = "S-1-5-32-544"
    monkeypatch.setattr("ringdeck.link.channel.named_pipe._owner_of", lambda _: administrators)
    with pytest.raises(PermissionError, match="another user's"):
        channel.connect()
