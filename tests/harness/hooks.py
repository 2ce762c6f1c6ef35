"""Permission prompts as Claude Code raises them, each with the real hook in a process of its own."""

import json
import subprocess
import time
import uuid
from datetime import UTC, datetime

from tests.harness.world import RINGDECK

TOUCH = {"command": "touch made"}


def question(*labels, text="Which colour?", **fields):
    options = [{"label": label, "description": "a colour"} for label in labels]
    return {"questions": [{"question": text, "options": options, "multiSelect": False} | fields]}


def record_use(session, tool="Bash", arguments=TOUCH):
    use = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}
    session.append({"type": "assistant", "cwd": str(session.cwd), "message": {"content": [use]}})
    return use["id"]


def record_result(session, use_id, at=None):
    result = {"type": "tool_result", "tool_use_id": use_id, "content": "done"}
    timestamp = datetime.fromtimestamp(at or time.time(), UTC).isoformat()
    session.append({"type": "user", "message": {"content": [result]}, "timestamp": timestamp})


def start_waiting(session):
    session.register(status="waiting", waitingFor="permission prompt", statusUpdatedAt=time.time() * 1000)


def event_for(session, tool="Bash", arguments=TOUCH, **fields):
    event = {
        "session_id": session.id,
        "transcript_path": str(session.transcript),
        "cwd": str(session.cwd),
        "hook_event_name": "PermissionRequest",
        "tool_name": tool,
        "tool_input": arguments,
    }
    return json.dumps(event | fields).encode()


class Hook:
    def __init__(self, session, event, command=(RINGDECK, "answer", "hook"), **env):
        env = {"CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_PID": str(session.pid)} | env
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = session.world.spawn(*command, env=env, **pipes)
        if event is not None:
            with self.process.stdin as stdin:
                stdin.write(event)

    def decision(self):
        """Waits for its end. None is silence."""
        assert self.process.wait(60) == 0
        assert self.process.stderr.read() == b""
        output = self.process.stdout.read()
        if not output:
            return None
        specific = json.loads(output)["hookSpecificOutput"]
        assert specific["hookEventName"] == "PermissionRequest"
        return specific["decision"]


def ask(session, tool="Bash", arguments=TOUCH, **options):
    """Raises a prompt. One that is raised while another waits is queued, and the registry stays as it is."""
    record_use(session, tool, arguments)
    if session.entry["status"] != "waiting":
        start_waiting(session)
    return Hook(session, event_for(session, tool, arguments), **options)


def has_hung_up(connection):
    """Waits for the other end to close the connection, or to say something."""
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True
