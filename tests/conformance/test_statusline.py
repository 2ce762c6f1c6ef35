"""The installed line and plan usage, under the real Claude Code."""

import time

import psutil
import pytest

from ringdeck.install.parts.statusline import wrap_status_line
from tests.conformance.model_api import plan_usage
from tests.harness.world import until

pytestmark = pytest.mark.conformance
# Claude Code takes any OAuth token for a subscriber's. This one goes only to the scripted API.
SUBSCRIBER = {"ANTHROPIC_AUTH_TOKEN": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}


def turn(claude, headers, tokens):
    """The plan's windows in Claude Code's own payload after a reply, as `status --json` would give them."""
    claude.lab.api.extra_headers = headers
    claude.say(f"@use={tokens}")
    until(lambda: claude.shown()[1] == tokens)
    return {
        window: {"pct_used": limit["used_percentage"], "resets_at": limit["resets_at"]}
        for window, limit in claude.payloads()[-1].get("rate_limits", {}).items()
    }


def has(usage, windows):
    """Each window also says when it was seen, which Claude Code does not tell."""
    return all(
        usage[name] is None if told is None else told.items() <= (usage[name] or {}).items()
        for name, told in windows.items()
    )


def shows(watch, windows):
    until(lambda: any(has(usage, windows) for usage in watch.status.get("usage", [])))


def test_usage_is_what_claude_code_tells_its_status_line(lab):
    lab.world.ringdeck("statusline", "install")
    watch = lab.world.watch()
    headers = plan_usage(0.25, 0.5)

    def at(five_hour):
        return headers | {"anthropic-ratelimit-unified-5h-utilization": str(five_hour)}

    with_key = lab.start()
    assert turn(with_key, headers, 20_000) == {}
    watch.shows(tokens_used=20_000, window_source="statusline")
    assert lab.world.status()["usage"] == []

    idle = lab.start(**SUBSCRIBER)
    told = turn(idle, headers, 21_000)
    assert (told["five_hour"]["pct_used"], told["seven_day"]["pct_used"]) == (25, 50)
    shows(watch, told)

    busy = lab.start(**SUBSCRIBER)
    told = turn(busy, at(0.75), 22_000)
    shows(watch, told)

    idle.type("/clear")
    until(lambda: idle.shown()[1] is None)
    assert idle.payloads()[-1]["rate_limits"]["five_hour"]["used_percentage"] == 25
    until(lambda: not savers())
    assert has(lab.world.status()["usage"][0], told)

    # Another account, whose window is about to reset.
    told = turn(busy, plan_usage(0.1, 0.2, resets_in=8), 23_000)
    shows(watch, {"seven_day": told["seven_day"]})
    shows(watch, {"five_hour": None})
    assert time.time() >= told["five_hour"]["resets_at"]


def savers():
    """The seal hides every process but this test's."""
    commands = (" ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))
    return [command for command in commands if "statusline save" in command]


def test_the_users_line_shows_while_ringdeck_hangs(lab):
    lab.world.program("ringdeck", "exec sleep 600")
    command = 'printf "%s\\n" "$(cat)" >> "$HOME/oracle-$CLAUDE_PID"; echo "mine under $PPID"'
    line = {"type": "command", "command": wrap_status_line(lab.world.bin / "ringdeck", command)}
    lab.prepare(lab.world.claude_dir, statusLine=line)
    claude = lab.start()
    claude.sees(f"mine under {claude.pid}")
    until(lambda: not savers())


def test_claude_code_ends_a_hung_gauge_when_the_next_payload_comes(lab):
    lab.world.program(
        "ringdeck",
        'echo $$ >> "$HOME/gauges"; printf "%s\\n" "$(cat)" >> "$HOME/oracle-$CLAUDE_PID"; exec sleep 600',
    )
    line = {"type": "command", "command": wrap_status_line(lab.world.bin / "ringdeck", None)}
    lab.prepare(lab.world.claude_dir, statusLine=line)
    claude = lab.start()
    first = int((lab.world.home / "gauges").read_text().split()[0])
    claude.say("@use=20000")
    until(lambda: not psutil.pid_exists(first))
