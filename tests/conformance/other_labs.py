"""The real Codex, Pi and OpenCode in a throwaway world, with each one's own screen as the oracle."""

import contextlib
import json
import os
import re
import shlex
import shutil
import tempfile
import threading
import time
from pathlib import Path

import psutil

from tests.conformance.other_apis import Api
from tests.harness.world import until

PROGRAMS = json.loads(os.environ.get("SEALED_PROGRAMS", "{}"))  # read before a world replaces the environment
WINDOW = 400_000  # of Pi's and OpenCode's model
_CODEX_CONFIG = """model_provider = "lab"
model = "gpt-6.3-astra"
check_for_update_on_startup = false
[model_providers.lab]
name = "lab"
base_url = "{url}"
env_key = "LAB_KEY"
request_max_retries = 0
stream_max_retries = 0
[tui]
status_line = ["context-used", "session-id", "run-state", "model"]
animations = false
[projects."{work}"]
trust_level = "trusted"
"""
# Pi asks no permission by itself.
_PI_GATE = """export default function (pi) {
  pi.on("tool_call", async (_, ctx) => ({ block: !(await ctx.ui.confirm("Permission required", "Run it?")) }))
}
"""
_READY = {"codex": r"· Ready ·", "pi": r"/400k", "opencode": r"Ask anything"}
_GAUGE = {"codex": r"Context (\d+)% used", "pi": r"([\d.]+)%/400k", "opencode": r"(\d+)% used"}
_ASKS = r"Would you like to run|to submit answer|Permission required|esc dismiss"
_WORKS = r"Working|Compacting|esc interrupt"


class OtherLab:
    def __init__(self, world):
        assert PROGRAMS, "run this through `make conformance`, which seals it off from the network"
        self.world = world
        self.api = Api()
        self.work = world.home / "work"
        self.work.mkdir(exist_ok=True)
        self.codex_home = Path(tempfile.mkdtemp(prefix="rd-", dir="/var/tmp"))  # Codex wants one outside /tmp
        for name, program in PROGRAMS.items():
            (world.bin / name).symlink_to(program)
        world.link_real_programs(
            *(name for name in ("tmux", "git", "bash", "touch", "ps") if not (world.bin / name).exists())
        )
        world.env |= {
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
            "TMUX_TMPDIR": str(world.home),
            "TMPDIR": str(world.home),
            "CODEX_HOME": str(self.codex_home),
            "LAB_KEY": "scripted",
            "PI_OFFLINE": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS": "1",
            "npm_config_offline": "true",
            "npm_config_fetch_retries": "0",
        }
        self._write_settings()

    def _write_settings(self):
        home, write, url = self.world.home, self.world.write, self.api.url
        write(self.codex_home / "config.toml", _CODEX_CONFIG.format(url=url, work=self.work))
        self.world.call("git", "init", "-q", "-b", "main", self.work)
        models = [{"id": "big", "contextWindow": WINDOW}]
        provider = {"baseUrl": url, "api": "openai-completions", "apiKey": "lab", "models": models}
        write(home / ".pi/agent/models.json", {"providers": {"lab": provider}})
        settings = {"defaultProvider": "lab", "defaultModel": "big", "compaction": {"keepRecentTokens": 1}}
        write(home / ".pi/agent/settings.json", settings)
        write(home / ".pi/agent/extensions/gate.js", _PI_GATE)
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": url, "apiKey": "lab"},
            "models": {"big": {"limit": {"context": WINDOW, "output": 32_000}}},
        }
        settings = {
            "model": "lab/big",
            "permission": {"bash": "ask", "edit": "ask"},
            "provider": {"lab": provider},
        }
        write(home / "config/opencode/opencode.json", settings)

    def start(self, agent, *flags, folder="shop"):
        (cwd := self.work / folder).mkdir(exist_ok=True)
        options = ["-d", "-x", "170", "-y", "45", "-c", cwd, "-PF", "#{pane_id} #{pane_pid}"]
        self.world.call("tmux", "start-server", ";", "set-option", "-s", "exit-empty", "off")
        command = f"exec {shlex.join([agent, *flags])}"
        pane, pid = self.world.call("tmux", "new-session", *options, command).stdout.split()
        terminal = Terminal(self, agent.removesuffix("2"), pane, int(pid))  # `opencode2` is OpenCode too
        terminal.sees(_READY[terminal.agent], 180)
        return terminal

    def attach(self):
        """Gives tmux a client, on a pane of its own, and returns that."""
        controller, tty = os.openpty()
        self.world.spawn("tmux", "new-session", "sleep 600", preexec_fn=lambda: os.login_tty(tty))
        os.close(tty)
        threading.Thread(target=_drain, args=[controller], daemon=True).start()
        return until(self.pane_in_front)

    def pane_in_front(self):
        return self.world.call("tmux", "list-clients", "-F", "#{pane_id}").stdout.strip()

    def daemon(self):
        return psutil.Process(
            json.loads((self.codex_home / "app-server-daemon/daemon.pid").read_text())["pid"]
        )

    def close(self):
        self.api.shutdown()
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("CODEX_HOME") == str(self.codex_home):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        for socket in [link.resolve() for link in self.codex_home.glob("app-server-*/*.sock")]:  # in /tmp
            socket.unlink(missing_ok=True)
            socket.with_suffix(".lock").unlink(missing_ok=True)
        shutil.rmtree(self.codex_home, ignore_errors=True)


