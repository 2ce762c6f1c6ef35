"""The real Claude Code in a throwaway world, with its own status line as the oracle."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import threading
import time
import uuid

import psutil

from tests.conformance import model_api
from tests.harness.records import OPUS
from tests.harness.world import until

# These are read on import, before a test's world replaces the environment.
CLAUDE = os.environ.get("SEALED_CLAUDE")
OLDER_CLAUDE = os.environ.get("SEALED_OLDER_CLAUDE")
_ORACLE = {"type": "command", "command": 'printf "%s\\n" "$(cat)" >> "$HOME/oracle-$CLAUDE_PID"'}
_AS_AN_EDITOR = (
    "--input-format stream-json --output-format stream-json --verbose --permission-prompt-tool stdio"
)


def use_real_claude(world):
    assert CLAUDE, "run this through `make conformance`, which seals it off from the network"
    (world.bin / "claude").unlink()
    (world.bin / "claude").symlink_to(CLAUDE)
    world.link_real_programs("tmux", "git", "bash", "touch", "ps", "jq")
    api = model_api.serve()
    world.env |= {
        "TERM": "xterm-256color",
        "SHELL": "/bin/sh",
        "TMUX_TMPDIR": str(world.home),
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{api.server_port}",
        "ANTHROPIC_AUTH_TOKEN": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    return api


class Lab:
    def __init__(self, world):
        self.world, self.api = world, use_real_claude(world)
        self.work = world.home / "work"
        self.work.mkdir()
        self.prepare(world.claude_dir)

    def prepare(self, claude_dir, **settings):
        self.world.write(claude_dir / "settings.json", {"statusLine": _ORACLE, **settings})
        trusted = {str(self.work): {"hasTrustDialogAccepted": True}}
        self.world.write(claude_dir / ".claude.json", {"hasCompletedOnboarding": True, "projects": trusted})

    def start(self, *flags, model=OPUS, folder="shop", **env):
        (cwd := self.work / folder).mkdir(exist_ok=True)
        variables = [f"{name}={value}" for name, value in env.items()]
        flags = ("--model", model, *flags) if model else flags
        command = ["env", *variables, "claude", "--permission-mode", "default", *flags]
        options = ["-d", "-x", "140", "-y", "50", "-c", cwd, "-PF", "#{pane_id} #{pane_pid}"]
        pane, pid = self.world.call(
            "tmux", "new-session", *options, f"exec {shlex.join(command)}"
        ).stdout.split()
        claude = Claude(self, int(pid), pane, env.get("CLAUDE_CONFIG_DIR", self.world.claude_dir))
        until(claude.payloads, 90)
        return claude

    def start_in_editor(self, *flags, model=OPUS, folder="shop", **env):
        """A session as the VS Code extension and the SDKs start one. No status line runs there."""
        (cwd := self.work / folder).mkdir(exist_ok=True)
        process = self.world.spawn(
            *("claude", *_AS_AN_EDITOR.split(), "--permission-mode", "default", "--model", model, *flags),
            env={"CLAUDE_CODE_ENTRYPOINT": "claude-vscode"} | env,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        editor = Editor(self, process, env.get("CLAUDE_CONFIG_DIR", self.world.claude_dir))
        editor.ask("initialize")
        return editor

    def add_command(self, name, model):
        """`/NAME DIRECTIVES` is then a scripted turn on a model of its own."""
        self.world.write(
            self.world.claude_dir / f"commands/{name}.md", f"---\nmodel: {model}\n---\nlab $ARGUMENTS\n"
        )

    def close(self):
        self.api.shutdown()
        for process in psutil.process_iter(["environ"]):
            ours = (process.info["environ"] or {}).get("ANTHROPIC_BASE_URL") == self.world.env[
                "ANTHROPIC_BASE_URL"
            ]
            if ours:
                try:
                    process.kill()
                except psutil.NoSuchProcess:
                    continue


class Claude:
    def __init__(self, lab, pid, pane=None, claude_dir=None):
        self.lab, self.pid, self.pane, self.claude_dir = lab, pid, pane, claude_dir

    def tmux(self, verb, *rest):
        return self.lab.world.call("tmux", verb, "-t", self.pane, *rest).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def sees(self, words):
        until(lambda: words in self.screen(), 60)
        time.sleep(0.5)  # a dialog ignores keys for a moment after it opens

    def key(self, name):
        self.tmux("send-keys", name)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.sees(text)
        self.key("Enter")

    def payloads(self):
        log = self.lab.world.home / f"oracle-{self.pid}"
        return [json.loads(line) for line in log.read_text().split("\n")[:-1] if line] if log.exists() else []

    def is_busy(self):
        return '"status":"busy"' in (
            (self.claude_dir / f"sessions/{self.pid}.json").read_text() or '"status":"busy"'
        )

    def entry(self):
        """Its registry file, once that can be read whole."""

        def read():
            with contextlib.suppress(OSError, ValueError):
                return json.loads((self.claude_dir / f"sessions/{self.pid}.json").read_text())

        return until(read)

    def end(self):
        # A server that is closing down would refuse the next session.
        self.lab.world.call("tmux", "set-option", "-s", "exit-empty", "off")
        os.kill(self.pid, signal.SIGTERM)
        until(lambda: not (self.claude_dir / f"sessions/{self.pid}.json").exists())

    def say(self, directives):
        """Sends one scripted prompt, and waits for the turn to end or to ask for permission."""
        before = self.lab.api.completions
        self.type(f"lab {directives}")
        until(lambda: self.lab.api.completions > before, 60)
        time.sleep(0.4)
        until(lambda: not self.is_busy(), 60)

    def shown(self):
        """Its own session id, tokens and percentage. After a compaction its zeros mean no reading."""
        payload = self.payloads()[-1]
        usage = payload["context_window"]["current_usage"] or {}
        tokens = sum(count for kind, count in usage.items() if kind != "output_tokens") or None
        return payload["session_id"], tokens, tokens and payload["context_window"]["used_percentage"]


class Editor(Claude):
    """A session with no terminal, and the host's end of its pipes."""

    def __init__(self, lab, process, claude_dir):
        super().__init__(lab, process.pid, claude_dir=claude_dir)
        self.process = process
        self.messages = []
        threading.Thread(target=self._collect, daemon=True).start()

    def _collect(self):
        for line in self.process.stdout:
            self.messages.append(json.loads(line))

    def heard(self, kind):
        """Its messages of one type, such as `control_request` for a dialog or `result` for a turn's end."""
        return [message for message in self.messages if message["type"] == kind]

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def ask(self, subtype, **fields):
        """Sends one of the host's requests, and returns the answer."""
        request_id = str(uuid.uuid4())
        self.send(type="control_request", request_id=request_id, request={"subtype": subtype, **fields})

        def answers():
            responses = (message["response"] for message in self.heard("control_response"))
            return [response for response in responses if response["request_id"] == request_id]

        (answer,) = until(answers, 90)
        assert answer["subtype"] == "success", answer
        return answer.get("response")

    def type(self, text):
        self.send(type="user", message={"role": "user", "content": text})

    def run(self, text):
        """Sends a prompt or a command, and waits for its end."""
        before = len(self.heard("result"))
        self.type(text)
        until(lambda: len(self.heard("result")) > before, 60)

    def say(self, directives):
        self.run(f"lab {directives}")

    def shown(self):
        """Its own session id, tokens and percentage, from what the editor's gauge asks for."""
        context = self.ask("get_context_usage", detail="summary")
        usage = context["apiUsage"] or {}
        tokens = sum(count for kind, count in usage.items() if kind != "output_tokens") or None
        # Its `percentage` adds an estimate for what follows the last reply, which the status line's does not.
        return self.entry()["sessionId"], tokens, tokens and int(tokens / context["rawMaxTokens"] * 100 + 0.5)

    def end(self):
        """Closes its input, as a host does, and returns its exit code."""
        self.process.stdin.close()
        return self.process.wait(60)
