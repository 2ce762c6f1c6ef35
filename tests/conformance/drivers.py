"""How Claude Code and Codex are brought into each of the situations."""

import json
import re
import time

from tests.conformance.model_api import plan_usage
from tests.conformance.situations import GIVEN_NAME, NAMED, RETRYING, Driver
from tests.conformance.test_statusline import SUBSCRIBER
from tests.harness.world import until

_NEWS = "until [ -e go ]; do sleep 0.2; done; echo news; until [ -e end ]; do sleep 0.2; done"
_CLAUDE_CALLS = {
    "side": ("Agent", {"description": "side", "prompt": "lab @hold", "subagent_type": "general-purpose"}),
    "monitor": ("Monitor", {"command": _NEWS, "description": "news", "timeout_ms": 600_000}),
}


class ClaudeDriver(Driver):
    signs = {  # noqa: RUF012
        "waiting": r"Do you want to proceed|Exit plan mode\?",
        "retrying": r"retrying in",
        "working": r"esc to interrupt|Compacting|Waiting for 1 background agent(?![\s\S]*finished)",
    }

    def __init__(self, request):
        self.lab = request.getfixturevalue("lab")
        self.lab.prepare(self.lab.world.claude_dir, permissions={"allow": ["Monitor"]})
        self.lab.world.ringdeck("mod", "install")
        self.lab.api.calls |= _CLAUDE_CALLS
        super().__init__(self.lab.start(**SUBSCRIBER), self.lab.api)

    def send(self, directives):
        before = self.api.completions
        self.terminal.key("C-u")  # an interrupt puts its prompt back
        self.terminal.type(f"lab @use=20000 {directives}".strip())
        until(lambda: self.api.completions > before, 60)

    def begin_turn(self):
        self.api.gate.clear()
        self.send("@hold")

    def interrupt(self):
        self.terminal.key("Escape")

    def ask_permission(self):
        self.send("@call:bash")
        self.terminal.sees("Do you want to proceed")

    dismiss = interrupt

    def fail_briefly(self):
        self.send("@fail=500 @retry=55")

    def compact(self):
        self.api.gate.clear()
        self.terminal.type("/compact")

    def start_subagent(self):
        self.api.gate.clear()
        self.send("@call:side")
        self.terminal.sees("Waiting for 1 background agent")

    def begin_goal(self):
        self.api.gate.clear()
        self.api.side_reply = json.dumps({"ok": False, "reason": "not yet"})
        self.terminal.type("/goal keep going")

    def next_turn(self):
        self.release_until("Goal not yet met")

    def end_goal(self):
        self.api.side_reply = json.dumps({"ok": True, "reason": "met"})
        self.release()

    def watch(self):
        self.send("@call:monitor")

    def next_round(self):
        (self.lab.work / "shop/go").touch()
        until(lambda: re.search(r"Monitor event[\s\S]*· done", self.terminal.screen()), 60)

    def end_watch(self):
        (self.lab.work / "shop/end").touch()

    def rename(self):
        self.terminal.type(f"/rename {GIVEN_NAME}")

    def propose_plan(self):
        self.terminal.type("/plan")
        self.terminal.sees("plan mode on")
        self.send("@call:plan")
        self.terminal.sees("Exit plan mode?")

    def approve_plan(self):
        self.terminal.key("Enter")

    def meet_limit(self):
        self.api.extra_headers = plan_usage(1, 0.3, status="rejected")
        self.send("@fail=429")
        self.terminal.sees("limit")

    def lift_limit(self):
        self.api.extra_headers = plan_usage(0.1, 0.3)
        self.send("")


class CodexDriver(Driver):
    signs = {  # noqa: RUF012
        "waiting": r"Would you like to run|Implement this plan\?",
        "retrying": r"Reconnecting",
        "working": r"· Working ·|Started `/root/held`(?![\s\S]*Completed)",
    }
    differences = {  # noqa: RUF012
        "fail_briefly": RETRYING._replace(row={"state": "working"}),  # no file tells of a retry
        "rename": NAMED._replace(row={"name": "shop", "title": GIVEN_NAME}),  # it looks like one made up
    }

    def __init__(self, request):
        others = request.getfixturevalue("others")
        others.world.remove_program("claude")
        config = others.codex_home / "config.toml"
        config.write_text(config.read_text().replace("stream_max_retries = 0", "stream_max_retries = 1"))
        super().__init__(others.start("codex"), others.api)

    def begin_turn(self):
        self.api.gate.clear()
        self.terminal.send("+hold")

    def interrupt(self):
        self.terminal.keys("Escape")

    def ask_permission(self):
        self.terminal.send("+call:ask")

    dismiss = interrupt

    def fail_briefly(self):
        self.terminal.send("+fail=500 +retry=55")

    def compact(self):
        self.api.gate.clear()
        self.terminal.type("/compact")

    def start_subagent(self):
        self.api.gate.clear()
        self.terminal.send("+call:side")
        self.terminal.sees(r"Started `/root/held`[\s\S]*Worked for")

    def begin_goal(self):
        self.api.gate.clear()
        self.terminal.type("/goal lab +hold")
        self.terminal.sees("Pursuing goal")

    def next_turn(self):
        self.release_until(r"Goal active[\s\S]*Worked for")

    def end_goal(self):
        self.terminal.type("/goal clear")
        self.terminal.sees("Goal cleared")
        self.release()

    def rename(self):
        self.terminal.type(f"/rename {GIVEN_NAME}")

    def propose_plan(self):
        self.terminal.type("/plan")
        self.terminal.sees("Plan mode")
        self.terminal.send("+plan")

    def approve_plan(self):
        self.terminal.keys("Enter")

    def meet_limit(self):
        limit = {"used-percent": 100, "window-minutes": 300, "reset-at": int(time.time()) + 3600}
        self.api.extra_headers = {f"x-codex-primary-{name}": value for name, value in limit.items()}
        self.terminal.send("+fail=429")
        self.terminal.sees("hit your usage limit")

    def lift_limit(self):
        self.api.extra_headers = {}
        self.terminal.send("+use=20000")