def _drain(controller):
    with contextlib.suppress(OSError), open(controller, "rb", buffering=0) as screen:
        while screen.read(65536):
            pass


class Terminal:
    def __init__(self, lab, agent, pane, pid):
        self.lab, self.agent, self.pane, self.pid = lab, agent, pane, pid

    def tmux(self, verb, *rest):
        return self.lab.world.call("tmux", verb, "-t", self.pane, *rest).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def sees(self, pattern, seconds=60):
        try:
            return until(lambda: time.sleep(0.1) or re.search(pattern, self.screen()), seconds)
        except AssertionError:
            raise AssertionError(f"no {pattern} in\n{self.screen()}") from None

    def keys(self, *names):
        for name in names:
            time.sleep(0.3)  # these terminals take quick keys for a paste, and a new dialog ignores them
            self.tmux("send-keys", name)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.sees(re.escape(text))
        self.keys("Enter")

    def send(self, directives):
        before = self.lab.api.prompts
        self.type(f"lab {directives}")
        until(lambda: self.lab.api.prompts > before, 90)

    def thread(self):
        return self.sees(r"([0-9a-f-]{36}) · ")[1]

    def shown(self):
        """Its own percentage, or None where it shows none, and its state."""
        screen = self.screen()
        gauge = re.search(_GAUGE[self.agent], screen)
        state = "working" if re.search(_WORKS, screen) else "idle"
        return gauge and float(gauge[1]), "waiting" if re.search(_ASKS, screen) else state

    def agrees(self, watch, **fields):
        """Waits until ringdeck has these fields, and the screen has ringdeck's number and state."""
        row = None

        def both_agree():
            nonlocal row
            row = watch.shows(60, **{"agent": self.agent, "pid": self.pid} | fields)
            time.sleep(0.1)
            percent, state = self.shown()
            if state != row["state"].replace("error", "idle"):
                return False
            if row["pct_used"] is None:
                return not percent
            if percent is None:
                return state == "waiting"  # Codex's dialog covers its number
            return row["window_source"] == "agent" and row["pct_used"] == int(percent + 0.5)

        try:
            until(both_agree, 30)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{fields}: {row} beside\n{self.screen()}") from None
        return row

    def say(self, tokens, watch, **fields):
        self.send(f"+use={tokens}")
        row = self.agrees(watch, tokens_used=tokens, state="idle", **fields)
        until(lambda: watch.shows(session_id=row["session_id"])["finished_at"])
        return row
