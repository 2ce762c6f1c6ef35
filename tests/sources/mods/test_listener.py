"""The listener for mods, with tests that speak for a mod over the real socket."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ringdeck.base import channel
from ringdeck.model.acts import ActStage
from ringdeck.sources.mods import http
from ringdeck.sources.mods.listener import ask_who_is_connected
from tests.harness.hooks import has_hung_up
from tests.harness.mods import Acts
from tests.harness.world import until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the mod is not installed on Windows")
PID = os.getpid()
WAIT = b"POST /wait HTTP/1.1\r\nhost: a\r\ncontent-length: 4\r\n\r\nnull"


@pytest.fixture
def acts(world):
    with closing(Acts()) as acts:
        until(lambda: ask_who_is_connected() is not None)
        yield acts


def post(path, body=None):
    with closing(channel.connect(channel.ACTS)) as connection:
        return http.post(connection, path, body)


def test_a_waiting_mod_is_called_and_claims_its_act_once(acts):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(post, "/wait")
        until(lambda: acts.listener.connected == {PID})
        act = acts.offer("prompt", PID, "id", "é" * 10_000, within=30)
        assert waiting.result() is True
    assert post("/claim", {"session": "id"})["text"] == "é" * 10_000
    assert post("/claim", {"session": "id"}) is None
    post("/report", {"id": act.id, "stage": "ended"})
    assert acts.stages(act) == [ActStage.BEGUN, ActStage.ENDED]


@pytest.mark.parametrize(
    ("pid", "session_id", "within"),
    [(1, "id", 30), (PID, "old", 30), (PID, "id", 0)],
    ids=["another process", "another conversation", "too late"],
)
def test_an_act_is_only_for_its_process_its_conversation_and_its_time(acts, pid, session_id, within):
    act = acts.offer("compact", pid, session_id, within=within)
    assert post("/claim", {"session": "id"}) is None
    assert ActStage.BEGUN not in acts.stages(act)


def test_a_mod_that_hangs_up_is_gone_and_a_second_ringdeck_takes_over(acts):
    with closing(channel.connect(channel.ACTS)) as mod:
        mod.sendall(WAIT)
        until(lambda: acts.listener.connected)
    until(lambda: not acts.listener.connected)
    with closing(Acts()) as second, closing(channel.connect(channel.ACTS)) as mod:
        mod.sendall(WAIT)
        until(lambda: acts.listener.connected)
        acts.listener.listen(False)
        assert has_hung_up(mod)
        second.offer("stop", PID, "id", within=60)
        until(lambda: not acts.listener.connected and ask_who_is_connected() == set())
        assert post("/wait") is True


@pytest.mark.parametrize(
    "content", [b"\0\r\n\r\n", WAIT.replace(b"null", b"nope"), WAIT.replace(b"wait", b"x")]
)
def test_garbage_costs_only_its_own_connection(acts, content):
    with closing(channel.connect(channel.ACTS)) as connection:
        connection.sendall(content)
        assert has_hung_up(connection)
    assert ask_who_is_connected() == set()
