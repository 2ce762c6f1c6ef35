"""What the real Claude Code waits for, how it fails, and when it has finished."""

import json

import pytest

from tests.conformance.lab import OLDER_CLAUDE
from tests.harness.world import until

pytestmark = pytest.mark.conformance


def test_a_question_waits_from_when_its_dialog_opened(lab):
    watch = lab.world.watch()
    claude = lab.start()
    claude.say("@call:question")
    row = watch.shows(state="waiting", waiting_for="question", finished_at=None)
    assert row["since"] == claude.entry()["statusUpdatedAt"] / 1000


def test_its_own_dialog_after_a_refusal_waits_and_the_users_does_not(lab):
    lab.prepare(lab.world.claude_dir, switchModelsOnFlag=False)
    watch = lab.world.watch()
    claude = lab.start(model="claude-fable-5")
    claude.say("@refuse")
    watch.shows(state="waiting", waiting_for="other")
    claude.sees("Session paused")
    claude.key("Escape")
    watch.shows(state="error")
    claude.key("C-u")
    claude.say("@use=20000")
    claude.type("/model")
    until(lambda: claude.entry().get("waitingFor") == "dialog open")
    assert watch.shows(since=claude.entry()["statusUpdatedAt"] / 1000)["state"] == "idle"


def test_a_name_from_a_hook_or_a_collision_is_shown(lab):
    named = {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "sessionTitle": "by-hook"}}
    hook = {"type": "command", "command": f"echo '{json.dumps(named)}'"}
    lab.prepare(lab.world.claude_dir, hooks={"UserPromptSubmit": [{"hooks": [hook]}]})
    watch = lab.world.watch()
    first = lab.start("--name", "billing")
    second = lab.start("--name", "billing")
    until(lambda: second.entry()["nameSource"] == "collision")
    watch.shows(pid=second.pid, name=second.entry()["name"])
    first.say("@use=20000")
    watch.shows(pid=first.pid, name="by-hook")


def test_each_kind_of_error(lab):
    watch = lab.world.watch()
    claude = lab.start(CLAUDE_CODE_MAX_RETRIES="0")
    for status, error in [(429, "rate_limit"), (401, "auth"), (500, "server"), (400, "other")]:
        claude.say(f"@fail={status}")
        watch.shows(state="error", error=error, finished_at=None)
    claude.say("@use=20000")
    watch.shows(state="idle", error=None, kind="interactive")


def test_a_sandboxed_command_that_wants_the_network_waits_for_something_else(lab):
    (lab.world.bin / "claude").unlink()
    (lab.world.bin / "claude").symlink_to(OLDER_CLAUDE)
    lab.world.link_real_programs("bwrap", "socat", "curl")
    lab.prepare(lab.world.claude_dir, sandbox={"enabled": True, "enableWeakerNestedSandbox": True})
    # The sandbox asks before it looks the name up, and is never told yes.
    lab.api.calls["fetch"] = ("Bash", {"command": "curl http://shop.test"})
    watch = lab.world.watch()
    claude = lab.start("--allowedTools", "Bash")
    claude.say("@call:fetch")
    watch.shows(state="waiting", waiting_for="other")
