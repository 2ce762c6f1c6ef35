import contextlib
import json
import sys
import threading
import time

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from ringdeck.base.processes import open_files_of
from tests.harness.other_agents import Codex, call, count, event, output, turn
from tests.harness.world import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only on Linux can a shell pose as Codex")
WAITING = {"type": "active", "activeFlags": ["waitingOnApproval"]}


class Daemon:
    """Listens where Codex's daemon does. `results` has the result of each method that it answers."""

    def __init__(self, world):
        from websockets.sync.server import unix_serve

        self.codex = Codex(world, "codex", "app-server")
        self.terminal = Codex(world)
        self.thread = self.codex.hold(turn(50_000), event("task_started"), call("a"))
        self.results = {
            "initialize": {},
            "thread/loaded/list": {"data": [self.thread.id]},
            "thread/read": {"thread": {"status": WAITING, "preview": "a private topic"}},
            "mcpServerStatus/list": {"data": []},
            "thread/unsubscribe": {},
        }
        self.connections = []
        self.heard = []
        socket = self.codex.home / "app-server-control/app-server-control.sock"
        socket.parent.mkdir()
        self.server = unix_serve(self._serve, str(socket))
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def _serve(self, connection):
        self.connections.append(connection)
        with contextlib.suppress(ConnectionClosed):
            for message in map(json.loads, connection):
                self.heard.append(message)
                if message.get("method") in self.results:
                    self.send(id=message["id"], result=self.results[message["method"]])

    def send(self, **message):
        self.connections[-1].send(json.dumps(message))

    def tell_status(self, status):
        self.results["thread/read"]["thread"]["status"] = status
        self.send(method="thread/status/changed", params={"threadId": self.thread.id, "status": status})


@pytest.fixture
def daemon(world):
    daemon = Daemon(world)
    yield daemon
    daemon.server.shutdown()


def test_each_held_root_thread_has_a_key_until_its_process_dies(world):
    watch = world.watch()
    until(lambda: watch.out)
    codex = Codex(world, "codex", "--profile", "review")
    first = codex.hold(turn(50_000))
    second = codex.hold(turn(68_000), event("task_started"), folder="web")
    child = codex.hold(turn(90_000), event("task_started"), root=first)
    watch.shows(session_id=first.id, agent="codex", pid=codex.pid, name="api", pct_used=15, entrypoint=None)
    watch.shows(session_id=second.id, pid=codex.pid, name="web", pct_used=23, state="working")

    second.append(call("young", ago=-60))
    child.append(call("a"))
    assert watch.shows(session_id=first.id, state="unknown", pct_used=15)["since"] <= time.time() - 5
    assert sorted(row["state"] for row in watch.status["sessions"]) == ["unknown", "working"]
    child.append(output("a"))
    watch.shows(session_id=first.id, state="working", subagents=1, finished_at=None)

    limit = {"used_percent": 42, "window_minutes": 300, "resets_at": int(time.time()) + 4}
    first.append(count(60_000, primary=limit))
    until(lambda: watch.status["agent_usage"])
    codex.kill()
    until(lambda: watch.status["sessions"] == [] and watch.status["agent_usage"][0]["five_hour"] is None)
    assert watch.status["problems"] == []


def test_a_call_waits_only_while_no_command_of_its_own_thread_runs(world):
    codex = Codex(world)
    escalated = '{"sandbox_permissions": "require_escalated"}'
    asks, runs = (codex.hold(event("task_started")) for _ in range(2))
    for thread in (asks, runs):
        thread.append(call("a", arguments=escalated))
    codex.run(f"CODEX_THREAD_ID={runs.id} sleep 600 &")
    [command] = until(psutil.Process(codex.pid).children)
    try:
        watch = world.watch()
        watch.shows(session_id=asks.id, state="waiting", waiting_for="permission")
        assert sorted(row["state"] for row in watch.status["sessions"]) == ["waiting", "working"]
    finally:
        command.kill()


