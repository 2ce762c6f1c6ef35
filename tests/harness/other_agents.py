"""Stand-ins for other agents: real processes that keep a status file, or hold Codex's files open."""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime

import psutil

from tests.harness import system
from tests.harness.world import until


class StatusWriter:
    def __init__(self, world, agent="pi", folder="api", **fields):
        self.world = world
        self.process = world.spawn(*system.SLEEPER, stdin=subprocess.PIPE)
        self.pid = self.process.pid
        self.path = world.state / f"agents/{agent}.{self.pid}.json"
        self.status = {"format": 1, "agent": agent, "pid": self.pid, "session_id": f"id-{self.pid}"}
        self.write(**{"cwd": str(world.home / "work" / folder), "state": "idle"} | fields)

    def write(self, **fields):
        self.status |= fields
        system.replace(self.world.write(self.path.with_suffix(".tmp"), self.status), self.path)


def record(kind, ago=0, **payload):
    at = datetime.fromtimestamp(time.time() - ago, UTC).isoformat()
    return json.dumps({"timestamp": at, "type": kind, "payload": payload}).encode() + b"\n"


def event(name, ago=0, **payload):
    return record("event_msg", ago, type=name, **payload)


def count(tokens, ago=0, **limits):
    info = {"last_token_usage": {"total_tokens": tokens}, "model_context_window": 258_400}
    return event("token_count", ago, info=info, rate_limits=limits or None)


def call(call_id, ago=0, **fields):
    fields = {"type": "function_call", "arguments": "a private topic"} | fields
    return record("response_item", ago, call_id=call_id, **fields)


def output(call_id, text=""):
    return record("response_item", type="function_call_output", call_id=call_id, output=text)


def turn(tokens):
    return event("task_started") + count(tokens) + event("task_complete")


class Thread:
    def __init__(self, codex, cwd, root):
        self.id = f"{int(time.time() * 1000):012x}{uuid.uuid4().hex[12:]}"
        self.id = str(uuid.UUID(self.id))
        self.lock = codex.home / f"thread-writer-locks/{self.id}.lock"
        self.rollout = codex.home / time.strftime(
            f"sessions/%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S-{self.id}.jsonl"
        )
        session_id = root.id if root else self.id
        meta = record("session_meta", session_id=session_id, id=self.id, cwd=str(cwd), originator="codex-tui")
        codex.world.write(self.rollout, meta)

    def append(self, *records):
        with self.rollout.open("ab") as file:
            file.write(b"".join(records))


class Codex:
    """A shell by Codex's name, which only Linux takes from a symlink. It can hold three threads."""

    def __init__(self, world, *arguments, folder="api", name="codex"):
        self.world = world
        self.home = world.home / ".codex"
        self.cwd = world.home / "work" / folder
        self.cwd.mkdir(parents=True, exist_ok=True)
        program = world.home / name
        if not program.exists():
            program.symlink_to(world.bin / "sh")
        script = 'while read line; do eval "$line"; done'
        self.process = world.spawn(program, "-c", script, *arguments, cwd=self.cwd, stdin=subprocess.PIPE)
        self.pid = self.process.pid
        self._descriptors = iter(range(3, 10))
        if "app-server" in arguments:
            world.write(self.home / "app-server-daemon/daemon.pid", {"pid": self.pid})
        self._open(self.home / "state.sqlite")

    def hold(self, *records, folder=None, root=None):
        thread = Thread(self, self.cwd.with_name(folder or self.cwd.name), root)
        thread.append(*records)
        self._open(thread.rollout)
        self._open(thread.lock)
        return thread

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, line):
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def _open(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.run(f"exec {next(self._descriptors)}>>{path}")
        until(lambda: str(path) in [file.path for file in psutil.Process(self.pid).open_files()])
