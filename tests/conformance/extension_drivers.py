"""How OpenCode and Pi are brought into each of the situations."""

import json

from tests.conformance.situations import AT_A_LIMIT, DONE, GIVEN_NAME, Driver
from tests.harness.world import until

_HOURS = 17_000  # seconds


class _ExtensionDriver(Driver):
    program: str

    def __init__(self, request):
        others = request.getfixturevalue("others")
        others.world.remove_program("claude")
        others.world.ringdeck("extension", "install", self.program.removesuffix("2"))
        self.prepare(others.world)
        super().__init__(others.start(self.program), others.api)

    def prepare(self, world):
        pass

    def begin_turn(self):
        self.api.gate.clear()
        self.terminal.send("+hold")

    def ask_permission(self):
        self.terminal.send("+call:ask")

    def dismiss(self):
        self.terminal.keys("Escape")

    def fail_briefly(self):
        self.terminal.send("+fail=503 +retry=55")

    def compact(self):
        self.api.gate.clear()
        self.terminal.type("/compact")

    def meet_limit(self):
        self.terminal.send(f"+fail=429 +retry={_HOURS}")

    def end_one_turn(self):
        before = len(self.api.bodies)
        until(lambda: self.api.gate.set() or self.api.gate.clear() or len(self.api.bodies) > before, 60)


# Pi has no goal of its own. This is how another extension gives it one.
_PI_GOAL = """export default function (pi) {
  let hasGoal = false
  const goOn = () => void (hasGoal && pi.sendUserMessage("lab +hold"))
  async function handler(words) {
    hasGoal = words !== "clear"
    goOn()
  }
  pi.registerCommand("goal", { handler })
  pi.on("agent_settled", () => void setTimeout(goOn, 50))
}
"""


class PiDriver(_ExtensionDriver):
    program = "pi"
    signs = {"waiting": r"Permission required", "retrying": r"Retrying \(", "working": r"Working|Compacting"}  # noqa: RUF012
    differences = {"dismiss": DONE}  # the dialog is another extension's, and the turn goes on  # noqa: RUF012

    def prepare(self, world):
        settings = world.home / ".pi/agent/settings.json"
        world.write(settings, json.loads(settings.read_text()) | {"retry": {"baseDelayMs": 55_000}})
        world.write(world.home / ".pi/agent/extensions/goal.js", _PI_GOAL)

    interrupt = _ExtensionDriver.dismiss

    def begin_goal(self):
        self.api.gate.clear()
        before = self.api.prompts
        self.terminal.type("/goal on")
        until(lambda: self.api.prompts > before)

    next_turn = _ExtensionDriver.end_one_turn

    def end_goal(self):
        self.terminal.type("/goal clear")
        until(lambda: "/goal clear" not in self.terminal.screen())
        self.release()

    def rename(self):
        self.terminal.type(f"/name {GIVEN_NAME}")

    def meet_limit(self):
        self.terminal.send(f"+fail=429 +retry={_HOURS} +quota")

    def lift_limit(self):
        self.terminal.send("+use=20000")


class OpenCodeDriver(_ExtensionDriver):
    program = "opencode"
    signs = {  # noqa: RUF012
        "waiting": r"Permission required|esc dismiss",
        "retrying": r"(?i)retrying in",
        "working": r"esc interrupt|[⠀-⣿] General",
    }
    differences = {"meet_limit": AT_A_LIMIT._replace(screen="retrying")}  # in hours  # noqa: RUF012

    def interrupt(self):
        self.terminal.keys("Escape", "Escape")

    def start_subagent(self):
        self.api.gate.clear()
        self.terminal.send("+call:side")
        self.terminal.sees(r"\+call:side[\s\S]*Done\.\s[\s\S]*Build · big · ")

    def rename(self):
        self.terminal.type("/rename")
        self.terminal.sees("Rename Session")
        self.terminal.keys("C-u")
        self.terminal.type(GIVEN_NAME)

    def lift_limit(self):
        self.interrupt()
        until(lambda: self.shown() == "at rest")
        self.terminal.send("+use=20000")


class OpenCode1Driver(OpenCodeDriver):
    def prepare(self, world):
        world.env["OPENCODE_EXPERIMENTAL_PLAN_MODE"] = "1"

    def propose_plan(self):
        self.terminal.keys("Tab")
        self.terminal.sees("Plan · big")
        self.terminal.send("+call:plan")

    def approve_plan(self):
        self.terminal.keys("Enter")


class OpenCode2Driver(OpenCodeDriver):
    program = "opencode2"

    def begin_goal(self):
        self.api.gate.clear()
        before = self.api.prompts
        self.terminal.type("/goal lab +hold")
        until(lambda: self.api.prompts > before)

    next_turn = _ExtensionDriver.end_one_turn

    def end_goal(self):
        self.terminal.type("/goal clear")
        self.release()

    def rename(self):
        self.terminal.type(f"/rename {GIVEN_NAME}")