def test_its_home_gives_the_title_the_compaction_point_and_the_usage_from_before(world):
    month = {"used_percent": 64, "window_minutes": 43_200, "resets_at": 4_000_000_000}
    earlier = Codex(world)
    earlier.hold(count(50_000, primary=month))
    earlier.kill()
    thread = Codex(world).hold(turn(40_000))
    Codex(world, "codex", "-c", "model_auto_compact_token_limit=70000").hold(turn(40_000), folder="web")
    world.write(earlier.home / "config.toml", "\ufeffmodel_auto_compact_token_limit = 50_000\r\n")
    names = (json.dumps({"id": thread.id, "thread_name": name}) for name in ("made up", "billing"))
    world.write(earlier.home / "session_index.jsonl", "\n{\n".join(names))
    status = world.status()
    rows = {row["name"]: (row["title"], row["compacts_at"]) for row in status["sessions"]}
    assert rows == {"api": ("billing", 50_000), "web": (None, 70_000)}
    [period] = status["agent_usage"][0]["other_periods"]
    assert (period["minutes"], period["pct_used"]) == (43_200, 64)


def test_on_windows_only_a_child_process_lists_open_files_since_that_can_deadlock(world, monkeypatch):
    codex = Codex(world)
    process = psutil.Process(codex.pid)
    monkeypatch.setattr(psutil, "WINDOWS", True)
    monkeypatch.delattr(psutil.Process, "open_files")
    assert open_files_of(process) == [codex.home / "state.sqlite"]
    codex.kill()
    assert open_files_of(process) == []


def test_codex_home_is_honoured_and_a_job_gets_no_key(world):
    job = Codex(world, "codex", "exec")
    job.hold(turn(50_000))
    moved = job.home.rename(world.home / "elsewhere")
    job.home.mkdir()
    assert world.status()["sessions"] == []
    (moved / "sessions").symlink_to((moved / "sessions").rename(world.home / "on-another-disk"))
    [row] = world.status(env={"CODEX_HOME": str(moved)})["sessions"]
    assert row["entrypoint"] == "exec"


def test_codex_is_found_by_the_name_that_nix_gives_it(world):
    thread = Codex(world, name=".codex-wrapped").hold(turn(50_000))
    assert [row["session_id"] for row in world.status()["sessions"]] == [thread.id]


def test_it_connects_only_while_the_config_says_so_and_then_only_reads(world, daemon):
    watch = world.start("status", "--json", "--watch", "--debug")
    watch.shows(state="unknown", pid=daemon.terminal.pid)
    assert "codex_daemon" in world.ringdeck("doctor", "--all").stdout
    assert daemon.connections == []

    world.write(world.config, "codex_daemon = true")
    first = watch.shows(state="waiting", waiting_for="permission", pct_used=15, pid=daemon.terminal.pid)
    daemon.send(id=1, method="item/commandExecution/requestApproval", params={"command": "a private topic"})
    daemon.send(method="turn/started", params={"threadId": "child"})
    daemon.tell_status({"type": "active"})
    watch.shows(state="working")
    until(lambda: daemon.heard[-1]["method"] == "mcpServerStatus/list" and len(daemon.heard) > 5)
    assert {message.get("method") for message in daemon.heard} == {*daemon.results, "initialized"}
    assert daemon.heard[0]["params"]["clientInfo"]["name"] == "ringdeck"

    # The same call asks again, which is a new wait. Another call's is dated as every ringdeck would date it.
    daemon.tell_status(WAITING)
    assert watch.shows(state="waiting")["since"] > first["since"]
    daemon.tell_status({"type": "active"})
    watch.shows(state="working")
    daemon.thread.append(output("a"), call("b"))
    daemon.tell_status(WAITING)
    watch.shows(state="waiting", since=world.status()["sessions"][0]["since"])

    world.write(world.config, "codex_daemon = false")
    watch.shows(state="unknown")
    until(lambda: daemon.connections[0].state.name == "CLOSED")
    assert "private" not in watch.log + "".join(watch.out)
    assert watch.status["problems"] == []


@pytest.mark.parametrize("cause", ["did not answer", "a version", "cannot be reached"])
def test_a_daemon_that_hangs_is_newer_or_dies_costs_only_what_it_adds(world, daemon, cause):
    world.write(world.config, "codex_daemon = true")
    if cause == "did not answer":
        del daemon.results["thread/read"]
    elif cause == "a version":
        daemon.results["thread/read"] = {"thread": {"status": {"type": "pondering"}}}
    watch = world.watch()
    if cause == "cannot be reached":
        watch.shows(state="waiting")
        daemon.server.shutdown()
        daemon.connections[0].close()
    until(lambda: cause in "".join(watch.status["problems"]))
    watch.shows(state="unknown", pct_used=15, pid=daemon.terminal.pid)
    assert "Traceback" not in watch.log
